//! One shell, its screen and its viewers.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use choir_api::{TerminalId, TerminalSize};
use parking_lot::Mutex;

use rustix::process::{Pid, Signal, kill_process_group};
use rustix::termios::{Winsize, tcgetpgrp, tcsetwinsize};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;

use super::answering::{Answerer, Voice};
use super::screen::Screen;
use super::trace::Trace;
use crate::channel::{CHUNK_BYTES, Channel, Receiver, Sender};
use crate::processes::{Job, Process, Processes};
use crate::protocol::{Fault, FaultKind, TerminalInput, TerminalOutput};

/// A viewer that takes nothing for this long is skipped, and gets a fresh screen when it resumes.
const STALLED_AFTER: Duration = Duration::from_secs(3);
const VIEWER_QUEUE_CHUNKS: usize = 2;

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
    viewers: Vec<mpsc::Sender<Bytes>>,
    answerer: Answerer,
    trace: Trace,
    exit_code: Option<i32>,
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
        let command = pty_process::blocking::Command::new("bash")
            .current_dir(folder)
            .envs([("TERM", "xterm-256color"), ("COLORTERM", "truecolor")]);
        let command = processes.confine_shell(command, Job::named(id.as_str(), false));
        let shell = processes.spawn(|| command.spawn(shell_end)).map_err(failed)?;
        let state = Mutex::new(State {
            screen,
            viewers: Vec::new(),
            answerer: Answerer::default(),
            trace: Trace::default(),
            exit_code: None,
        });
        let input = pipe::Sender::from_owned_fd_unchecked(pty.try_clone()?)?;
        let output = pipe::Receiver::from_owned_fd_unchecked(pty)?;
        Ok((Arc::new(Self { id, output, input, shell: shell.pid, state }), shell))
    }

    /// Whether it may have changed files since this was last asked.
    pub fn take_activity(&self) -> crate::protocol::TerminalUse {
        let is_busy = tcgetpgrp(&self.output).is_ok_and(|group| group != self.shell);
        self.state.lock().trace.take(Job::named(self.id.as_str(), false), is_busy)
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
                    let length = self.gather(&mut buffer, 0);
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

    pub async fn attach(&self, Channel { tx, rx }: &mut Channel) -> Result<(), Fault> {
        tx.reply(&()).await?;
        tokio::select! {
            shown = self.serve_output(tx) => shown,
            typed = self.serve_input(rx) => Ok(typed?),
        }
    }

    async fn serve_output(&self, tx: &mut Sender) -> Result<(), Fault> {
        loop {
            let (viewer, mut output) = mpsc::channel(VIEWER_QUEUE_CHUNKS);
            let exit_code = self.state.lock().exit_code;
            if let Some(exit_code) = exit_code {
                return tx.reply(&TerminalOutput::Exit(exit_code)).await;
            }
            // Under one lock, so that output is in the picture or in the queue, never both.
            let redraw = {
                let mut state = self.state.lock();
                state.viewers.retain(|viewer| !viewer.is_closed());
                state.viewers.push(viewer);
                state.screen.redraw()
            };
            for chunk in redraw.chunks(CHUNK_BYTES) {
                tx.reply(&TerminalOutput::Bytes(Bytes::copy_from_slice(chunk))).await?;
            }
            while let Some(chunk) = output.recv().await {
                tx.reply(&TerminalOutput::Bytes(chunk)).await?;
            }
        }
    }

    async fn serve_input(&self, rx: &mut Receiver) -> io::Result<()> {
        let voice = Voice::default();
        loop {
            match rx.recv().await? {
                TerminalInput::Keys(keys) if !self.state.lock().answerer.admits(&voice, &keys) => {}
                TerminalInput::Keys(mut keys) => {
                    self.state.lock().trace.was_typed_in = true;
                    while !keys.is_empty() {
                        self.input.writable().await?;
                        match self.input.try_write(&keys) {
                            Ok(written) => keys = keys.slice(written..),
                            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                                // A hung-up PTY stays "writable", so let the exit be noticed.
                                tokio::task::yield_now().await;
                            }
                            // Keys for a shell that is ending have nowhere to go.
                            Err(_) => break,
                        }
                    }
                }
                TerminalInput::Resize(size) => {
                    let screen = &mut self.state.lock().screen;
                    screen.resize(size);
                    set_size(&self.input, screen.size())?;
                }
            }
        }
    }

    async fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.output.readable().await?;
            match self.output.try_read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    tokio::task::yield_now().await;
                }
                first => return Ok(self.gather(buffer, first?)),
            }
        }
    }

    /// A PTY gives 4 KiB a read. Gathering what is there makes a flood travel in large messages.
    fn gather(&self, buffer: &mut [u8], mut length: usize) -> usize {
        while length < buffer.len()
            && let Ok(more @ 1..) = rustix::io::read(&self.output, &mut buffer[length..])
        {
            length += more;
        }
        length
    }

    async fn show(&self, output: &[u8]) {
        let viewers = {
            let mut state = self.state.lock();
            state.screen.feed(output);
            state.trace.has_printed = true;
            state.viewers.clone()
        };
        let output = Bytes::copy_from_slice(output);
        for viewer in viewers {
            if viewer.send_timeout(output.clone(), STALLED_AFTER).await.is_err() {
                self.state.lock().viewers.retain(|other| !other.same_channel(&viewer));
            }
        }
        // A program that floods would otherwise keep keys and other requests waiting.
        tokio::task::yield_now().await;
    }
}

fn set_size(pty: impl AsFd, size: TerminalSize) -> io::Result<()> {
    let size = Winsize { ws_row: size.rows, ws_col: size.cols, ws_xpixel: 0, ws_ypixel: 0 };
    Ok(tcsetwinsize(pty, size)?)
}
