//! Finding the command that really runs, behind full paths, links and wrappers.

use choir_types::Factor;

use crate::arguments::Arguments;
use crate::judge::Judge;
use crate::paths::Access;
use crate::scripts::Language;
use crate::streams::{Origin, Stream};
use crate::word::Word;

/// Programs that run their arguments: the options that take a value, and the operands that come
/// before the command.
const WRAPPERS: [(&str, &str, usize); 22] = [
    ("builtin", "", 0),
    ("busybox", "", 0),
    ("chroot", "", 1),
    ("chrt", "", 1),
    ("command", "", 0),
    ("coproc", "", 0),
    ("doas", "-u", 0),
    ("env", "-u --unset -C --chdir", 0),
    ("exec", "-a", 0),
    ("flock", "-w -E", 1),
    ("ionice", "-c -n", 0),
    ("nice", "-n", 0),
    ("nohup", "", 0),
    ("pkexec", "--user", 0),
    ("setsid", "", 0),
    ("stdbuf", "-i -o -e", 0),
    ("strace", "-o -e -p -s", 0),
    ("sudo", "-u -g -C -D -p", 0),
    ("taskset", "", 1),
    ("time", "-f -o", 0),
    ("timeout", "-s --signal -k --kill-after", 1),
    ("xargs", "-n -I -P -d -L -s -a -E", 0),
];

impl Judge<'_> {
    pub fn command(&mut self, words: &[Word], input: &Stream) -> Stream {
        let Some((name, rest)) = words.split_first() else { return Stream::empty() };
        self.deeper(|judge| {
            if !name.last_part().is_known() || name.is_glob() {
                judge.note(
                    name.origin.factor().unwrap_or(Factor::HiddenCommand),
                    &Word::joined(words).shown(),
                );
                return Stream::default();
            }
            let program = match name.pattern.contains('/') {
                true => judge.program_file(name, rest),
                false => name.text(),
            };
            judge.program(&program, &Arguments(rest), input)
        })
    }

    fn program(&mut self, program: &str, arguments: &Arguments, input: &Stream) -> Stream {
        let shown = format!("{program} {}", Word::joined(arguments.0).shown());
        if matches!(program, "sudo" | "doas" | "su" | "pkexec") {
            self.note(Factor::Privilege, &shown);
        }
        let inline = match program {
            "eval" => Some(Word::joined(arguments.0)),
            "watch" => Some(Word::joined(arguments.after_options("-n"))),
            "trap" => arguments.operands("").first().copied().cloned(),
            "su" | "script" => arguments.values('c', &["command"]).pop(),
            "flock" if arguments.0.iter().take(4).any(|word| word.pattern == "-c") => {
                arguments.values('c', &[]).pop()
            }
            "env" if arguments.0.first().is_some_and(|word| word.pattern == "-S") => {
                Some(Word::joined(&arguments.0[1..]))
            }
            _ => None,
        };
        if let Some(line) = inline {
            return self.inline_shell(&line, input);
        } else if program == "command"
            && arguments.0.first().is_some_and(|word| word.pattern == "-v")
        {
            return arguments.0.last().map(Stream::of).unwrap_or_default();
        } else if let Some((_, valued, skipped)) =
            WRAPPERS.iter().find(|wrapper| wrapper.0 == program)
        {
            let inner = arguments.after_options(valued).get(*skipped..).unwrap_or_default();
            return self.wrapped(
                program,
                &arguments.0[..arguments.0.len() - inner.len()],
                inner,
                input,
            );
        }

        self.touch_arguments(program, arguments);
        match (program, arguments.operands("").first()) {
            ("cd" | "pushd", to) => {
                let home = self.variable("HOME").unwrap_or_default();
                let to = to.map_or(home, |to| (*to).clone());
                self.change_folder(&if to.pattern == "-" {
                    Word::unknown(Origin::Plain)
                } else {
                    to
                });
            }
            ("source" | ".", Some(file)) => {
                self.run_stream(&self.stream_named(file, input), Language::Shell, &[])
            }
            ("read", _) => {
                for name in arguments.operands("") {
                    self.assign(&name.text(), Word::unknown(input.origin));
                }
            }
            _ => {}
        }
        if let Some(language) = Language::of(program) {
            return self.interpreter(language, arguments, input);
        }
        self.file_effects(program, arguments, input);
        self.outward_effects(program, arguments, &shown);
        self.output(program, arguments, input)
    }

    fn wrapped(
        &mut self,
        wrapper: &str,
        options: &[Word],
        inner: &[Word],
        input: &Stream,
    ) -> Stream {
        let is_setting = |word: &&Word| {
            word.pattern == "-"
                || word.pattern.split('/').next().is_some_and(|name| name.contains('='))
        };
        let mut inner: Vec<Word> = inner.iter().skip_while(is_setting).cloned().collect();
        self.in_subshell(|judge| {
            if wrapper == "env" {
                Arguments(options)
                    .values('C', &["chdir"])
                    .iter()
                    .for_each(|to| judge.change_folder(to));
            } else if wrapper == "xargs" && !inner.is_empty() {
                // What it is fed is most often a list of files from here.
                let fed = match &input.text {
                    Some(_) => input.word().unquoted().fields(),
                    None => vec![Word { origin: input.origin, ..Word::bare("./*") }],
                };
                inner.extend(fed);
            }
            judge.command(&inner, input)
        })
    }

    /// Any argument of any program may be a path that it reads.
    fn touch_arguments(&mut self, program: &str, arguments: &Arguments) {
        let pattern = match program {
            "echo" | "printf" | "test" | "[" | "rm" | "unlink" => return,
            "grep" | "rg" if !arguments.has("f", &["file"]) => {
                arguments.operands("").first().copied()
            }
            _ => None,
        };
        let sweeps = matches!(program, "tar" | "zip" | "rsync" | "rg" | "7z")
            || (matches!(program, "cp" | "grep" | "scp") && arguments.has("rRa", &["recursive"]));
        for word in arguments
            .0
            .iter()
            .filter(|word| pattern.is_none_or(|pattern| !std::ptr::eq(pattern, *word)))
        {
            // As in `--file=PATH`, `if=PATH` and curl's `@PATH`.
            let value = word.pattern.split_once('=').map_or(&*word.pattern, |(_, value)| value);
            let value = value.trim_start_matches('@').trim_start_matches("file://");
            let path = match value.strip_prefix("~/") {
                Some(rest) => Word::bare(&format!("{}/{rest}", choir_types::inspect::HOME)),
                None => Word::bare(value),
            };
            if !path.pattern.is_empty() && !path.pattern.starts_with('-') {
                self.touch(&path, if sweeps { Access::ReadAll } else { Access::Read });
            }
        }
    }
}
