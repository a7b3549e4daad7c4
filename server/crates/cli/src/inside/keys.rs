//! A key's name, such as `Enter` or `Control+a`, as the events that Chromium takes.

use anyhow::{Result, bail};
use choir_api::headline;
use serde_json::{Value, json};

/// Each with its Windows key code, by which Chromium edits and scrolls.
const NAMED: [(&str, u32); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("Space", 32),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Delete", 46),
];
const SHIFT: u32 = 8;
const MODIFIERS: [(&str, u32); 5] =
    [("alt+", 1), ("control+", 2), ("ctrl+", 2), ("meta+", 4), ("shift+", SHIFT)];

pub fn events_of(chord: &str) -> Result<[Value; 2]> {
    let (mut name, mut modifiers) = (chord, 0);
    while let Some((prefix, bit)) =
        MODIFIERS.iter().find(|(prefix, _)| name.to_ascii_lowercase().starts_with(prefix))
    {
        (name, modifiers) = (&name[prefix.len()..], modifiers | bit);
    }
    let named = NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let (key, code, number, text) = match (
        named,
        &name.to_uppercase().chars().collect::<Vec<_>>()[..],
    ) {
        (Some(("Space", number)), _) => (" ", "Space".into(), *number, " "),
        (Some(("Enter", number)), _) => ("Enter", "Enter".into(), *number, "\r"),
        (Some((key, number)), _) => (*key, key.to_string(), *number, ""),
        (None, [letter @ 'A'..='Z']) => (name, format!("Key{letter}"), u32::from(*letter), name),
        (None, [digit @ '0'..='9']) => (name, format!("Digit{digit}"), u32::from(*digit), name),
        (None, [_]) => (name, String::new(), 0, name),
        (None, _) => bail!(
            "There is no key “{}”. Give one character or one of {}, after any of Control+, Shift+, Alt+ and Meta+.",
            headline(name),
            NAMED.map(|(name, _)| name).join(", ")
        ),
    };
    let text = if modifiers & !SHIFT == 0 { text } else { "" };
    Ok(["keyDown", "keyUp"].map(|motion| {
        json!({"type": motion, "key": key, "code": code, "windowsVirtualKeyCode": number, "modifiers": modifiers, "text": text})
    }))
}
