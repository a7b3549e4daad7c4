//! git's settings files: reading them as git does, and which settings can make it run nothing.
//!
//! A library's reading that differed from git's in any corner would be a way round the guard.

use std::io::Read;
use std::iter::Peekable;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

const MOST_BYTES: u64 = 8 << 20;

/// Whole sections, single keys, and keys of any subsection.
const HARMLESS: &[&str] = &[
    "advice",
    "author",
    "branch.*.description",
    "branch.*.github-pr-base-branch",
    "branch.*.github-pr-owner-number",
    "branch.*.merge",
    "branch.*.rebase",
    "branch.*.vscode-merge-base",
    "branch.autosetupmerge",
    "branch.autosetuprebase",
    "branch.sort",
    "color",
    "commit.gpgsign",
    "commit.verbose",
    "committer",
    "core.abbrev",
    "core.autocrlf",
    "core.bare",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.logallrefupdates",
    "core.precomposeunicode",
    "core.quotepath",
    "core.repositoryformatversion",
    "core.safecrlf",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "core.symlinks",
    "core.untrackedcache",
    "core.whitespace",
    "diff.algorithm",
    "diff.renames",
    "extensions.objectformat",
    "extensions.refstorage",
    "extensions.worktreeconfig",
    "fetch.prune",
    "gc.auto",
    "index",
    "init.defaultbranch",
    "lfs.*.access",
    "lfs.*.locksverify",
    "lfs.repositoryformatversion",
    "maintenance.auto",
    "merge.conflictstyle",
    "merge.ff",
    // Of a cherry-pick under way.
    "options.allow-empty",
    "options.allow-ff",
    "options.default-msg-cleanup",
    "options.edit",
    "options.mainline",
    "options.no-commit",
    "options.record-origin",
    "options.signoff",
    "options.strategy-option",
    "pull.ff",
    "pull.rebase",
    "push.autosetupremote",
    "push.default",
    "push.followtags",
    "rebase.autosquash",
    "rebase.autostash",
    "remote.*.fetch",
    "remote.*.gh-resolved",
    "remote.*.partialclonefilter",
    "remote.*.promisor",
    "remote.*.prune",
    "remote.*.tagopt",
    "rerere",
    "submodule.*.active",
    "submodule.active",
    "tag.gpgsign",
    "user.email",
    "user.name",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// As `git config --list` spells it.
    pub key: String,
    pub value: String,
}

impl Setting {
    pub fn section(&self) -> &str {
        self.key.split('.').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.key.rsplit('.').next().unwrap_or_default()
    }

    fn is_harmless(&self, all: &[Self]) -> bool {
        let (section, name, value) = (self.section(), self.name(), &self.value);
        let has_subsection = self.key.len() > section.len() + 1 + name.len();
        let pattern = if has_subsection { &format!("{section}.*.{name}") } else { &self.key };
        match pattern.as_str() {
            "remote.*.url" | "remote.*.pushurl" | "submodule.*.url" => is_network_url(value),
            // A name that is no remote's is taken for a path, but one within the guarded folder.
            "branch.*.remote" | "branch.*.pushremote" | "remote.pushdefault" => {
                let is_name = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
                value == "."
                    || (value.chars().all(is_name) && !value.starts_with('-'))
                    || all.iter().any(|one| one.key == format!("remote.{value}.url"))
            }
            _ => HARMLESS.contains(&section) || HARMLESS.contains(&pattern.as_str()),
        }
    }
}

/// Not a path, whose repository has hooks of its own, nor a helper such as `ext::`.
fn is_network_url(url: &str) -> bool {
    let rest =
        ["https://", "http://", "ssh://", "git://"].iter().find_map(|it| url.strip_prefix(it));
    let host = match (rest, url.split_once(':')) {
        (Some(rest), _) => rest.split('/').next().unwrap_or_default(),
        (None, Some((host, path))) if !path.starts_with([':', '-']) && !path.starts_with("//") => {
            host
        }
        (None, _) => return false,
    };
    let is_plain = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte))
    };
    host.split('@').all(is_plain)
}

/// Those that are not known to be harmless, in order.
pub fn risky(settings: &[Setting]) -> Vec<Setting> {
    settings.iter().filter(|setting| !setting.is_harmless(settings)).cloned().collect()
}

/// `None` for what is missing, too large or no plain file.
pub fn read(file: &Path) -> Option<Vec<u8>> {
    let file =
        std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(file).ok()?;
    let mut content = Vec::new();
    file.metadata().ok().filter(std::fs::Metadata::is_file)?;
    file.take(MOST_BYTES + 1).read_to_end(&mut content).ok()?;
    (content.len() as u64 <= MOST_BYTES).then_some(content)
}

/// `None` where git would refuse it, or where its versions differ.
pub fn parse(content: &[u8]) -> Option<Vec<Setting>> {
    let text = String::from_utf8_lossy(content).replace("\r\n", "\n");
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(&text).chars().peekable();
    let (mut section, mut settings) = (None, Vec::new());
    if text.contains(['\0', '\r']) {
        return None;
    }
    while let Some(next) = rest.next() {
        match next {
            ' ' | '\t' | '\n' => {}
            '#' | ';' => _ = rest.find(|next| *next == '\n'),
            '[' => section = Some(header(&mut rest)?),
            'a'..='z' | 'A'..='Z' => {
                let name = next.to_ascii_lowercase().to_string() + &word(&mut rest, "-");
                skip_blanks(&mut rest);
                let value = match rest.next() {
                    None | Some('\n') => "true".into(),
                    Some('=') => value(&mut rest)?,
                    Some(_) => return None,
                };
                settings.push(Setting { key: format!("{}.{name}", section.as_ref()?), value });
            }
            _ => return None,
        }
    }
    Some(settings)
}

type Rest<'a> = Peekable<std::str::Chars<'a>>;

fn word(rest: &mut Rest, also: &str) -> String {
    let next = || rest.next_if(|next| next.is_ascii_alphanumeric() || also.contains(*next));
    std::iter::from_fn(next).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn skip_blanks(rest: &mut Rest) -> bool {
    std::iter::from_fn(|| rest.next_if(|next| [' ', '\t'].contains(next))).count() > 0
}

fn header(rest: &mut Rest) -> Option<String> {
    let mut header = Some(word(rest, "-.")).filter(|name| !name.is_empty())?;
    if skip_blanks(rest) {
        rest.next_if_eq(&'"')?;
        header.push('.');
        loop {
            match rest.next_if(|next| *next != '\n')? {
                '"' => break,
                '\\' => header.push(rest.next_if(|next| *next != '\n')?),
                other => header.push(other),
            }
        }
    }
    rest.next_if_eq(&']').map(|_| header)
}

fn value(rest: &mut Rest) -> Option<String> {
    let (mut value, mut blanks, mut is_quoted) = (String::new(), String::new(), false);
    loop {
        match rest.next().unwrap_or('\n') {
            '\n' => return (!is_quoted).then_some(value),
            '#' | ';' if !is_quoted => {
                rest.find(|next| *next == '\n');
                return Some(value);
            }
            blank @ (' ' | '\t') if !is_quoted => {
                blanks.extend((!value.is_empty()).then_some(blank))
            }
            other => {
                value += &std::mem::take(&mut blanks);
                match other {
                    '"' => is_quoted = !is_quoted,
                    '\\' => match rest.next().unwrap_or('\n') {
                        '\n' => {}
                        't' => value.push('\t'),
                        'b' => value.push('\u{8}'),
                        'n' => value.push('\n'),
                        escaped @ ('\\' | '"') => value.push(escaped),
                        _ => return None,
                    },
                    other => value.push(other),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn risky_keys(text: &str) -> Vec<String> {
        risky(&parse(text.as_bytes()).unwrap()).into_iter().map(|setting| setting.key).collect()
    }

    #[test]
    fn only_what_is_known_to_run_nothing_is_harmless() {
        let clone = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = git@code.example:a.git\n\
            [branch \"a.b\"]\n\tremote = origin\n\tmerge = refs/heads/a.b\n[user] name = A\n";
        assert!(risky_keys(clone).is_empty());
        for (text, key) in [
            ("[CORE] FsMonitor = x", "core.fsmonitor"),
            ("[user]\nname = a # \\\n[core] pager = x", "core.pager"),
            ("[include]\npath = ../x", "include.path"),
            ("[remote \"a\"]\nurl = ext::sh -c x", "remote.a.url"),
            ("[remote.a]\nurl = ./here", "remote.a.url"),
            ("[remote \"a\"]\nurl = ssh://-oProxyCommand=x/a", "remote.a.url"),
            ("[remote \"a\"]\nurl = a/b:c", "remote.a.url"),
            ("[remote \"a\"]\nurl = helper://a", "remote.a.url"),
            ("[branch \"a\"]\nremote = ../folder", "branch.a.remote"),
            ("[some-tool]\ncommand = x", "some-tool.command"),
        ] {
            assert_eq!(risky_keys(text), [key]);
        }
    }

    const PIECES: [&str; 22] = [
        "[core]",
        "[a \"b\"]",
        "[a.B]",
        "[",
        "]",
        "\"",
        "\\",
        "\\\n",
        "\n",
        "\n",
        "\r\n",
        " ",
        "#",
        ";",
        "=",
        "key",
        "\nkey = ",
        "\n[x] y=",
        "\\n",
        "é",
        "-",
        ".",
    ];

    proptest! {
        #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_read_at_all_is_read_as_git_reads_it(
            pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..9),
        ) {
            let text = format!("[s]\nk = {}", pieces.concat());
            let Some(ours) = parse(text.as_bytes()) else { return Ok(()) };
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, &text)?;
            let mut git = std::process::Command::new("git");
            let listed = git.args(["config", "--list", "-z", "--file"]).arg(file.path()).output()?;
            let setting = |entry: &str| {
                let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
                Setting { key: key.into(), value: value.into() }
            };
            let gits: Vec<_> = str::from_utf8(&listed.stdout)?.split_terminator('\0').map(setting).collect();
            prop_assert!(listed.status.success(), "{text:?}");
            prop_assert_eq!(ours, gits, "{:?}", text);
        }
    }
}
