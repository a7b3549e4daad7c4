//! The files outside git's own folder that it executes or takes settings from, because the person's
//! settings or links say so: `core.hooksPath`, an include, a filter's script, a hook's target.

use std::fs;
use std::path::{Component, Path, PathBuf};

use choir_daemon_rpc::LinkedFolder;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::config::{self, Setting};

const MOST_INCLUDES: usize = 100;
const MOST_LINKS: usize = 40;
const SCRIPT_ENDINGS: [&str; 8] = [".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".rb", ".pl"];

/// A linked folder, and where this process sees it.
pub struct View<'a> {
    pub folder: &'a LinkedFolder,
    pub root: &'a Path,
}

/// On the host. It reads the settings that the sandbox cannot see.
pub fn inspect(path: &Path, home: &Path, workspace: &str) -> LinkedFolder {
    let mut folder = LinkedFolder {
        path: path.into(),
        home: home.into(),
        workspace: workspace.into(),
        executed: Vec::new(),
    };
    let view = View { folder: &folder, root: path };
    let global =
        ["/etc/gitconfig".into(), home.join(".gitconfig"), home.join(".config/git/config")];
    let mut executed = view.named_by(global.into());
    let mut real: Vec<PathBuf> =
        executed.iter().flat_map(|named| view.with_targets(&path.join(named))).collect();
    real.extend(path.ancestors().flat_map(|worktree| view.executed_in(worktree)));
    executed.retain(|named| named.is_relative());
    executed.extend(real.into_iter().filter(|file| file.starts_with(path)));
    folder.executed = executed;
    folder
}

impl View<'_> {
    /// For the repository, if there is one, whose working tree or whose own folder this is.
    pub fn executed_in(&self, folder: &Path) -> Vec<PathBuf> {
        let dot_git = folder.join(".git");
        let (own, is_elsewhere) = match self.pointed_at(&dot_git, "gitdir: ") {
            Some(elsewhere) => (elsewhere, true),
            None if dot_git.is_dir() => (dot_git.clone(), dot_git.is_symlink()),
            None if !folder.ends_with(".git") && crate::is_git_dir(folder) => {
                (folder.into(), false)
            }
            None => return Vec::new(),
        };
        let common = self.pointed_at(&own.join("commondir"), "").unwrap_or(own.clone());
        let files = [common.join("config"), own.join("config.worktree")];
        let mut named = self.named_by(files.to_vec());
        named.extend(self.folder.executed.iter().filter(|path| path.is_relative()).cloned());
        named.push(common.join("hooks"));
        // What cannot be read may name anything.
        let is_hidden = |path: &PathBuf| {
            path.starts_with(self.root)
                && rustix::fs::open(path, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
                    .is_err_and(|error| error == Errno::ACCESS)
        };
        if named.iter().map(|path| folder.join(path)).any(|path| is_hidden(&path)) {
            return vec![folder.into()];
        }
        let mut all: Vec<PathBuf> =
            named.iter().flat_map(|path| self.with_targets(&folder.join(path))).collect();
        // Those have rules of their own, which let harmless changes through.
        let ruled = [&files[..], &[common.join("hooks")]].concat();
        let ruled: Vec<PathBuf> = ruled.iter().map(|path| normalised(path)).collect();
        all.retain(|path| !ruled.contains(path) || path.is_symlink());
        // So that no folder on the way to it can be swapped for a link.
        all.extend(is_elsewhere.then(|| self.followed(&own.join("hooks.d"))).into_iter().flatten());
        all
    }

    /// As this process sees a path of the host's.
    pub fn local(&self, path: &Path) -> PathBuf {
        let path = path.strip_prefix("~").map_or(path.into(), |rest| self.folder.home.join(rest));
        path.strip_prefix(&self.folder.path).map_or(path.clone(), |rest| self.root.join(rest))
    }

    fn pointed_at(&self, file: &Path, label: &str) -> Option<PathBuf> {
        let text = String::from_utf8(config::read(file)?).ok()?;
        Some(file.parent()?.join(self.local(text.strip_prefix(label)?.trim_end().as_ref())))
    }

    /// These files, those that they include, and the programs that any of them names.
    fn named_by(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        let (mut named, mut read) = (Vec::new(), 0);
        while let Some(file) = files.pop().filter(|_| read < MOST_INCLUDES) {
            let settings = config::read(&file).and_then(|content| config::parse(&content));
            for setting in config::risky(&settings.unwrap_or_default()) {
                let path = self.local(setting.value.as_ref());
                match (setting.section(), setting.name()) {
                    ("include" | "includeif", "path") => {
                        files.push(file.with_file_name("").join(path))
                    }
                    // husky's hooks run the scripts beside their folder.
                    ("core", "hookspath") if path.ends_with("_") => {
                        named.push(path.with_file_name(""))
                    }
                    ("core", "hookspath") if !setting.value.is_empty() => named.push(path),
                    // Many settings, such as `safe.directory`, name a folder.
                    _ => named.extend(
                        programs_in(&setting)
                            .map(|word| self.local(word.as_ref()))
                            .filter(|path| !self.root.join(path).is_dir()),
                    ),
                }
            }
            named.push(file);
            read += 1;
        }
        named
    }

    /// With what the links in it lead to, if it is a folder of hooks.
    fn with_targets(&self, path: &Path) -> Vec<PathBuf> {
        let mut all = self.followed(path);
        let entries = all.last().map(fs::read_dir).into_iter().flatten().flatten().flatten();
        for link in entries.map(|entry| entry.path()).filter(|path| path.is_symlink()) {
            all.extend(self.followed(&link));
        }
        all
    }

    /// Each link on the way, and last where it really is.
    fn followed(&self, path: &Path) -> Vec<PathBuf> {
        let (mut passed, mut real, mut left) = (Vec::new(), PathBuf::new(), path.to_owned());
        while let Some(first) = left.iter().next().map(PathBuf::from) {
            real = normalised(&real.join(first));
            left = left.iter().skip(1).collect();
            if let Some(target) = fs::read_link(&real).ok().filter(|_| passed.len() < MOST_LINKS) {
                passed.push(real.clone());
                real.pop();
                left = self.local(&target).join(left);
            }
        }
        passed.push(real);
        passed
    }
}

fn programs_in(setting: &Setting) -> impl Iterator<Item = &str> {
    let is_command = ![
        "url",
        "pushurl",
        "remote",
        "worktree",
        "insteadof",
        "directory",
        "repo",
        "recentrepo",
        "excludesfile",
        "template",
        "ignorerevsfile",
    ]
    .contains(&setting.name());
    let words = setting.value.split(|it: char| it.is_whitespace() || "!;&|()\"'".contains(it));
    let is_program = move |(place, word): &(usize, &str)| {
        let is_path = word.contains('/') && !word.ends_with(['/', '.']);
        is_command
            && (SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending))
                || (is_path && (*place == 0 || word.starts_with("./"))))
    };
    words.filter(|word| !word.is_empty()).enumerate().filter(is_program).map(|(_, word)| word)
}

fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}
