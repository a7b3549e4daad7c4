//! Keeping credentials out of what the daemon says.

use serde_json::Value;

const MASK: &str = "[redacted]";
/// Output that was cut in mid-secret still gives away its start.
const LEAST_START_BYTES: usize = 8;

/// Those that were replaced stay, since the agent may have written them down. Longest first.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        self.0.extend(secrets);
        self.0.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        self.0.dedup();
    }

    pub fn scrub(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.scrubbed(text),
            Value::Array(all) => all.iter_mut().for_each(|one| self.scrub(one)),
            Value::Object(all) => {
                all.values_mut().for_each(|one| self.scrub(one));
                *all = std::mem::take(all)
                    .into_iter()
                    .map(|(name, one)| (self.masked(&name), one))
                    .collect();
            }
            _ => {}
        }
    }

    pub fn scrubbed(&self, text: &str) -> String {
        let (mut shown, start) = self.split(text);
        shown.push_str(if start.len() < LEAST_START_BYTES { &start } else { MASK });
        shown
    }

    /// For text that comes in pieces: what can be shown now, and an end that may start a secret.
    pub fn split(&self, text: &str) -> (String, String) {
        let mut shown = self.masked(text);
        let earliest = shown
            .ceil_char_boundary(shown.len().saturating_sub(self.0.first().map_or(0, String::len)));
        let starts = |place: &usize| {
            shown.is_char_boundary(*place)
                && self.0.iter().any(|secret| secret.starts_with(&shown[*place..]))
        };
        let held = shown.split_off((earliest..shown.len()).find(starts).unwrap_or(shown.len()));
        (shown, held)
    }

    fn masked(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| {
            if text.contains(secret) { text.replace(secret, MASK) } else { text }
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_is_masked_wherever_its_pieces_are_cut() {
        let (mut secrets, text) = (super::Secrets::default(), "é sk-sk-key-é123 and sk-other");
        secrets.add(["sk-key-é123".to_owned()]);
        for cut in (0..text.len()).filter(|cut| text.is_char_boundary(*cut)) {
            let (first, held) = secrets.split(&text[..cut]);
            let (second, rest) = secrets.split(&(held + &text[cut..]));
            assert_eq!(first + &second + &rest, "é sk-[redacted] and sk-other");
        }
        assert_eq!(secrets.scrubbed("cut at sk-key-é1"), "cut at [redacted]");
    }
}
