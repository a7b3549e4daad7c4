//! Which changes could give the host's git something to execute.
//!
//! Every repository in the folder holds only what is harmless or the person's own. That stays true
//! if its sensitive files are guarded, and a folder is vetted as it becomes a repository.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use choir_git_config::config::{self, Setting};
use choir_git_config::exists;

use super::layout::{self, EXECUTED, Kind, Layout, POINTERS, Role, VETTED};

const SHOWN_CHARS: usize = 2000;

/// Why a system call goes no further.
pub enum Stop {
    /// It is not about the linked folder, so the kernel takes it. Landlock stands in its way there.
    Elsewhere,
    Failed(std::io::Error),
    /// In words for the person.
    NeedsApproval(String),
}

impl<E: Into<std::io::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub type Verdict<T = ()> = Result<T, Stop>;

#[derive(Clone, Copy, PartialEq)]
pub enum Made {
    /// Or anything else that is no folder or link.
    File,
    Folder,
    Symlink,
}

pub struct Rules<'a> {
    pub layout: &'a mut Layout,
    /// What the person has allowed this system call.
    pub approved: &'a [String],
}

impl Rules<'_> {
    /// Making `path`, or opening it for writing.
    pub fn write(&mut self, path: &Path, made: Made) -> Verdict {
        match (self.layout.role(path), made) {
            (Role::Executed(top), Made::Folder) if top == path => {}
            (Role::Executed(top), _) => self.ask("Change", &top)?,
            (_, Made::Folder) => {}
            (Role::Vetted(_) | Role::Above | Role::Pointer, _) => {
                self.ask("Write anything to", path)?
            }
            (Role::Plain, Made::Symlink) if self.layout.is_in_git_dir(path) => {
                self.ask("Make a link at", path)?
            }
            (Role::Plain, _) => {}
        }
        self.vet_if_completed(path)
    }

    pub fn point_at(&self, target: &Path) -> Verdict {
        match self.layout.leads_to_sandbox(target) {
            true => self.ask("Make a link to", target),
            false => Ok(()),
        }
    }

    /// Taking a name away. A hook that has gone no longer checks anything.
    pub fn remove(&mut self, path: &Path) -> Verdict {
        match self.layout.role(path) {
            Role::Executed(top) => self.ask("Change", &top),
            Role::Above => self.ask("Remove", path),
            Role::Vetted(Kind::Settings) => self.compare(path, Kind::Settings, b""),
            Role::Vetted(_) | Role::Pointer | Role::Plain => Ok(()),
        }
    }

    /// git runs only a hook that may be executed.
    pub fn change_mode(&mut self, path: &Path) -> Verdict {
        match self.layout.role(path) {
            Role::Executed(top) => self.ask("Change", &top),
            _ => Ok(()),
        }
    }

    /// What is at `from` gets the name `to` as well.
    pub fn link(&mut self, from: &Path, to: &Path, made: Made) -> Verdict {
        if !matches!(self.layout.role(from), Role::Plain) {
            self.ask("Make a hard link to", from)?;
        }
        self.write(to, made)
    }

    /// Returns whether the move has been made, with a copy that nobody holds open.
    pub fn rename(&mut self, from: &Path, to: &Path, may_copy: bool) -> Verdict<bool> {
        let found = from.symlink_metadata()?;
        self.remove(from)?;
        if found.is_dir() {
            return self.move_folder(from, to).map(|()| false);
        } else if let Role::Vetted(kind) = self.layout.role(to)
            && let Some(content) = config::read(from).filter(|_| may_copy && found.is_file())
        {
            self.replace(to, kind, &content, found.permissions().mode())?;
            fs::remove_file(from)?;
            return Ok(true);
        }
        self.write(to, if found.is_symlink() { Made::Symlink } else { Made::File }).map(|()| false)
    }

    pub fn replace(&mut self, path: &Path, kind: Kind, content: &[u8], mode: u32) -> Verdict {
        self.compare(path, kind, content)?;
        self.layout.forget();
        Ok(put_afresh(path, content, mode)?)
    }

    fn move_folder(&mut self, from: &Path, to: &Path) -> Verdict {
        match self.layout.role(to) {
            Role::Executed(top) => self.ask("Change", &top)?,
            Role::Above => self.ask("Put another folder at", to)?,
            Role::Vetted(_) | Role::Pointer | Role::Plain => {}
        }
        // Relative paths in its settings would come to mean other files.
        if choir_git_config::is_git_dir(from) || layout::is_dot_git(to) {
            self.vet(from, to)?;
        } else if self.layout.is_in_git_dir(to) && has_links(from) {
            self.ask("Put links in", to)?;
        }
        self.layout.forget();
        self.vet_if_completed(to)
    }

    fn vet_if_completed(&mut self, path: &Path) -> Verdict {
        let Some(folder) = path.parent().filter(|_| layout::completes_git_dir(path)) else {
            return Ok(());
        };
        if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("commondir")) {
            self.ask("Write anything to", path)?;
        }
        self.layout.forget();
        self.vet(folder, folder)
    }

    /// `folder` is to be a repository at `place`.
    fn vet(&self, folder: &Path, place: &Path) -> Verdict {
        let is_active =
            |file: &fs::DirEntry| !file.path().strip_prefix(folder).is_ok_and(layout::is_sample);
        let has_hooks = EXECUTED.iter().map(|name| folder.join(name)).any(|hooks| {
            fs::read_dir(&hooks)
                .map_or(hooks.is_dir(), |all| all.flatten().any(|it| is_active(&it)))
        });
        let worktree = place.parent().filter(|_| layout::is_dot_git(place));
        let mut is_risky = has_hooks
            || [folder].into_iter().chain(worktree).any(|it| self.layout.has_executed(it))
            || POINTERS.iter().any(|name| exists(&folder.join(name)))
            || has_links(folder);
        let mut copies = Vec::new();
        for (file, kind) in VETTED.map(|(name, kind)| (folder.join(name), kind)) {
            let Ok(found) = file.symlink_metadata() else { continue };
            let content = config::read(&file);
            is_risky |=
                content.as_ref().and_then(|it| risky(kind, it)).is_none_or(|it| !it.is_empty());
            copies.extend(content.map(|content| (file, content, found.permissions().mode())));
        }
        if is_risky {
            return self.ask("Set up a repository that has hooks, commands or links in", folder);
        }
        // A program may still hold one open, or know it by another name.
        Ok(copies.iter().try_for_each(|(file, content, mode)| put_afresh(file, content, *mode))?)
    }

    fn compare(&self, path: &Path, kind: Kind, content: &[u8]) -> Verdict {
        let old = risky(kind, &config::read(path).unwrap_or_default());
        let (Some(old), Some(new)) = (old, risky(kind, content)) else {
            return self.ask("Write what Choir cannot read to", path);
        };
        let missing = |sign: char, lines: &[String], other: &[String]| -> String {
            let lines = lines.iter().filter(|line| !other.contains(line));
            lines.map(|line| format!("\n{sign} {line}")).collect()
        };
        // A rebase takes its steps off the list as it goes.
        let removed = if kind == Kind::Settings { missing('-', &old, &new) } else { String::new() };
        let changes = removed + &missing('+', &new, &old);
        match changes.chars().count() {
            0 => Ok(()),
            1..=SHOWN_CHARS => self.require(format!("Change {}:{changes}", self.shown(path))),
            _ => self.ask("Write anything to", path),
        }
    }

    fn ask(&self, deed: &str, path: &Path) -> Verdict {
        self.require(format!("{deed} {}", self.shown(path)))
    }

    fn require(&self, change: String) -> Verdict {
        if self.approved.contains(&change) { Ok(()) } else { Err(Stop::NeedsApproval(change)) }
    }

    fn shown(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.layout.root).unwrap_or(path).to_string_lossy();
        if relative.is_empty() {
            "the top folder".into()
        } else {
            relative.escape_debug().to_string()
        }
    }
}

/// The lines that are not known to be harmless. `None` if it cannot be read.
fn risky(kind: Kind, content: &[u8]) -> Option<Vec<String>> {
    match kind {
        Kind::Settings => {
            let line = |Setting { key, value }| format!("{key} = {}", value.escape_debug());
            Some(config::risky(&config::parse(content)?).into_iter().map(line).collect())
        }
        Kind::Strategy => {
            let name = String::from_utf8_lossy(content).trim_end().to_owned();
            let own = ["", "octopus", "ort", "ours", "recursive", "resolve", "subtree"];
            Some(Vec::from_iter((!own.contains(&&*name)).then_some(name)))
        }
        Kind::RebaseTodo => {
            let text = String::from_utf8_lossy(content);
            let lines = text.lines().map(str::trim);
            let commands = lines.filter(|line| line.starts_with('x') || line.starts_with("exec"));
            Some(commands.map(Into::into).collect())
        }
    }
}

/// A folder that cannot be read may hold some.
fn has_links(folder: &Path) -> bool {
    let mut all = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    all.any(|entry| entry.ok().is_none_or(|entry| entry.path_is_symlink()))
}

fn put_afresh(path: &Path, content: &[u8], mode: u32) -> std::io::Result<()> {
    let mut fresh = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    fresh.write_all(content)?;
    fresh.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
    Ok(fresh.persist(path).map(drop)?)
}
