//! Which of their arguments the common programs write or delete.

use crate::arguments::Arguments;
use crate::judge::Judge;
use crate::paths::Access;
use crate::streams::Stream;
use crate::word::Word;

impl Judge<'_> {
    pub fn file_effects(&mut self, program: &str, arguments: &Arguments, input: &Stream) {
        let (access, valued) = match program {
            "rm" | "rmdir" | "unlink" => (Access::Delete, ""),
            "shred" | "truncate" => (Access::Replace, "-n -s"),
            "tee" if arguments.has("a", &["append"]) => (Access::Change, ""),
            "tee" => (Access::Replace, ""),
            "chmod" | "chown" | "chgrp" if arguments.has("R", &["recursive"]) => {
                (Access::ChangeAll, "")
            }
            "chmod" | "chown" | "chgrp" | "touch" | "mkdir" => (Access::Change, "-m -d -r"),
            "sed" if arguments.has("i", &["in-place"]) => {
                let skipped = usize::from(!arguments.has("ef", &["expression", "file"]));
                for file in arguments.operands("-e -f").into_iter().skip(skipped) {
                    self.touch(file, Access::Change);
                }
                return;
            }
            "cp" | "mv" | "install" | "ln" | "rsync" => return self.copy(program, arguments),
            "dd" => {
                for file in arguments.0.iter().filter_map(|word| word.after("of=")) {
                    self.touch(&file, Access::Replace);
                }
                return;
            }
            "find" => return self.find(arguments.0),
            _ => return,
        };
        for file in arguments.operands(valued) {
            self.touch(file, access);
            if program == "tee" {
                self.fill(file, input.clone());
            }
        }
    }

    fn copy(&mut self, program: &str, arguments: &Arguments) {
        let mut sources = arguments.operands("-t -m -o -g --exclude");
        let named =
            arguments.values('t', &["target-directory"]).pop().filter(|_| program != "rsync");
        if named.is_none() && sources.len() < 2 {
            return;
        }
        let Some(target) = named.or_else(|| sources.pop().cloned()) else { return };
        let prunes = program == "rsync" && arguments.has("", &["delete"]);
        self.touch(&target, if prunes { Access::Delete } else { Access::Replace });
        for source in sources {
            // The target may be a folder.
            let mut inside = target.clone();
            inside.push(&Word::bare(&format!("/{}", source.last_part().pattern)));
            self.touch(&inside, if source.is_glob() { Access::Change } else { Access::Replace });
            self.fill(&target, self.content_of(source));
            if program == "mv" {
                self.touch(source, Access::ChangeAll);
            }
        }
    }

    /// Any file beneath its starting points may match.
    fn find(&mut self, words: &[Word]) {
        let is_expression = |word: &Word| word.text().starts_with(['-', '(', '!']);
        let words = &words[words
            .iter()
            .take_while(|word| ["-L", "-H", "-P"].contains(&&*word.pattern))
            .count()..];
        let (roots, mut rest) =
            words.split_at(words.iter().position(is_expression).unwrap_or(words.len()));
        let roots = if roots.is_empty() { &[Word::literal(".")] } else { roots };
        while let Some((word, after)) = rest.split_first() {
            rest = after;
            match word.pattern.as_str() {
                "-delete" => roots.iter().for_each(|root| self.touch(root, Access::Delete)),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let end = rest.iter().position(|word| [";", "+"].contains(&&*word.text()));
                    let (command, after) = rest.split_at(end.unwrap_or(rest.len()));
                    let filled = |word: &Word| {
                        if word.text() == "{}" { roots.to_vec() } else { vec![word.clone()] }
                    };
                    self.command(
                        &command.iter().flat_map(filled).collect::<Vec<_>>(),
                        &Stream::empty(),
                    );
                    rest = after;
                }
                _ => {}
            }
        }
    }
}
