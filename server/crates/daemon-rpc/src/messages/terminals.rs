//! The messages of a terminal.

use bytes::Bytes;
use choir_types::TerminalSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TerminalUse {
    Idle,
    /// A program that was left running may have written.
    Unattended,
    Typed,
}

#[derive(Serialize, Deserialize)]
pub enum TerminalInput {
    Keys(Bytes),
    Resize(TerminalSize),
    /// The keys that follow are this typist's, from this byte on. Those that the terminal has had
    /// already are dropped.
    Resume {
        typist: u64,
        offset: u64,
    },
    /// Asks for a [`TerminalOutput::Typed`].
    Ping,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum TerminalOutput {
    Bytes(Bytes),
    /// How many of this typist's bytes the terminal has had.
    Typed(u64),
    /// The shell has begun to edit a command line.
    Prompt,
    Exit(i32),
}
