//! The state of one assessment: it follows a line as a shell would, and runs nothing.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

use choir_types::inspect::{HOME, PathFact, PathQuery};
use choir_types::{Factor, WsPath};

use crate::streams::Stream;
use crate::word::Word;
use crate::{Assessment, Facts};

const MAX_DEPTH: usize = 64;
const MAX_STEPS: usize = 200_000;
const MAX_PATHS: usize = 4000;
const MAX_BYTES: usize = 64 * 1024 * 1024;

pub struct Judge<'a> {
    facts: &'a Facts,
    asked: BTreeSet<PathQuery>,
    pub assessment: Assessment,
    pub scope: Scope,
    /// What the line itself puts in each file, which the file system does not show yet.
    pub written: HashMap<String, Stream>,
    /// The scripts being read, outermost first.
    pub inside: Vec<String>,
    depth: usize,
    steps: usize,
    bytes: Cell<usize>,
}

/// What a subshell gets a copy of.
#[derive(Clone)]
pub struct Scope {
    pub folder: Word,
    pub variables: HashMap<String, Word>,
    pub arguments: Option<Vec<Word>>,
}

impl<'a> Judge<'a> {
    pub fn new(facts: &'a Facts) -> Self {
        let variables = [("HOME".into(), Word::literal(HOME))].into();
        Self {
            facts,
            asked: BTreeSet::new(),
            assessment: Assessment::default(),
            scope: Scope { folder: Word::literal(WsPath::MOUNT), variables, arguments: None },
            written: HashMap::new(),
            inside: Vec::new(),
            depth: 0,
            steps: 0,
            bytes: Cell::new(0),
        }
    }

    pub fn finish(mut self) -> Assessment {
        if self.is_spent() || self.asked.len() >= MAX_PATHS {
            self.assessment.findings.add(Factor::Unparsable, "it is too long to follow");
        }
        let wanted = self.asked.into_iter().filter(|query| !self.facts.contains_key(query));
        Assessment { wanted: wanted.collect(), ..self.assessment }
    }

    pub fn note(&mut self, factor: Factor, found_in: &str) {
        // Nearly every real script computes commands and paths, and tidies up after itself.
        let usual_in_scripts = matches!(
            factor,
            Factor::Unparsable
                | Factor::HiddenCommand
                | Factor::UnknownTarget
                | Factor::Unprotected
                | Factor::OutsideWorkspace
                | Factor::Privilege
        );
        match self.inside.last() {
            Some(_) if usual_in_scripts => {}
            Some(script) => {
                self.assessment.findings.add(factor, &format!("{found_in}, in {script}"))
            }
            None => self.assessment.findings.add(factor, found_in),
        }
    }

    /// `None` until the caller has found it out.
    pub fn fact(&mut self, query: PathQuery) -> Option<&'a PathFact> {
        let fact = self.facts.get(&query);
        if self.spend(query.pattern.len()) && self.asked.len() < MAX_PATHS {
            self.asked.insert(query);
        }
        fact
    }

    /// Counts text that is copied, since a short line can make a great deal. False once it is too much.
    pub fn spend(&self, bytes: usize) -> bool {
        self.bytes.set(self.bytes.get().saturating_add(bytes));
        !self.is_spent()
    }

    fn is_spent(&self) -> bool {
        self.steps > MAX_STEPS || self.bytes.get() > MAX_BYTES
    }

    /// Every recursion goes through here, which bounds both the stack and the time.
    pub fn deeper<T: Default>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        self.steps += 1;
        if self.depth == MAX_DEPTH {
            self.assessment.findings.add(Factor::Unparsable, "it is nested too deeply to follow");
        }
        if self.depth == MAX_DEPTH || self.is_spent() {
            return T::default();
        }
        self.depth += 1;
        let outcome = follow(self);
        self.depth -= 1;
        outcome
    }

    pub fn in_subshell<T: Default>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let Scope { folder, variables, arguments } = &self.scope;
        let words = variables.values().chain(arguments.iter().flatten()).chain([folder]);
        if self.is_spent() || !self.spend(words.map(Word::bytes).sum()) {
            return T::default();
        }
        let outer = self.scope.clone();
        let outcome = follow(self);
        self.scope = outer;
        outcome
    }

    pub fn change_folder(&mut self, to: &Word) {
        self.scope.folder = self.absolute(to);
    }

    pub fn set_arguments(&mut self, arguments: &[Word]) {
        self.scope.arguments = Some(arguments.to_vec());
    }

    /// A second value may be on a branch that is not taken, so then neither is trusted.
    pub fn assign(&mut self, name: &str, value: Word) {
        let value = match self.scope.variables.get(name) {
            Some(old) if *old != value => Word::unknown(old.origin.max(value.origin)),
            _ => value,
        };
        self.scope.variables.insert(name.into(), value);
    }

    pub fn variable(&self, name: &str) -> Option<Word> {
        match (name, name.parse::<usize>()) {
            ("PWD", _) => Some(self.scope.folder.clone()),
            ("$" | "!" | "?" | "#" | "RANDOM", _) => Some(Word::literal("1")),
            ("@" | "*", _) => Some(Word::joined(self.scope.arguments.as_ref()?)),
            (_, Ok(place @ 1..)) => self.scope.arguments.as_ref()?.get(place - 1).cloned(),
            _ => self.scope.variables.get(name).cloned(),
        }
    }
}
