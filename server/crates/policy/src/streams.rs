//! What flows through pipes and redirections: where it came from, and its text if that is known.

use choir_types::{Factor, WsPath};

use crate::arguments::Arguments;
use crate::judge::Judge;
use crate::word::Word;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Plain,
    Decoded,
    Downloaded,
}

impl Origin {
    /// What running such text amounts to.
    pub fn factor(self) -> Option<Factor> {
        match self {
            Self::Plain => None,
            Self::Decoded => Some(Factor::DecodedPayload),
            Self::Downloaded => Some(Factor::DownloadAndRun),
        }
    }
}

#[derive(Clone, Default)]
pub struct Stream {
    pub origin: Origin,
    pub text: Option<String>,
    /// Set if it is a file's content.
    pub file: Option<Word>,
}

impl Stream {
    pub fn empty() -> Self {
        Self::of(&Word::default())
    }

    pub fn unknown(origin: Origin) -> Self {
        Self { origin, ..Self::default() }
    }

    pub fn of(word: &Word) -> Self {
        Self { origin: word.origin, text: Some(word.text()), file: None }
    }

    pub fn of_file(file: &Word) -> Self {
        Self { file: Some(file.clone()), ..Self::default() }
    }

    pub fn then(self, next: Self) -> Self {
        if self.text.as_deref() == Some("") && self.origin == Origin::Plain {
            return next;
        }
        let text = self.text.zip(next.text).map(|(mut both, second)| {
            crate::word::append(&mut both, &format!("\n{second}"));
            both
        });
        Self { origin: self.origin.max(next.origin), text, file: None }
    }

    pub fn bytes(&self) -> usize {
        self.text.as_ref().map_or(0, String::len) + self.file.as_ref().map_or(0, Word::bytes)
    }

    pub fn word(&self) -> Word {
        match &self.text {
            Some(text) => {
                Word { origin: self.origin, ..Word::literal(text.trim_end_matches('\n')) }
            }
            None => Word::unknown(self.origin),
        }
    }
}

impl Judge<'_> {
    /// What a program prints.
    pub fn output(&mut self, program: &str, arguments: &Arguments, input: &Stream) -> Stream {
        self.spend(input.bytes());
        let operands = arguments.operands("");
        match (program, &operands[..]) {
            ("curl" | "wget" | "nc" | "ncat" | "socat" | "http" | "aria2c", _) => {
                self.note_downloads(program, arguments);
                Stream::unknown(Origin::Downloaded)
            }
            ("base64" | "base32" | "basenc" | "openssl", _) if arguments.has("dD", &["decode"]) => {
                Stream::unknown(Origin::Decoded)
            }
            ("xxd", _) if arguments.has("r", &[]) => Stream::unknown(Origin::Decoded),
            ("uudecode" | "gunzip" | "zcat" | "rev", _) => {
                Stream::unknown(input.origin.max(Origin::Decoded))
            }
            ("echo" | "printf", _) => printed(program, arguments.0),
            ("cat" | "tee", []) | ("tee", _) => input.clone(),
            ("cat", [file]) => self.content_of(file),
            ("cd" | "true" | "mkdir" | "set", _) => Stream::empty(),
            ("pwd", _) => Stream::of(&self.scope.folder),
            ("which" | "realpath", [path]) => Stream::of(path),
            ("mktemp", []) => Stream::of(&Word::literal("/tmp/tmp.new")),
            ("git", _) if arguments.has("", &["show-toplevel"]) => {
                Stream::of(&Word::literal(WsPath::MOUNT))
            }
            _ => {
                let origins =
                    operands.iter().map(|word| word.origin.max(self.content_of(word).origin));
                Stream::unknown(origins.fold(input.origin, Origin::max))
            }
        }
    }

    pub fn content_of(&self, file: &Word) -> Stream {
        let written = self.written.get(&self.absolute(file).pattern);
        written
            .filter(|content| self.spend(content.bytes()))
            .cloned()
            .unwrap_or_else(|| Stream::of_file(file))
    }

    pub fn fill(&mut self, file: &Word, content: Stream) {
        let path = self.absolute(file);
        if self.spend(path.bytes() + content.bytes()) {
            self.written.insert(path.pattern, content);
        }
    }

    fn note_downloads(&mut self, program: &str, arguments: &Arguments) {
        let named = match program {
            "curl" => arguments.values('o', &["output"]),
            _ => arguments.values('O', &["output-document"]),
        };
        let keeps_name =
            named.is_empty() && (program == "wget" || arguments.has("O", &["remote-name"]));
        let urls = arguments.0.iter().filter(|word| keeps_name && word.pattern.contains("://"));
        for file in urls.map(Word::last_part).chain(named) {
            if !matches!(file.pattern.as_str(), "" | "-") {
                self.touch(&file, crate::paths::Access::Replace);
                self.fill(&file, Stream::unknown(Origin::Downloaded));
            }
        }
    }
}

fn printed(program: &str, words: &[Word]) -> Stream {
    let is_option =
        |word: &&Word| ["-n", "-e", "-ne", "-en", "--"].contains(&word.pattern.as_str());
    let words: Vec<Word> = words.iter().skip_while(is_option).cloned().collect();
    let all = Word::joined(&words);
    let text = match (program, &words[..]) {
        ("printf", [format, rest @ ..]) if ["%s", "%s\\n"].contains(&format.text().as_str()) => {
            rest.iter().map(Word::text).collect::<Vec<_>>().join("\n")
        }
        ("printf", [_, _, ..]) => return Stream::unknown(all.origin),
        _ => all.text(),
    };
    if ["\\x", "\\0", "\\1"].iter().any(|escape| text.contains(escape)) {
        return Stream::unknown(all.origin.max(Origin::Decoded));
    }
    Stream { origin: all.origin, text: Some(text.replace("\\n", "\n")), file: None }
}
