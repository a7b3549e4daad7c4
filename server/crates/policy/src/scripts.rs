//! The built-in scanner. A shell script is followed as a line is. Other languages are searched
//! for code that is fetched or decoded and then run, and for the shell lines that they start.

use std::sync::LazyLock;

use choir_types::Factor;
use choir_types::inspect::{Content, Need, PathQuery};
use regex::Regex;

use crate::arguments::Arguments;
use crate::judge::Judge;
use crate::paths::Access;
use crate::streams::Stream;
use crate::word::Word;

/// How far scripts that start scripts are followed.
const MAX_NESTING: usize = 4;
const RUNS_TEXT: &str = r"(?:^|[^.\w])(?:exec|eval|Function|system|execSync)\s*\(?[^\n;]{0,80}?";

static SIGNS: LazyLock<[(Factor, Regex); 2]> = LazyLock::new(|| {
    let decodes = r#"(?:b(?:16|32|64|85)decode|decode_?base64|base64_decode|decode64|fromhex|atob\(|decompress\(|marshal\.loads|['"](?:base64|hex)['"]\))"#;
    let fetches = r"(?:urlopen\(|requests\.get\(|httpx\.get\(|\bfetch\(|Net::HTTP\.get|URI\.open)";
    [(Factor::DecodedPayload, decodes), (Factor::DownloadAndRun, fetches)]
        .map(|(factor, source)| (factor, pattern(&format!("{RUNS_TEXT}{source}"))))
});
static SHELL_CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b(?:system|popen|Popen|execSync|shell_exec|subprocess\.\w+)\s*\(\s*(?:"([^"\n]*)"|'([^'\n]*)')"#,
    )
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Shell,
    /// Holds the options that give code inline.
    Other(&'static str),
}

impl Language {
    pub fn of(program: &str) -> Option<Self> {
        match program
            .trim_end_matches(|character: char| character.is_ascii_digit() || character == '.')
        {
            "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" => Some(Self::Shell),
            "python" | "pypy" => Some(Self::Other("c")),
            "node" | "nodejs" => Some(Self::Other("ep")),
            "perl" | "ruby" | "lua" => Some(Self::Other("eE")),
            "php" => Some(Self::Other("r")),
            _ => None,
        }
    }

    /// With no `#!` line, a shell runs it.
    fn of_script(text: &str) -> Self {
        let Some(first) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
            return Self::Shell;
        };
        first.split([' ', '/']).find_map(Self::of).unwrap_or(Self::Other(""))
    }
}

impl Judge<'_> {
    pub fn interpreter(
        &mut self,
        language: Language,
        arguments: &Arguments,
        input: &Stream,
    ) -> Stream {
        let operands = arguments.after_options(match language {
            Language::Shell => "-o -O -eo -euo -euxo --rcfile",
            Language::Other(_) => "-W -X -I --require --import --loader",
        });
        let options = Arguments(&arguments.0[..arguments.0.len() - operands.len()]);
        let (first, rest) = (operands.first(), operands.get(1..).unwrap_or_default());
        match (language, first) {
            (Language::Shell, Some(line)) if options.has("c", &[]) => {
                return self.in_subshell(|judge| {
                    judge.set_arguments(rest.get(1..).unwrap_or_default());
                    judge.inline_shell(line, input)
                });
            }
            (Language::Shell, _) if options.has("n", &[]) => {}
            (Language::Other(inline), Some(code)) if options.has(inline, &["eval", "print"]) => {
                self.run_stream(&Stream::of(code), language, &[]);
            }
            (Language::Other("c"), Some(module)) if options.has("m", &[]) => {
                return self.command(&[std::slice::from_ref(module), rest].concat(), input);
            }
            (_, Some(file)) if !options.has("s", &[]) => {
                self.run_stream(&self.stream_named(file, input), language, rest)
            }
            _ if options.has("V", &["version", "help", "test"]) => {}
            _ => self.run_stream(input, language, operands),
        }
        Stream::unknown(input.origin)
    }

    pub fn inline_shell(&mut self, line: &Word, input: &Stream) -> Stream {
        if let Some(factor) = line.origin.factor() {
            self.note(factor, &line.shown());
        }
        self.line(&line.text(), input)
    }

    pub fn stream_named(&self, file: &Word, input: &Stream) -> Stream {
        match file.pattern.as_str() {
            "-" | "/dev/stdin" => input.clone(),
            _ => self.content_of(file),
        }
    }

    pub fn run_stream(&mut self, code: &Stream, language: Language, arguments: &[Word]) {
        match (code.origin.factor(), &code.text, &code.file) {
            (Some(factor), ..) => self.note(factor, ""),
            (_, Some(text), _) if text.is_empty() => {}
            (_, Some(text), _) => {
                let name = format!("inline code {}", self.assessment.scripts.len() + 1);
                // It is a part of the line, so it gets none of the leeway that a script gets.
                if language == Language::Shell {
                    self.assessment.scripts.insert(name, text.clone());
                    self.in_subshell(|judge| judge.line(text, &Stream::default()));
                } else {
                    self.scan(&name, text, language, arguments);
                }
            }
            (_, _, Some(file)) if file.is_known() => {
                drop(self.script_file(file, Some(language), arguments))
            }
            _ => self.note(Factor::HiddenCommand, "the code that an interpreter is given"),
        }
    }

    /// Scans a program that is named by its path, and says what it really is.
    pub fn program_file(&mut self, file: &Word, arguments: &[Word]) -> String {
        let (content, named) = (self.content_of(file), file.last_part().text());
        match &content.file {
            Some(file) => self.script_file(file, None, arguments).unwrap_or(named),
            None => {
                let language = content.text.as_deref().map_or(Language::Shell, Language::of_script);
                self.run_stream(&content, language, arguments);
                named
            }
        }
    }

    /// Returns the real name of a program that has been renamed by a link.
    fn script_file(
        &mut self,
        file: &Word,
        language: Option<Language>,
        arguments: &[Word],
    ) -> Option<String> {
        self.touch(file, Access::Read);
        let path = Some(self.absolute(file)).filter(Word::is_known)?;
        let fact = self.fact(PathQuery { pattern: path.pattern, need: Need::Content })?;
        let real = fact.real.first()?;
        match (&fact.content, language) {
            (Content::Text(text), _) => {
                self.scan(real, text, language.unwrap_or(Language::of_script(text)), arguments)
            }
            (Content::Program, None) if !real.ends_with("/busybox") => {
                return real.rsplit('/').next().map(Into::into);
            }
            (Content::Unreadable, _) => self.note(Factor::Unscanned, real),
            _ => {}
        }
        None
    }

    fn scan(&mut self, name: &str, text: &str, language: Language, arguments: &[Word]) {
        if self.assessment.scripts.contains_key(name) {
            return;
        } else if self.inside.len() == MAX_NESTING {
            return self.note(Factor::Unscanned, name);
        }
        self.assessment.scripts.insert(name.into(), text.into());
        self.inside.push(name.trim_start_matches("/workspace/").into());
        self.in_subshell(|judge| {
            judge.set_arguments(arguments);
            if language == Language::Shell {
                judge.line(text, &Stream::empty());
                return;
            }
            for (factor, sign) in &*SIGNS {
                sign.find(text).inspect(|found| judge.note(*factor, found.as_str()));
            }
            for call in SHELL_CALL.captures_iter(text) {
                let line = call.get(1).or(call.get(2)).map_or("", |line| line.as_str());
                judge.line(line, &Stream::empty());
            }
        });
        self.inside.pop();
    }
}
