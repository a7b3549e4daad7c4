//! Following a shell line's statements. Every branch is taken, so the strictest part wins.

use choir_types::Factor;
use tree_sitter::{Node, Parser};

use crate::judge::Judge;
use crate::paths::Access;
use crate::streams::Stream;
use crate::word::Word;

/// A node of the parse, with the text that it is from.
#[derive(Clone, Copy)]
pub struct Syntax<'a> {
    node: Node<'a>,
    source: &'a str,
}

impl<'a> Syntax<'a> {
    pub fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub fn text(self) -> &'a str {
        self.source.get(self.node.byte_range()).unwrap_or_default()
    }

    pub fn span(self) -> std::ops::Range<usize> {
        self.node.byte_range()
    }

    pub fn children(self) -> Vec<Self> {
        self.node.named_children(&mut self.node.walk()).map(|node| Self { node, ..self }).collect()
    }

    pub fn fields(self, name: &str) -> Vec<Self> {
        self.node
            .children_by_field_name(name, &mut self.node.walk())
            .map(|node| Self { node, ..self })
            .collect()
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.fields(name).first().copied()
    }
}

/// What a statement's redirections amount to.
#[derive(Default)]
struct Redirects<'a> {
    input: Option<Stream>,
    outputs: Vec<Syntax<'a>>,
    /// The grammar hangs any arguments that follow a redirection on it.
    arguments: Vec<Word>,
    /// It does the same with the rest of a line that opens a here-document.
    rest: Vec<Syntax<'a>>,
}

impl Judge<'_> {
    pub fn line(&mut self, source: &str, input: &Stream) -> Stream {
        let mut parser = Parser::new();
        let language = parser.set_language(&tree_sitter_bash::LANGUAGE.into());
        let tree = language.ok().and_then(|()| parser.parse(source, None));
        // The grammar ends a word at a continued line, where bash goes on with it.
        let joins_words = source.match_indices("\\\n").any(|(at, _)| {
            let is_solid =
                |side: Option<char>| side.is_some_and(|character| !character.is_whitespace());
            is_solid(source[..at].chars().next_back()) && is_solid(source[at + 2..].chars().next())
        });
        if joins_words || tree.as_ref().is_none_or(|tree| tree.root_node().has_error()) {
            self.note(Factor::Unparsable, source);
        }
        let root = tree.as_ref().map(|tree| Syntax { node: tree.root_node(), source });
        root.map(|root| self.statement(root, input, &[])).unwrap_or_default()
    }

    /// `trailing` are further arguments of its last command.
    pub fn statement(&mut self, syntax: Syntax, input: &Stream, trailing: &[Word]) -> Stream {
        self.deeper(|judge| match syntax.kind() {
            "command" | "redirected_statement" => judge.redirected(syntax, input, trailing),
            "pipeline" => {
                let stages = syntax.children();
                stages.iter().enumerate().fold(input.clone(), |flow, (place, stage)| {
                    let trailing = if place + 1 == stages.len() { trailing } else { &[] };
                    judge.in_subshell(|judge| judge.statement(*stage, &flow, trailing))
                })
            }
            "subshell" => judge.in_subshell(|judge| judge.sequence(syntax, input, trailing)),
            "variable_assignment" => {
                let value =
                    syntax.field("value").map(|value| judge.word(value)).unwrap_or_default();
                judge.assign(syntax.field("name").map_or("", Syntax::text), value);
                Stream::empty()
            }
            "for_statement" => judge.for_loop(syntax, input),
            "function_definition" => judge.function(syntax),
            "file_redirect" => {
                judge.redirect_to(syntax, &Stream::default());
                Stream::default()
            }
            "command_substitution" | "process_substitution" | "word" | "regex" => {
                Stream::of(&judge.word(syntax))
            }
            "comment" => Stream::empty(),
            _ => judge.sequence(syntax, input, trailing),
        })
    }

    pub fn sequence(&mut self, syntax: Syntax, input: &Stream, trailing: &[Word]) -> Stream {
        // A chain of `&&` is nested to the left, as deep as it is long.
        let (mut left, mut output) = (syntax.children(), Stream::empty());
        left.reverse();
        while let Some(next) = left.pop() {
            if next.kind() == "list" {
                left.extend(next.children().into_iter().rev());
            } else {
                output = output.then(self.statement(
                    next,
                    input,
                    if left.is_empty() { trailing } else { &[] },
                ));
            }
        }
        output
    }

    fn redirected(&mut self, syntax: Syntax, input: &Stream, trailing: &[Word]) -> Stream {
        let mut redirects = Redirects::default();
        self.gather(syntax, &mut redirects);
        redirects.arguments.extend_from_slice(trailing);
        let input = redirects.input.as_ref().unwrap_or(input);
        let mut output = match syntax.field("body") {
            Some(body) => self.statement(body, input, &redirects.arguments),
            None => self.simple(syntax, input, &redirects.arguments),
        };
        for redirect in redirects.outputs {
            self.redirect_to(redirect, &output);
        }
        for rest in redirects.rest {
            output = self.statement(rest, &output, &[]);
        }
        output
    }

    fn simple(&mut self, syntax: Syntax, input: &Stream, trailing: &[Word]) -> Stream {
        for before in syntax.children() {
            if matches!(before.kind(), "variable_assignment" | "subshell") {
                self.in_subshell(|judge| judge.statement(before, input, &[]));
            }
        }
        let parts = [syntax.fields("name"), syntax.fields("argument")].concat();
        let words = [&self.words(&parts), trailing].concat();
        self.command(&words, input)
    }

    fn gather<'s>(&mut self, syntax: Syntax<'s>, redirects: &mut Redirects<'s>) {
        for redirect in syntax.children() {
            match redirect.kind() {
                "herestring_redirect" => {
                    redirects.input =
                        redirect.children().last().map(|text| Stream::of(&self.word(*text)));
                }
                "heredoc_redirect" => {
                    redirects.input = Some(Stream::of(&self.here_document(redirect)));
                    redirects.arguments.extend(self.words(&redirect.fields("argument")));
                    redirects.rest.extend(
                        redirect.children().iter().filter(|rest| rest.kind() == "pipeline"),
                    );
                    redirects.rest.extend(redirect.field("right"));
                    self.deeper(|judge| judge.gather(redirect, redirects));
                }
                "file_redirect" => {
                    let words = self.words(&redirect.fields("destination"));
                    redirects.arguments.extend(words.iter().skip(1).cloned());
                    match words.first() {
                        Some(file) if !operator_of(redirect).contains('>') => {
                            self.touch(file, Access::Read);
                            redirects.input = Some(self.content_of(file));
                        }
                        _ => redirects.outputs.push(redirect),
                    }
                }
                _ => {}
            }
        }
    }

    fn redirect_to(&mut self, redirect: Syntax, output: &Stream) {
        let Some(file) = self.words(&redirect.fields("destination")).into_iter().next() else {
            return;
        };
        match operator_of(redirect) {
            ">&" if file.pattern.parse::<u8>().is_ok() => {}
            "<" | "<&" => self.touch(&file, Access::Read),
            ">>" | "&>>" => {
                self.touch(&file, Access::Change);
                self.fill(&file, self.content_of(&file).then(output.clone()));
            }
            _ => {
                self.touch(&file, Access::Replace);
                self.fill(&file, output.clone());
            }
        }
    }

    fn for_loop(&mut self, syntax: Syntax, input: &Stream) -> Stream {
        let name = syntax.field("variable").map_or("", Syntax::text);
        let mut values = self.words(&syntax.fields("value"));
        // Scripts nest loops freely, and one pass finds what is looked for in them.
        if values.is_empty() || !self.inside.is_empty() {
            values = vec![Word::unknown(Word::joined(&values).origin)];
        }
        let mut output = Stream::default();
        for value in values {
            self.scope.variables.insert(name.into(), value);
            output = syntax
                .field("body")
                .map(|body| self.statement(body, input, &[]))
                .unwrap_or_default();
        }
        Stream::unknown(output.origin)
    }

    fn function(&mut self, syntax: Syntax) -> Stream {
        let name = syntax.field("name").map_or("", Syntax::text);
        let body: String =
            syntax.field("body").map_or("", Syntax::text).split_whitespace().collect();
        if body.contains(&format!("{name}|{name}&")) || body.contains(&format!("{name}&{name}")) {
            self.note(Factor::ForkBomb, syntax.text());
        }
        self.in_subshell(|judge| {
            judge.scope.arguments = None;
            judge.sequence(syntax, &Stream::default(), &[])
        });
        Stream::empty()
    }
}

fn operator_of(redirect: Syntax<'_>) -> &str {
    let text = redirect.text().trim_start_matches(|character: char| character.is_ascii_digit());
    &text[..text.find(|character| !"<>&|".contains(character)).unwrap_or(text.len())]
}
