//! One shell, its screen and its viewers.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use choir_daemon_rpc::{
    CHUNK_BYTES, Channel, Fault, FaultKind, Receiver, Sender, TerminalInput, TerminalOutput, calls,
};
use choir_screen::Screen;
use choir_types::{TerminalId, TerminalSize};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use rustix::termios::{Winsize, tcgetpgrp, tcsetwinsize};
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, watch};

use super::answering::{Answerer, Voice, is_report};
use super::trace::Trace;
use super::typists::{Position, Typists};
use crate::processes::{self, Job, Process, Processes, table};

/// A viewer that takes nothing for this long is skipped, and gets a fresh screen when it resumes.
const STALLED_AFTER: Duration = Duration::from_secs(3);
const VIEWER_QUEUE_CHUNKS: usize = 2;
/// Less than this at once is an echo or a line.
const FLOOD_BYTES: usize = 256;

static NEXT_VIEWER: AtomicU64 = AtomicU64::new(0);

pub struct Session {
    pub id: TerminalId,
    /// Both are the PTY. tokio's pipe types wait on any descriptor that does not block.
    output: pipe::Receiver,
    input: pipe::Sender,
    shell: Pid,
    state: Mutex<State>,
}

struct State {
    screen: Screen,
    viewers: Vec<Viewer>,
    /// The last line of the shell's own that the viewers were told of.
    announced_line: Option<u64>,
    answerer: Answerer,
    trace: Trace,
    typists: Typists,
    exit_code: Option<i32>,
}

#[derive(Clone)]
struct Viewer {
    /// The same for as long as it is attached. Its queue is new after each redraw.
    number: u64,
    queue: mpsc::Sender<TerminalOutput>,
}

impl Session {
    pub fn start(
        id: TerminalId,
        size: TerminalSize,
        processes: &Processes,
        folder: &std::path::Path,
    ) -> Result<(Arc<Self>, Process), Fault> {
        let failed = |error| Fault::new(FaultKind::Io, format!("The shell did not start: {error}"));
        let (pty, shell_end) = pty_process::blocking::open().map_err(failed)?;
        let pty = OwnedFd::from(pty);
        rustix::io::ioctl_fionbio(&pty, true)?;
        let screen = Screen::new(size);
        set_size(&pty, screen.size())?;
        let command = pty_process::blocking::Command::new(processes::shell())
            .arg0(processes::shell_name())
            .current_dir(folder)
            .envs([("TERM", "xterm-256color"), ("COLORTERM", "truecolor")]);
        let job = Job::named(id.as_str(), false);
        let command = processes.confine_shell(command, job);
        let shell = processes.spawn(job, move || command.spawn(shell_end)).map_err(failed)?;
        let state = Mutex::new(State {
            screen,
            viewers: Vec::new(),
            announced_line: None,
            answerer: Answerer::default(),
            trace: Trace::default(),
            typists: Typists::default(),
            exit_code: None,
        });
        let input = pipe::Sender::from_owned_fd_unchecked(pty.try_clone()?)?;
        let output = pipe::Receiver::from_owned_fd_unchecked(pty)?;
        Ok((Arc::new(Self { id, output, input, shell: shell.pid, state }), shell))
    }

    /// Whether it may have changed files since this was last asked.
    pub fn take_activity(&self) -> choir_daemon_rpc::TerminalUse {
        let is_busy = tcgetpgrp(&self.output).is_ok_and(|group| group != self.shell);
        self.state.lock().trace.take(Job::named(self.id.as_str(), false), is_busy)
    }

    /// What closing it would end: those that its shell started, and that still have the terminal.
    pub fn programs(&self) -> Vec<String> {
        const LISTED: usize = 10;
        let job = Some(Job::named(self.id.as_str(), false));
        let leads = |one: &table::Entry| {
            one.terminal_groups.is_some_and(|(group, _)| group == one.pid.as_raw_pid())
        };
        let own = table::all().into_iter().filter(|one| leads(one) && one.job() == job);
        // A shell that `exec` has replaced is a program too.
        let commands = own.map(|one| (one.pid, one.command()));
        let programs = commands
            .filter(|(pid, command)| *pid != self.shell || command != processes::shell_name());
        programs.map(|(_, command)| command).take(LISTED).collect()
    }

    /// As closing a terminal window does: the shell passes the hang-up to its jobs.
    pub async fn close(&self) {
        let _ = kill_process_group(self.shell, Signal::HUP);
        tokio::time::sleep(Duration::from_millis(100)).await;
        if self.state.lock().exit_code.is_none() {
            let _ = kill_process_group(self.shell, Signal::KILL);
        }
    }

    /// Carries output to the screen and the viewers until the shell exits.
    pub async fn pump(&self, mut shell: Process, on_output: impl Fn(&[u8])) -> i32 {
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut open = true;
        loop {
            tokio::select! {
                read = self.read(&mut buffer), if open => match read {
                    Ok(length @ 1..) => {
                        on_output(&buffer[..length]);
                        self.show(&buffer[..length]).await;
                    }
                    _ => open = false,
                },
                exit_code = &mut shell.exit_code => {
                    // Not by tokio, which may not have heard yet that there is more.
                    let read = |rest: &mut [u8]| Ok(rustix::io::read(&self.output, rest)?);
                    let length = gather(&mut buffer, 0, read);
                    self.show(&buffer[..length]).await;
                    return exit_code.unwrap_or(-1);
                }
            }
        }
    }

    pub fn end(&self, exit_code: i32) {
        let mut state = self.state.lock();
        state.exit_code = Some(exit_code);
        state.viewers.clear();
    }

    pub async fn attach(
        &self,
        Channel { tx, rx }: &mut Channel<calls::AttachTerminal>,
    ) -> Result<(), Fault> {
        tx.reply(&()).await?;
        let (acknowledge, typed) = watch::channel(0);
        let number = NEXT_VIEWER.fetch_add(1, Ordering::Relaxed);
        tokio::select! {
            shown = self.serve_output(number, tx, typed) => shown,
            typed = self.serve_input(number, rx, &acknowledge) => Ok(typed?),
        }
    }

    async fn serve_output(
        &self,
        number: u64,
        tx: &mut Sender<calls::AttachTerminal>,
        mut typed: watch::Receiver<u64>,
    ) -> Result<(), Fault> {
        loop {
            let (queue, mut output) = mpsc::channel(VIEWER_QUEUE_CHUNKS);
            let exit_code = self.state.lock().exit_code;
            if let Some(exit_code) = exit_code {
                return tx.send(&TerminalOutput::Exit(exit_code)).await;
            }
            // Under one lock, so that output is in the picture or in the queue, never both.
            let (redraw, line) = {
                let mut state = self.state.lock();
                state.viewers.retain(|viewer| !viewer.queue.is_closed());
                state.viewers.push(Viewer { number, queue });
                (state.screen.redraw(), self.shells_line(&state.screen))
            };
            for chunk in redraw.chunks(CHUNK_BYTES) {
                tx.send(&TerminalOutput::Bytes(Bytes::copy_from_slice(chunk))).await?;
            }
            if line.is_some() {
                tx.send(&TerminalOutput::Prompt).await?;
            }
            loop {
                let next = tokio::select! {
                    next = output.recv() => next,
                    Ok(()) = typed.changed() => Some(TerminalOutput::Typed(*typed.borrow())),
                };
                let Some(next) = next else { break };
                tx.send(&next).await?;
            }
        }
    }

    async fn serve_input(
        &self,
        number: u64,
        rx: &mut Receiver<calls::AttachTerminal>,
        typed: &watch::Sender<u64>,
    ) -> io::Result<()> {
        let (voice, mut position, mut own_size) = (Voice::default(), None, None);
        loop {
            match rx.recv().await? {
                TerminalInput::Resume { typist, offset } => {
                    position = Some(Position { typist, offset })
                }
                TerminalInput::Ping => {
                    typed.send_replace(position.as_ref().map_or(0, |position| position.offset));
                }
                TerminalInput::Keys(mut keys) => {
                    let is_admitted = self.state.lock().answerer.admits(&voice, &keys);
                    // It fits whoever is using it.
                    if let Some(size) = own_size.filter(|_| !is_report(&keys)) {
                        self.resize(size, Some(number))?;
                    }
                    while !keys.is_empty() {
                        self.input.writable().await?;
                        if !self.offer(&mut keys, position.as_mut(), is_admitted) {
                            // A hung-up PTY stays "writable", so let the exit be noticed.
                            tokio::task::yield_now().await;
                        }
                    }
                }
                TerminalInput::Resize(size) => {
                    // If so, its own terminal has wrapped its lines anew just as ours will.
                    let was_in_step =
                        own_size.replace(size) == Some(self.state.lock().screen.size());
                    self.resize(size, (!was_in_step).then_some(number))?;
                }
            }
        }
    }

    /// `to_redraw` is a viewer whose picture was made for another size than its own.
    fn resize(&self, size: TerminalSize, to_redraw: Option<u64>) -> io::Result<()> {
        let state = &mut *self.state.lock();
        if !state.screen.resize(size) {
            return Ok(());
        }
        state.viewers.retain(|viewer| Some(viewer.number) != to_redraw);
        set_size(&self.input, state.screen.size())
    }

    /// While the shell itself edits a command line, which is never a password.
    fn shells_line(&self, screen: &Screen) -> Option<u64> {
        screen.prompt().filter(|_| tcgetpgrp(&self.output) == Ok(self.shell))
    }

    /// Takes off `keys` what has been dealt with. False if the terminal has no room.
    fn offer(
        &self,
        keys: &mut Bytes,
        mut position: Option<&mut Position>,
        is_admitted: bool,
    ) -> bool {
        let state = &mut *self.state.lock();
        if let Some(position) = &mut position {
            state.typists.skip_repeated(position, keys);
        }
        let taken = match (is_admitted && !keys.is_empty()).then(|| self.input.try_write(keys)) {
            Some(Ok(written)) => written,
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => return false,
            // Keys for a shell that is ending have nowhere to go.
            Some(Err(_)) | None => keys.len(),
        };
        state.trace.was_typed_in |= is_admitted;
        *keys = keys.slice(taken..);
        if let Some(position) = position.filter(|_| taken > 0) {
            state.typists.advance(position, taken);
        }
        true
    }

    async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.output.readable().await?;
            match self.output.try_read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    tokio::task::yield_now().await;
                }
                first => return Ok(gather(buffer, first?, |rest| self.output.try_read(rest))),
            }
        }
    }

    async fn show(&self, output: &[u8]) {
        let (viewers, is_new_prompt) = {
            let state = &mut *self.state.lock();
            state.screen.feed(output);
            state.trace.has_printed = true;
            let line = state.screen.prompt();
            let is_new = std::mem::replace(&mut state.announced_line, line) != line;
            (state.viewers.clone(), is_new && self.shells_line(&state.screen).is_some())
        };
        let is_flood = output.len() >= FLOOD_BYTES;
        let output = TerminalOutput::Bytes(Bytes::copy_from_slice(output));
        for Viewer { queue, .. } in viewers {
            for news in std::iter::once(output.clone())
                .chain(is_new_prompt.then_some(TerminalOutput::Prompt))
            {
                if queue.send_timeout(news, STALLED_AFTER).await.is_err() {
                    self.state.lock().viewers.retain(|other| !other.queue.same_channel(&queue));
                    break;
                }
            }
        }
        // A program that floods would otherwise keep keys and other requests waiting.
        match is_flood {
            true => tokio::task::yield_now().await,
            false => tokio::task::coop::consume_budget().await,
        }
    }
}

/// A PTY gives 4 KiB a read. Gathering what is there makes a flood travel in large messages.
fn gather(
    buffer: &mut [u8],
    mut length: usize,
    read: impl Fn(&mut [u8]) -> io::Result<usize>,
) -> usize {
    while length < buffer.len()
        && let Ok(more @ 1..) = read(&mut buffer[length..])
    {
        length += more;
    }
    length
}

fn set_size(pty: impl AsFd, size: TerminalSize) -> io::Result<()> {
    let size = Winsize { ws_row: size.rows, ws_col: size.cols, ws_xpixel: 0, ws_ypixel: 0 };
    Ok(tcsetwinsize(pty, size)?)
}
