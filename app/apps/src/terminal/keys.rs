//! Keys that a touch screen lacks, and paths as a shell reads them.

use choir_api::WsPath;
use leptos::prelude::*;

const KEYS: [(&str, &str, &str); 11] = [
    ("Esc", "Esc", "\x1b"),
    ("Tab", "Tab", "\t"),
    ("^C", "Control C", "\x03"),
    ("←", "Left", "\x1b[D"),
    ("↓", "Down", "\x1b[B"),
    ("↑", "Up", "\x1b[A"),
    ("→", "Right", "\x1b[C"),
    ("|", "Bar", "|"),
    ("/", "Slash", "/"),
    ("-", "Dash", "-"),
    ("~", "Tilde", "~"),
];

/// Ctrl holds for the next key.
#[component]
pub fn KeyRow(holds_control: RwSignal<bool>, press: Callback<&'static str>) -> impl IntoView {
    let key = move |(face, name, keys): (&'static str, &'static str, &'static str)| view! { <button aria-label=name on:click=move |_| press.run(keys)>{face}</button> };
    view! {
        // A press must not take the focus, which would put the screen's keyboard away.
        <div class="key-row" role="group" aria-label="Keys" on:mousedown=|event| event.prevent_default()>
            <button aria-pressed=move || holds_control.get().to_string() on:click=move |_| *holds_control.write() ^= true>"Ctrl"</button>
            {KEYS.map(key)}
        </div>
    }
}

pub fn with_control(keys: Vec<u8>) -> Vec<u8> {
    match keys[..] {
        [key @ (b' ' | b'@'..=b'_' | b'a'..=b'z')] => vec![key & 0x1f],
        _ => keys,
    }
}

pub fn quoted(path: &WsPath) -> String {
    let full = [WsPath::MOUNT.as_bytes(), b"/", path.as_bytes()].concat();
    match str::from_utf8(&full) {
        Ok(text)
            if text
                .chars()
                .all(|character| character.is_alphanumeric() || "/._-".contains(character)) =>
        {
            text.into()
        }
        Ok(text) if !text.contains(char::is_control) => choir_api::format::shell_quoted(text),
        _ => format!("$'{}'", full.escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_path_stays_one_word_and_never_presses_enter() {
        let names: [&[u8]; 3] = [b"a.txt", b"it's $(a)", b"a\n\xff'"];
        assert_eq!(
            names.map(|name| quoted(&WsPath::parse(name).unwrap())),
            ["/workspace/a.txt", r"'/workspace/it'\''s $(a)'", r"$'/workspace/a\n\xff\''"]
        );
    }
}
