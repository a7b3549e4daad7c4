//! From a file's bytes to text and back, so that what was not edited never changes.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use serde::{Deserialize, Serialize};

const BOM: char = '\u{feff}';

macro_rules! encodings {
    ($($variant:ident $codec:ident $name:literal,)*) => {
        /// Drafts in a browser's storage hold these names.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub enum Encoding {
            #[default]
            $($variant,)*
        }

        impl Encoding {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn codec(self) -> &'static encoding_rs::Encoding {
                match self { $(Self::$variant => encoding_rs::$codec,)* }
            }
        }
    };
}

encodings! {
    Utf8 UTF_8 "UTF-8",
    Utf16Le UTF_16LE "UTF-16 LE",
    Utf16Be UTF_16BE "UTF-16 BE",
    Latin WINDOWS_1252 "Latin-1",
    Big5 BIG5 "Big5",
    EucJp EUC_JP "EUC-JP",
    EucKr EUC_KR "EUC-KR",
    Gb18030 GB18030 "GB18030",
    Gbk GBK "GBK",
    Ibm866 IBM866 "IBM866",
    Iso2022Jp ISO_2022_JP "ISO-2022-JP",
    Iso2 ISO_8859_2 "ISO-8859-2",
    Iso4 ISO_8859_4 "ISO-8859-4",
    Iso5 ISO_8859_5 "ISO-8859-5",
    Iso6 ISO_8859_6 "ISO-8859-6",
    Iso7 ISO_8859_7 "ISO-8859-7",
    Iso8 ISO_8859_8 "ISO-8859-8",
    Iso13 ISO_8859_13 "ISO-8859-13",
    Iso15 ISO_8859_15 "ISO-8859-15",
    Koi8R KOI8_R "KOI8-R",
    Koi8U KOI8_U "KOI8-U",
    Macintosh MACINTOSH "Mac Roman",
    ShiftJis SHIFT_JIS "Shift-JIS",
    Windows874 WINDOWS_874 "Windows-874",
    Windows1250 WINDOWS_1250 "Windows-1250",
    Windows1251 WINDOWS_1251 "Windows-1251",
    Windows1253 WINDOWS_1253 "Windows-1253",
    Windows1254 WINDOWS_1254 "Windows-1254",
    Windows1255 WINDOWS_1255 "Windows-1255",
    Windows1256 WINDOWS_1256 "Windows-1256",
    Windows1257 WINDOWS_1257 "Windows-1257",
    Windows1258 WINDOWS_1258 "Windows-1258",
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

/// In the encoding that `chardetng` takes it for. `None` if it is not text.
pub fn decode(bytes: &[u8]) -> Option<(String, Form)> {
    let codec = match encoding_rs::Encoding::for_bom(bytes) {
        Some((codec, _)) => codec,
        // The detector would say the same, but slowly.
        None if str::from_utf8(bytes).is_ok() || bytes.contains(&0) => encoding_rs::UTF_8,
        None => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            detector.guess(None, Utf8Detection::Allow)
        }
    };
    decode_as(bytes, *Encoding::ALL.iter().find(|known| known.codec() == codec)?)
}

/// `None` if it is not text in that encoding, or if saving it would change other bytes.
pub fn decode_as(bytes: &[u8], encoding: Encoding) -> Option<(String, Form)> {
    let text = encoding.codec().decode_without_bom_handling_and_without_replacement(bytes)?;
    if text.contains('\0') || encoding.encode(&text).ok()? != bytes {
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
        self.encoding.encode(&if self.has_bom { format!("{BOM}{body}") } else { body })
    }

    /// What there is to say beside its encoding.
    pub fn remarks(self) -> String {
        let ending = match self.ending {
            Ending::Lf => None,
            Ending::CrLf => Some("CRLF"),
            Ending::Cr => Some("CR"),
            Ending::Mixed => Some("Mixed line endings"),
        };
        self.has_bom.then_some("BOM").into_iter().chain(ending).collect::<Vec<_>>().join(" · ")
    }
}

impl Encoding {
    fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        let codec = self.codec();
        // The library puts a look-alike or an HTML entity in place of what it lacks.
        let exact = |text: &str| {
            let bytes = codec.encode(text).0.into_owned();
            (codec.decode_without_bom_handling(&bytes).0 == text).then_some(bytes)
        };
        match self {
            // It writes no UTF-16.
            Self::Utf16Le => Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Self::Utf16Be => Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            _ => exact(text).ok_or_else(|| {
                let is_lacking = |one: &char| exact(one.encode_utf8(&mut [0; 4])).is_none();
                text.chars().find(is_lacking).unwrap_or(char::REPLACEMENT_CHARACTER)
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn each_form_reads_as_the_same_text() {
        let files: [&[u8]; 5] = [
            b"caf\xc3\xa9\nb",
            b"\xef\xbb\xbfcaf\xc3\xa9\r\nb",
            b"caf\xe9\rb",
            b"\xff\xfec\0a\0f\0\xe9\0\r\0\n\0b\0",
            b"\xfe\xff\0c\0a\0f\0\xe9\0\n\0b",
        ];
        for file in files {
            assert_eq!(decode(file).unwrap().0, "café\nb", "{file:?}");
        }
        assert_eq!(
            (decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), decode(b"\xff\xfe\x00\xd8a\0")),
            (None, None)
        );
        assert_eq!(decode(b"caf\xe9 au lait").unwrap().1.encode("€ 你"), Err('你'));
    }

    #[test]
    fn an_older_encoding_is_found_or_can_be_chosen() {
        for (encoding, text) in [
            (Encoding::ShiftJis, "今日の満潮は午後三時です。\n"),
            (Encoding::Gbk, "今天的高潮在下午三点。\n"),
            (Encoding::Koi8R, "Сегодня прилив будет в три часа.\n"),
            (Encoding::Windows1250, "Dzisiaj przypływ będzie o trzeciej po południu.\n"),
        ] {
            assert_eq!(decode(&encoding.encode(text).unwrap()).unwrap().0, text);
        }
        assert_eq!(decode(b"a\0b\0"), None);
        assert_eq!(decode_as(b"a\0b\0", Encoding::Utf16Le).unwrap().0, "ab");
        // Shift-JIS would have it saved as a backslash.
        assert_eq!(Encoding::ShiftJis.encode("5¥"), Err('¥'));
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
