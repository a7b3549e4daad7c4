//! Quotes, variables and substitutions.

use choir_types::Factor;
use choir_types::inspect::HOME;

use crate::judge::Judge;
use crate::shell::Syntax;
use crate::streams::{Origin, Stream};
use crate::word::Word;

impl Judge<'_> {
    pub fn words(&mut self, parts: &[Syntax]) -> Vec<Word> {
        let mut words = Vec::new();
        for part in parts {
            let more = match (part.text(), &self.scope.arguments) {
                ("\"$@\"", Some(arguments)) => arguments.clone(),
                _ => self.expanded(*part, false).fields(),
            };
            // Each may be joined to the folder.
            let folder = self.scope.folder.bytes();
            if !self.spend(more.iter().map(|word| word.bytes() + folder).sum()) {
                break;
            }
            words.extend(more);
        }
        words
    }

    /// One word, not split.
    pub fn word(&mut self, syntax: Syntax) -> Word {
        self.expanded(syntax, true)
    }

    pub fn here_document(&mut self, redirect: Syntax) -> Word {
        let part = |kind| redirect.children().into_iter().find(|child| child.kind() == kind);
        let Some(body) = part("heredoc_body") else { return Word::default() };
        if part("heredoc_start").is_some_and(|start| start.text().contains(['\'', '"', '\\'])) {
            return Word::literal(body.text());
        }
        self.interpolated(body, 0)
    }

    fn expanded(&mut self, syntax: Syntax, quoted: bool) -> Word {
        let text = syntax.text();
        let value = |word: Word| if quoted { word } else { word.unquoted() };
        self.deeper(|judge| match syntax.kind() {
            "raw_string" => Word::literal(text.trim_matches('\'')),
            "ansi_c_string"
                if text.contains("\\x") || text.contains("\\0") || text.contains("\\1") =>
            {
                Word::unknown(Origin::Decoded)
            }
            "ansi_c_string" => Word::literal(&text[1..].trim_matches('\'').replace("\\n", "\n")),
            "string" => judge.interpolated(syntax, 1),
            "simple_expansion" | "expansion" => {
                let word = judge.parameter(syntax);
                judge.spend(word.bytes());
                value(word)
            }
            "command_substitution" => value(judge.substituted(syntax).word()),
            "process_substitution" => {
                let (pipe, content) = (Word::literal("/dev/fd/63"), judge.substituted(syntax));
                judge.fill(&pipe, content);
                pipe
            }
            "arithmetic_expansion" | "brace_expression" => {
                judge.substituted(syntax);
                Word::literal("1")
            }
            "concatenation" | "command_name" | "translated_string" => {
                let mut whole = Word::default();
                for part in syntax.children() {
                    whole.push(&judge.expanded(part, quoted));
                }
                whole
            }
            _ if syntax.children().is_empty() => {
                judge.note_unparsed_commands(text);
                match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'))
                {
                    Some(rest) => Word::bare(&format!("{HOME}{rest}")),
                    None if text.starts_with('~') => Word::bare(&text.replacen('~', "/home/", 1)),
                    None => Word::bare(text),
                }
            }
            _ => Word::unknown(judge.substituted(syntax).origin),
        })
    }

    fn substituted(&mut self, syntax: Syntax) -> Stream {
        // The grammar does not look inside nested backquotes.
        if syntax.text().starts_with('`') && syntax.text().contains("\\`") {
            self.note(Factor::Unparsable, syntax.text());
        }
        self.in_subshell(|judge| judge.sequence(syntax, &Stream::default(), &[]))
    }

    fn parameter(&mut self, syntax: Syntax) -> Word {
        let parts = syntax.children();
        let known = parts.first().and_then(|name| self.variable(name.text()));
        let rest: Vec<Word> = parts.iter().skip(1).map(|part| self.word(*part)).collect();
        if let Some(subscript) = parts.first().filter(|name| name.kind() == "subscript") {
            self.substituted(*subscript);
        }
        match (syntax.field("operator").map(Syntax::text), known, &rest[..]) {
            (None | Some(":-" | "-" | ":=" | ":?"), Some(known), _) => known,
            (Some(":-" | "-" | ":="), None, [default]) => default.clone(),
            // `${file%.c}` is still in the folder that `$file` was in.
            (Some("%" | "%%"), Some(known), _) if known.is_glob() => known,
            (_, known, _) => Word::unknown(known.unwrap_or_default().origin),
        }
    }

    /// Text with expansions in it, less `edge` bytes of quote at each end.
    fn interpolated(&mut self, syntax: Syntax, edge: usize) -> Word {
        let (text, base) = (syntax.text(), syntax.span().start);
        let (mut whole, mut at) = (Word::default(), edge);
        for part in syntax.children().into_iter().filter(|part| !part.kind().ends_with("_content"))
        {
            // The grammar counts the spaces before an expansion as a part of it.
            let start = part.span().end - base - part.text().trim_start().len();
            whole.push(&self.between_expansions(text.get(at..start).unwrap_or_default()));
            whole.push(&self.word(part));
            at = part.span().end - base;
        }
        whole.push(
            &self.between_expansions(
                text.get(at..text.len().saturating_sub(edge)).unwrap_or_default(),
            ),
        );
        whole
    }

    fn between_expansions(&mut self, text: &str) -> Word {
        self.note_unparsed_commands(text);
        let (mut plain, mut characters) = (String::new(), text.chars().peekable());
        while let Some(character) = characters.next() {
            let escaped =
                (character == '\\').then(|| characters.next_if(|next| "$`\"\\".contains(*next)));
            plain.push(escaped.flatten().unwrap_or(character));
        }
        Word::literal(&plain)
    }

    /// The grammar takes some substitutions for plain text, as in a here-document. bash runs them.
    fn note_unparsed_commands(&mut self, text: &str) {
        let unescaped = text.replace("\\\\", "").replace("\\`", "").replace("\\$", "");
        if unescaped.contains('`') || unescaped.contains("$(") {
            self.note(Factor::Unparsable, text);
        }
    }
}
