//! The end of what a program has printed.

use std::collections::VecDeque;

#[derive(Default)]
pub struct Tail<const BYTES: usize>(VecDeque<u8>);

impl<const BYTES: usize> Tail<BYTES> {
    pub fn push(&mut self, output: &[u8]) {
        self.0.extend(&output[output.len().saturating_sub(BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(BYTES));
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.iter().copied().collect()
    }

    /// It begins with an ellipsis if its start may be gone.
    pub fn text(&mut self) -> String {
        let cut = if self.0.len() == BYTES { "…" } else { "" };
        format!("{cut}{}", String::from_utf8_lossy(self.0.make_contiguous()).trim_end())
    }
}
