//! Running one command and streaming its output.

use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use choir_daemon_rpc::{
    CHUNK_BYTES, Channel, ExecEvent, ExecSpec, Fault, OWN_PROGRAM, SHELL_PROGRAM, Sender, calls,
};
use rustix::process::{Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use crate::Daemon;
use crate::processes::{Job, Process, Processes, shell, shell_name};

/// The most that a pipe can hold, and so the most that an ended command can have left in one.
const PIPE_CAPACITY: usize = 1024 * 1024;

struct Output {
    pipe: pipe::Receiver,
    event: fn(Bytes) -> ExecEvent,
    buffer: Vec<u8>,
    ended: bool,
    processes: Arc<Processes>,
    job: Job,
}

pub async fn serve(
    Daemon { root, processes, monitor, .. }: &Daemon,
    spec: ExecSpec,
    Channel { tx, rx }: &mut Channel<calls::Exec>,
) -> Result<(), Fault> {
    let cwd = root.mounted_folder(&spec.cwd).map_err(|fault| fault.at(&spec.cwd))?;
    let (job, mut notices) = (Job::named(&spec.job, spec.by_agent), monitor.notices.subscribe());
    let (mut stdout, stdout_end) = Output::new(ExecEvent::Stdout, processes.clone(), job)?;
    let (mut stderr, stderr_end) = Output::new(ExecEvent::Stderr, processes.clone(), job)?;
    let stderr_end = if spec.merge_output { stdout_end.try_clone()? } else { stderr_end };

    let (input_end, input) = io::pipe()?;
    let mut input =
        spec.takes_input.then(|| pipe::Sender::from_owned_fd(input.into())).transpose()?;
    let input_end = if spec.takes_input { input_end.into() } else { Stdio::null() };
    let feed = async {
        while let Ok(chunk) = rx.recv().await {
            match &mut input {
                Some(pipe) if !chunk.is_empty() => _ = pipe.write_all(&chunk).await,
                _ => input = None,
            }
        }
    };

    let started = spawn(processes, &spec, &cwd, input_end, [stdout_end, stderr_end]);
    let mut process = match started {
        Ok(process) => process,
        Err(error) => {
            let (code, message) = failed_start(&spec, &error);
            tx.send(&ExecEvent::Stderr(message.into())).await?;
            return tx.send(&ExecEvent::Exit { code, timed_out: false }).await;
        }
    };

    let flooded = tokio::sync::Notify::new();
    // Apart from the output, so that a host that has stopped reading cannot hold off the timeout.
    let supervise = async {
        let timed_out = tokio::select! {
            code = &mut process.exit_code => return (code.unwrap_or(-1), false),
            () = tokio::time::sleep(Duration::from_millis(spec.timeout_ms)) => true,
            () = feed => false,
            () = flooded.notified() => false,
        };
        let _ = kill_process_group(process.pid, Signal::KILL);
        job.end().await;
        (process.exit_code.await.unwrap_or(-1), timed_out)
    };
    let (ended, mut has_ended) = tokio::sync::oneshot::channel();
    let forward = async {
        let mut room = monitor.most(choir_types::Resource::Output);
        loop {
            let event = tokio::select! {
                biased;
                _ = &mut has_ended => return,
                event = next_of(&mut stdout, &mut stderr) => event,
            };
            if let ExecEvent::Stdout(chunk) | ExecEvent::Stderr(chunk) = &event {
                let Some(left) = room.checked_sub(chunk.len() as u64) else {
                    monitor.report(choir_types::Resource::Output);
                    return flooded.notify_one();
                };
                room = left;
            }
            if tx.send(&event).await.is_err() {
                return;
            }
        }
    };
    let supervise = async {
        let outcome = supervise.await;
        let _ = ended.send(());
        outcome
    };
    let ((code, timed_out), ()) = tokio::join!(supervise, forward);
    stdout.finish(tx).await?;
    stderr.finish(tx).await?;
    monitor.after_command(code).await;
    for notice in crate::limits::distinct(&mut notices) {
        tx.send(&ExecEvent::Stderr(format!("choir: {notice}\n").into())).await?;
    }
    tx.send(&ExecEvent::Exit { code, timed_out }).await
}

pub fn spawn(
    processes: &Processes,
    spec: &ExecSpec,
    cwd: &Path,
    input: Stdio,
    [stdout, stderr]: [io::PipeWriter; 2],
) -> io::Result<Process> {
    let job = Job::named(&spec.job, spec.by_agent);
    let mut command = match (spec.program.as_str(), processes.own_program.split_first()) {
        (OWN_PROGRAM, Some((loader, words))) => {
            let mut command = Command::new(loader);
            command.args(words);
            command
        }
        (OWN_PROGRAM, None) => {
            let binary = processes.binary.as_raw_fd();
            let mut command = Command::new(format!("/proc/self/fd/{binary}"));
            command.arg0("choir");
            command
        }
        (SHELL_PROGRAM, _) => {
            let mut command = Command::new(shell());
            command.arg0(shell_name());
            command
        }
        (program, _) => Command::new(program),
    };
    command.args(&spec.args).env("PWD", cwd).current_dir(cwd);
    processes.confine(&mut command, job);
    command.envs(spec.variables.iter().cloned());
    command.stdin(input).stdout(stdout).stderr(stderr).process_group(0);
    processes.spawn(job, move || command.spawn())
}

async fn next_of(stdout: &mut Output, stderr: &mut Output) -> ExecEvent {
    tokio::select! {
        event = stdout.next() => event,
        event = stderr.next() => event,
    }
}

/// Answers as a shell would, because the command's caller is the one who can fix it.
pub fn failed_start(spec: &ExecSpec, error: &io::Error) -> (i32, String) {
    let program = if spec.program == SHELL_PROGRAM { shell() } else { &spec.program };
    match error.kind() {
        ErrorKind::NotFound if program.contains(' ') => {
            (127, format!("{program}: command not found. For a whole line, use mode \"shell\".\n"))
        }
        ErrorKind::NotFound => (127, format!("{program}: command not found\n")),
        _ => (126, format!("{program}: {error}\n")),
    }
}

impl Output {
    fn new(
        event: fn(Bytes) -> ExecEvent,
        processes: Arc<Processes>,
        job: Job,
    ) -> io::Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let pipe = pipe::Receiver::from_owned_fd(reader.into())?;
        Ok((
            Self { pipe, event, buffer: vec![0; CHUNK_BYTES], ended: false, processes, job },
            writer,
        ))
    }

    fn chunk(&self, length: usize) -> ExecEvent {
        self.processes.tails.note(self.job, &self.buffer[..length]);
        (self.event)(Bytes::copy_from_slice(&self.buffer[..length]))
    }

    /// Never returns once the pipe has closed.
    async fn next(&mut self) -> ExecEvent {
        while !self.ended {
            match self.pipe.read(&mut self.buffer).await {
                Ok(length @ 1..) => return self.chunk(length),
                _ => self.ended = true,
            }
        }
        std::future::pending().await
    }

    /// Sends what is left without waiting for background processes, which may keep the pipe.
    /// Their later output is read and only its end is kept, so that a server started with `&` lives on.
    async fn finish(mut self, tx: &mut Sender<calls::Exec>) -> Result<(), Fault> {
        let mut sent = 0;
        while sent < PIPE_CAPACITY
            && let Ok(length @ 1..) = rustix::io::read(&self.pipe, &mut self.buffer[..])
        {
            tx.send(&self.chunk(length)).await?;
            sent += length;
        }
        tokio::spawn(async move {
            while let Ok(length @ 1..) = self.pipe.read(&mut self.buffer).await {
                self.processes.tails.note(self.job, &self.buffer[..length]);
            }
        });
        Ok(())
    }
}
