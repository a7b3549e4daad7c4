//! Every viewer answers a program's queries, and the program must hear only one of them.

use std::sync::{Arc, Weak};

/// One viewer's place. It is given up when dropped.
#[derive(Default)]
pub struct Voice(Arc<()>);

/// The viewer that typed last, or if that one has gone, the next to answer.
#[derive(Default)]
pub struct Answerer(Weak<()>);

impl Answerer {
    pub fn admits(&mut self, Voice(voice): &Voice, keys: &[u8]) -> bool {
        let is_echo =
            is_report(keys) && self.0.upgrade().is_some_and(|other| !Arc::ptr_eq(&other, voice));
        if !is_echo {
            self.0 = Arc::downgrade(voice);
        }
        !is_echo
    }
}

/// Position, status, identity, modes, sizes and focus; colours and settings. Each comes alone.
pub fn is_report(keys: &[u8]) -> bool {
    match keys {
        [0x1b, b'[', parameters @ .., b'R' | b'n' | b'c' | b'y' | b't' | b'I' | b'O'] => {
            parameters.iter().all(|byte| (0x20..0x40).contains(byte))
        }
        [0x1b, b']' | b'P', .., 0x07] | [0x1b, b']' | b'P', .., 0x1b, b'\\'] => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_viewer_that_typed_last_answers_until_it_leaves() {
        let (mut answerer, typist, watcher) =
            (Answerer::default(), Voice::default(), Voice::default());
        assert!(answerer.admits(&watcher, b"a") && answerer.admits(&typist, b"\x1b[A"));
        for report in ["\x1b[5;1R", "\x1b[?1;2c", "\x1b[?2004;1$y", "\x1b]11;rgb:0/0/0\x1b\\"] {
            assert_eq!(
                [&watcher, &typist].map(|voice| answerer.admits(voice, report.as_bytes())),
                [false, true]
            );
        }
        drop(typist);
        assert!(answerer.admits(&watcher, b"\x1b[5;1R"));
    }
}
