//! A viewer that was given a redraw, beside one that saw everything. Both are xterm's headless build.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use choir_screen::Screen;
use choir_types::TerminalSize;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

const SIZE: TerminalSize = TerminalSize { rows: 6, cols: 12 };

thread_local! {
    static XTERM: RefCell<Child> = {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/xterm/picture.mjs");
        Command::new("node").arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap().into()
    };
}

fn picture(size: TerminalSize, steps: Value) -> Value {
    XTERM.with_borrow_mut(|node| {
        let request = json!({"cols": size.cols, "rows": size.rows, "steps": steps});
        node.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
        let line = BufReader::new(node.stdout.as_mut().unwrap()).lines().next();
        serde_json::from_str(&line.expect("xterm did not answer. Run `npm ci` in tests.").unwrap())
            .unwrap()
    })
}

/// One viewer joins between `before` and `after`.
#[track_caller]
fn assert_same_picture(before: &[u8], after: &[u8]) {
    let mut screen = Screen::new(SIZE);
    before
        .chunks(if before.len() > 9000 { 4093 } else { 7 })
        .for_each(|output| screen.feed(output));
    let joined = picture(SIZE, json!([b"\x1b[?1049h\x1b[31mstale", screen.redraw(), after]));
    assert_eq!(joined, picture(SIZE, json!([([before, after].concat())])));
}

#[test]
fn a_scroll_region_and_a_cleared_screen_come_back() {
    assert_same_picture(b"top\x1b[2;4r\x1b[4Ha\r\nb", b"\r\nc\r\nd\r\ne");
    let lines = "line\r\n".repeat(20);
    for clear in ["\x1b[H\x1b[2J", "\x1b[H\x1b[2J\x1b[3J"] {
        assert_same_picture(format!("{lines}{clear}$ ").as_bytes(), b"ls");
    }
}

#[test]
fn a_flood_keeps_its_colour_and_its_last_rows() {
    let lines: String = (0..300_000).map(|number| format!("{number}\r\n")).collect();
    assert_same_picture(format!("\x1b[31m{lines}").as_bytes(), b"end");
}

#[test]
fn a_byte_that_is_not_text_keeps_its_place() {
    assert_same_picture(b"B\xffC", b"D");
}

#[test]
fn the_last_lines_are_plain_text() {
    assert_eq!(choir_screen::last_lines(b"\n10%\r\x1b[32mdone\x1b[m\nbye\n"), "done\nbye");
}

/// What programs print. A saved cursor is saved anew once its row has been cleared away.
fn sequence() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => "[a-z ]{1,14}",
        // With wrapping off, what xterm makes of a wide character at the edge depends on how the output was cut.
        2 => "\x1b\\[\\?7h(é|漢|字|😀){1,4}",
        5 => "\r\n|\r\n|\r|\n|\t|\x08|\x1b[DEM78H=>]",
        4 => "\x1b\\[[0-7]?[A-GILMPSTXZ@`ade]|\x1b\\[[0-7]?;1?[0-9][Hf]",
        3 => "\x1b\\[[012]?[JK]|\x1b\\[[03]g|\x1b\\[[su]|\x1b\\[H\x1b\\[2J\x1b\\[3J\x1b7",
        2 => "\x1b\\[([1-4];[2-7])?r",
        3 => "\x1b\\[([0-357-9]?|2[2-9]|[349][0-79]|10[0-7]|5[35]|[34]8;5;[1-9]{2}|1;[34]8;2;1;20;3|38:2::4:5:6)m",
        3 => "\x1b\\[(4|\\?(1|6|7|25|1000|1002|1004|1006|1048|1049|1049|2004))[hl]",
        1 => "\x1b\\(0lqk\x1b\\(B|\x1b\\)0\x0eqx\x0f|\x1b\\[4(:3)?mab\x1b\\[24m",
        1 => "\x1b\\]2;[a-z;]{1,3}(\x07|\x1b\\\\)|\x1bP\\$qm\x1b\\\\|\x1b\\[6n|\x1b\\[!p|\x1bc",
    ]
}

/// No viewer joins in the middle of these.
fn joined_sequence() -> impl Strategy<Value = String> {
    "\x1b\\[\\?7h(e\u{301}|漢\u{308})|x\x1b\\[[1-9]b"
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_redraw_is_the_screen_that_was_there(
        before in prop::collection::vec(prop_oneof![20 => sequence(), 1 => joined_sequence()], 0..60),
        (split, at) in (sequence(), any::<prop::sample::Index>()),
        after in prop::collection::vec(sequence(), 0..8),
    ) {
        let (first, second) = split.as_bytes().split_at(at.index(split.len()));
        assert_same_picture(&[before.concat().as_bytes(), first].concat(), &[second, after.concat().as_bytes()].concat());
    }

    #[test]
    fn a_shells_lines_are_wrapped_anew_at_another_size(
        lines in prop::collection::vec("[a-z]{0,30}\r\n", 0..12),
        (cols, rows) in (4..30_u16, 2..12_u16),
    ) {
        let (output, size, mut screen) = (lines.concat() + "$ ", TerminalSize { cols, rows }, Screen::new(SIZE));
        screen.feed(output.as_bytes());
        screen.resize(size);
        let written = |picture: Value| {
            let all: Vec<String> = serde_json::from_value(picture["rows"].clone()).unwrap();
            (all.join("\n").trim_end().to_owned(), picture["cursor"][0].clone())
        };
        let watched = picture(SIZE, json!([output.as_bytes(), {"cols": cols, "rows": rows}]));
        prop_assert_eq!(written(picture(size, json!([screen.redraw()]))), written(watched));
    }

    #[test]
    fn no_output_and_no_size_makes_it_panic(
        steps in prop::collection::vec((prop::collection::vec(prop_oneof![sequence(), "\x1b\\[\\??[0-9;]{0,7}[@-~]|\\PC"], 0..20), 0..15_u16, 0..9_u16), 1..6),
    ) {
        let mut screen = Screen::new(SIZE);
        for (output, cols, rows) in steps {
            screen.feed(output.concat().as_bytes());
            screen.resize(TerminalSize { cols, rows });
            prop_assert!(screen.redraw().starts_with(b"\x1bc"));
        }
    }
}
