//! How much of each viewer's typing has arrived, so that keys sent again after a cut count once.

use std::collections::VecDeque;

use bytes::Bytes;

const REMEMBERED: usize = 64;

/// The most recent last.
#[derive(Default)]
pub struct Typists(VecDeque<(u64, u64)>);

/// Where in a typist's keys one connection has got to.
pub struct Position {
    pub typist: u64,
    pub offset: u64,
}

impl Typists {
    /// Drops from `keys` what has come before, by this connection or another.
    pub fn skip_repeated(&self, position: &mut Position, keys: &mut Bytes) {
        let had = self.0.iter().find(|(typist, _)| *typist == position.typist);
        let repeated = had.map_or(0, |(_, had)| had.saturating_sub(position.offset));
        position.offset += keys.split_to(repeated.min(keys.len() as u64) as usize).len() as u64;
    }

    /// Once the terminal has taken that many more.
    pub fn advance(&mut self, position: &mut Position, bytes: usize) {
        position.offset = position.offset.saturating_add(bytes as u64);
        self.0.retain(|(typist, _)| *typist != position.typist);
        self.0.push_back((position.typist, position.offset));
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_come_by_an_old_connection_and_a_new_one_count_once() {
        let mut typists = Typists::default();
        let [mut old, mut new, mut other] = [1, 1, 2].map(|typist| Position { typist, offset: 0 });
        let mut take = |position: &mut Position, keys: &'static str| {
            let mut keys = Bytes::from(keys);
            typists.skip_repeated(position, &mut keys);
            (!keys.is_empty()).then(|| typists.advance(position, keys.len()));
            keys
        };
        assert_eq!(take(&mut old, "ab"), "ab");
        assert_eq!(take(&mut new, "abcd"), "cd");
        assert_eq!(take(&mut old, "c"), "");
        assert_eq!(take(&mut other, "ab"), "ab");
    }
}
