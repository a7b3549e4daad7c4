//! Talking to agents that are not ours, over their standard streams, wherever they run.

pub mod pi;

/// One line of an agent's output. It has to hold a picture.
pub const LINE_BYTES: usize = 32 * 1024 * 1024;
