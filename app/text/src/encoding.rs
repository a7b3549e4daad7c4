//! From a file's bytes to text and back, so that what was not edited never changes.
//!
//! Any other 8-bit encoding reads as Windows-1252, which keeps its bytes. The tables to tell them
//! apart would be a large part of Writer's download.

use serde::{Deserialize, Serialize};

const BOM: char = '\u{feff}';
/// Windows-1252 from 0x80. With its five gaps filled as browsers do, every byte is a character.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
    Latin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Lf,
    CrLf,
    Cr,
    /// Its carriage returns stay in the text, as characters.
    Mixed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Form {
    pub encoding: Encoding,
    pub has_bom: bool,
    pub ending: Ending,
}

/// `None` if it is not text.
pub fn decode(bytes: &[u8]) -> Option<(String, Form)> {
    let zeros_at =
        |parity: usize| bytes.iter().skip(parity).step_by(2).filter(|byte| **byte == 0).count();
    let is_wide =
        |high: usize| zeros_at(high) * 4 > bytes.len() && zeros_at(1 - high) * 8 < zeros_at(high);
    let wide = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>())
            .ok()
            .filter(|_| rest.is_empty())
    };
    let latin = |byte: &u8| {
        byte.checked_sub(0x80)
            .and_then(|place| WINDOWS_1252.chars().nth(place.into()))
            .unwrap_or(char::from(*byte))
    };
    let (text, encoding) = match str::from_utf8(bytes) {
        _ if bytes.starts_with(b"\xff\xfe") || is_wide(1) => {
            (wide(u16::from_le_bytes)?, Encoding::Utf16Le)
        }
        _ if bytes.starts_with(b"\xfe\xff") || is_wide(0) => {
            (wide(u16::from_be_bytes)?, Encoding::Utf16Be)
        }
        Ok(text) => (text.into(), Encoding::Utf8),
        Err(_) => (bytes.iter().map(latin).collect(), Encoding::Latin),
    };
    let controls = text
        .chars()
        .filter(|character| matches!(character, '\x01'..='\x06' | '\x0e'..='\x19'))
        .count();
    if text.contains('\0') || (encoding != Encoding::Utf8 && controls * 50 > text.len()) {
        return None;
    }
    let (has_bom, body) = (text.starts_with(BOM), text.strip_prefix(BOM).unwrap_or(&text));
    let (text, ending) = match ["\r\n", "\r", "\n"].map(|ending| body.matches(ending).count()) {
        [_, 0, _] => (body.into(), Ending::Lf),
        [pairs, returns, feeds] if pairs == returns && pairs == feeds => {
            (body.replace("\r\n", "\n"), Ending::CrLf)
        }
        [.., 0] => (body.replace('\r', "\n"), Ending::Cr),
        _ => (body.into(), Ending::Mixed),
    };
    Some((text, Form { encoding, has_bom, ending }))
}

impl Form {
    /// The error is a character that the encoding lacks.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        let body = match self.ending {
            Ending::CrLf => text.replace('\n', "\r\n"),
            Ending::Cr => text.replace('\n', "\r"),
            Ending::Lf | Ending::Mixed => text.into(),
        };
        let text = if self.has_bom { format!("{BOM}{body}") } else { body };
        let latin = |character: char| match u8::try_from(character) {
            Ok(byte @ (..0x80 | 0xa0..)) => Ok(byte),
            _ => WINDOWS_1252
                .chars()
                .position(|known| known == character)
                .map(|place| 0x80 + place as u8)
                .ok_or(character),
        };
        match self.encoding {
            Encoding::Utf8 => Ok(text.into_bytes()),
            Encoding::Utf16Le => Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Encoding::Utf16Be => Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            Encoding::Latin => text.chars().map(latin).collect(),
        }
    }

    /// Empty for plain UTF-8 with line feeds.
    pub fn describe(self) -> String {
        let encoding = match (self.encoding, self.has_bom) {
            (Encoding::Utf8, false) => None,
            (Encoding::Utf8, true) => Some("UTF-8 with BOM"),
            (Encoding::Latin, _) => Some("Latin-1"),
            _ => Some("UTF-16"),
        };
        let ending =
            [(Ending::CrLf, "CRLF"), (Ending::Cr, "CR"), (Ending::Mixed, "Mixed line endings")]
                .into_iter()
                .find(|(ending, _)| *ending == self.ending);
        encoding.into_iter().chain(ending.map(|(_, name)| name)).collect::<Vec<_>>().join(" · ")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn each_form_reads_as_the_same_text() {
        let files: [&[u8]; 6] = [
            b"\xc3\xa9\nb",
            b"\xef\xbb\xbf\xc3\xa9\r\nb",
            b"\xe9\rb",
            b"\xff\xfe\xe9\0\r\0\n\0b\0",
            b"\xfe\xff\0\xe9\0\n\0b",
            b"\xe9\0\n\0b\0",
        ];
        for file in files {
            assert_eq!(decode(file).unwrap().0, "é\nb", "{file:?}");
        }
        assert_eq!(
            (decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), decode(b"\xff\xfe\x00\xd8a\0")),
            (None, None)
        );
        assert_eq!(decode(b"\xe9").unwrap().1.encode("€ 你"), Err('你'));
    }

    proptest! {
        #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whatever_opens_is_saved_byte_for_byte(
            pieces in prop::collection::vec(prop_oneof![
                prop::sample::select(vec![&b"\r"[..], b"\n", b"\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"a\0", b"\r\0", b"\n\0", b"\xc3\xa9"]).prop_map(<[u8]>::to_vec),
                any::<u8>().prop_map(|byte| vec![byte]),
            ], 0..8)
        ) {
            let bytes = pieces.concat();
            if let Some((text, form)) = decode(&bytes) {
                prop_assert_eq!(form.encode(&text), Ok(bytes));
            }
        }
    }
}
