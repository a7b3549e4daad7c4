//! git's settings, and what they make it execute. The host reads a linked folder's with it, and the
//! daemon's guard reads them again inside.

pub mod config;
pub mod executed;

use std::path::Path;

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether a folder that `has` these names is a repository.
pub fn has_markers(has: impl Fn(&str) -> bool) -> bool {
    // A working tree's repository needs no HEAD of its own.
    (has("objects") && has("refs") && (has("HEAD") || has("worktrees")))
        || (has("commondir") && has("HEAD"))
}

pub fn is_git_dir(folder: &Path) -> bool {
    has_markers(|name| exists(&folder.join(name)))
}
