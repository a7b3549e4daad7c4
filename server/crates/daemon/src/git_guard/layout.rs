//! What a path means to git.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use choir_daemon_rpc::LinkedFolder;
use choir_git_config::executed::View;
use choir_git_config::{exists, has_markers, is_git_dir};

/// The names whose presence makes git take a folder for a repository.
const MARKERS: [&str; 5] = ["HEAD", "commondir", "objects", "refs", "worktrees"];
/// Only the host changes what is remembered here.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// How far down repositories are sought whose settings name files outside their own working tree.
const SOUGHT_DEPTH: usize = 3;

pub enum Role {
    Plain,
    /// May be replaced by content that is found harmless.
    Vetted(Kind),
    /// At or beneath this path, which git executes or takes any setting from.
    Executed(PathBuf),
    /// On the way to such a path. It may only be an ordinary folder.
    Above,
    /// Says where git finds something. Without it, git runs less.
    Pointer,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Settings,
    RebaseTodo,
    /// git runs `git-merge-NAME`.
    Strategy,
}

/// Beneath a repository's own folder.
pub const VETTED: [(&str, Kind); 5] = [
    ("config", Kind::Settings),
    ("config.worktree", Kind::Settings),
    ("sequencer/opts", Kind::Settings),
    ("rebase-merge/git-rebase-todo", Kind::RebaseTodo),
    ("rebase-merge/strategy", Kind::Strategy),
];
pub const POINTERS: [&str; 1] = ["commondir"];
/// The last two are an old way to define remotes.
pub const EXECUTED: [&str; 3] = ["hooks", "branches", "remotes"];

pub struct Layout {
    folder: LinkedFolder,
    pub root: PathBuf,
    lasting: Vec<PathBuf>,
    by_folder: HashMap<PathBuf, Vec<PathBuf>>,
    since: Instant,
}

/// Whether making `path` turns its folder into a repository.
pub fn completes_git_dir(path: &Path) -> bool {
    let (new, folder) = (path.file_name().unwrap_or_default(), path.with_file_name(""));
    MARKERS.iter().any(|name| new.eq_ignore_ascii_case(name))
        && !is_git_dir(&folder)
        && has_markers(|name| new.eq_ignore_ascii_case(name) || exists(&folder.join(name)))
}

/// Some file systems ignore case.
pub fn is_dot_git(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}

/// A `.git` stays guarded while it is broken, since an undo may fix it.
fn is_guarded(folder: &Path) -> bool {
    is_git_dir(folder) || (is_dot_git(folder) && exists(&folder.join("config")))
}

pub fn is_sample(within_git_dir: &Path) -> bool {
    within_git_dir.parent() == Some("hooks".as_ref())
        && within_git_dir.extension().is_some_and(|ending| ending == "sample")
}

fn folded(path: &Path) -> PathBuf {
    path.as_os_str().to_ascii_lowercase().into()
}

fn role_within(git_dir: &Path, relative: &Path) -> Option<Role> {
    let relative = folded(relative);
    let mut files = VETTED.iter().map(|(name, _)| name).chain(&POINTERS).map(Path::new);
    if let Some((_, kind)) = VETTED.iter().find(|(name, _)| relative == **name) {
        Some(Role::Vetted(*kind))
    } else if POINTERS.iter().any(|name| relative == **name) {
        Some(Role::Pointer)
    } else if EXECUTED.iter().any(|name| relative == **name)
        || files.any(|file| file.starts_with(&relative))
    {
        Some(Role::Above)
    } else {
        let top = EXECUTED.iter().find(|name| relative.starts_with(name) && !is_sample(&relative));
        top.map(|name| Role::Executed(git_dir.join(name)))
    }
}

impl Layout {
    pub fn new(folder: LinkedFolder, root: &Path) -> Self {
        let view = View { folder: &folder, root };
        let absolute = folder.executed.iter().filter(|path| path.is_absolute());
        let mut lasting: Vec<PathBuf> = absolute.map(|path| view.local(path)).collect();
        let mut nested = ignore::WalkBuilder::new(root);
        nested.standard_filters(false).hidden(true).max_depth(Some(SOUGHT_DEPTH)).filter_entry(
            |it| {
                it.file_type().is_some_and(|kind| kind.is_dir()) && it.file_name() != "node_modules"
            },
        );
        for worktree in nested.build().flatten().map(ignore::DirEntry::into_path) {
            let executed = view.executed_in(&worktree);
            lasting.extend(executed.into_iter().filter(|path| !path.starts_with(&worktree)));
        }
        Self {
            folder,
            root: root.into(),
            lasting,
            by_folder: HashMap::new(),
            since: Instant::now(),
        }
    }

    fn folders_above<'a>(&self, path: &'a Path) -> Vec<&'a Path> {
        path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root)).collect()
    }

    /// Whether it is beneath a repository's own folder, where git follows links as it writes.
    pub fn is_in_git_dir(&self, path: &Path) -> bool {
        self.folders_above(path).into_iter().any(is_guarded)
    }

    /// After a repository has come, gone or been given other settings.
    pub fn forget(&mut self) {
        self.by_folder.clear();
        self.since = Instant::now();
    }

    /// Whether a link with this target could take the host to files that the sandbox writes unguarded.
    /// However many links there are on the way, one must hold one of these names.
    pub fn leads_to_sandbox(&self, target: &Path) -> bool {
        let names = [&self.folder.workspace, "root", "cwd", "fd"];
        target.iter().any(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
    }

    /// Whether it holds something that the person's own settings make git run in any repository.
    pub fn has_executed(&self, folder: &Path) -> bool {
        self.folder.executed.iter().any(|path| path.is_relative() && exists(&folder.join(path)))
    }

    /// `path` has no link before its last name. The workload can change any mode, so none counts.
    pub fn role(&mut self, path: &Path) -> Role {
        crate::capability::reading_all(|| self.find_role(path))
    }

    fn find_role(&mut self, path: &Path) -> Role {
        if self.since.elapsed() > FRESH_FOR {
            self.forget();
        }
        let (above, view) =
            (self.folders_above(path), View { folder: &self.folder, root: &self.root });
        for folder in &above {
            if !self.by_folder.contains_key(*folder) {
                self.by_folder.insert(folder.into(), view.executed_in(folder));
            }
        }
        let known = above.iter().flat_map(|folder| &self.by_folder[*folder]).chain(&self.lasting);
        let executed: Vec<&PathBuf> = known.filter(|known| known.starts_with(&self.root)).collect();
        let wanted = folded(path);
        if let Some(top) = executed.iter().find(|known| wanted.starts_with(folded(known))) {
            return Role::Executed((*top).clone());
        }
        // From the top, so that a repository inside a folder of hooks exempts nothing.
        let within = above.iter().rev().find_map(|folder| {
            role_within(folder, path.strip_prefix(folder).ok()?).filter(|_| is_guarded(folder))
        });
        match within {
            Some(role) => role,
            None if is_dot_git(path) => Role::Pointer,
            None if executed.iter().any(|known| folded(known).starts_with(&wanted)) => Role::Above,
            None => Role::Plain,
        }
    }
}
