//! Makes a root fit for a sandbox, once nothing of its own is running.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use choir_daemon_rpc::BuiltRoot;
use choir_types::inspect::HOME;

use crate::SYSTEM_PATH;
use crate::root::Root;

/// What the image said of itself. It stays, for a later root that starts from this one.
pub const IMAGE_FACTS: &str = "etc/choir-image.json";
const BASHRC: &str = ". /run/choir/bashrc\n";
const SAVE_PATH: &str = "choir_path=$PATH\n";

pub fn finish(root: &Root) -> Result<BuiltRoot> {
    ensure!(
        root.has("bin/sh"),
        "This image has no /bin/sh, so no command could run in it. Choose one with a shell."
    );
    ensure!(
        root.place("etc".as_ref())?.is_folder(),
        "This image's /etc is not a folder. Choose another."
    );
    let mut built: BuiltRoot = serde_json::from_str(&root.read(IMAGE_FACTS)).unwrap_or_default();
    (built.has_bash, built.has_git) =
        (root.has("bin/bash"), root.has("usr/bin/git") || root.has("usr/local/bin/git"));
    // The loader would put what it lists into the daemon.
    root.cleared("etc/ld.so.preload")?;
    root.cleared("tmp")?;
    symlink("/tmp", &*root.cleared("var/tmp")?)?;
    symlink("/run", &*root.cleared("var/run")?)?;
    root.write("etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n")?;
    let shell = if built.has_bash { "/bin/bash" } else { "/bin/sh" };
    root.write(
        "etc/passwd",
        with_ours(&root.read("etc/passwd"), &format!("choir:x:1000:1000::{HOME}:{shell}")),
    )?;
    root.write("etc/group", with_ours(&root.read("etc/group"), "choir:x:1000:"))?;
    // Debian's bash reads the first, and Alpine's the second.
    for file in ["etc/bash.bashrc", "etc/bash/bashrc"] {
        root.write(file, root.read(file).replace(BASHRC, "") + BASHRC)?;
    }
    // /etc/profile sets PATH anew, and Codex and tmux start login shells.
    root.write(
        "etc/profile",
        SAVE_PATH.to_owned() + &root.read("etc/profile").replace(SAVE_PATH, ""),
    )?;
    root.write("etc/profile.d/00-choir.sh", "PATH=${choir_path:-$PATH}\nunset choir_path\n")?;
    if !root.has("etc/gitconfig") {
        root.write("etc/gitconfig", "[init]\n\tdefaultBranch = main\n")?;
    }
    if built.variables.iter().all(|(name, _)| name != "PATH") {
        built.variables.push(("PATH".into(), SYSTEM_PATH.into()));
    }
    // Debian leaves `initdb` and `postgres` off the path.
    if let Some(postgres) = root.names_in("usr/lib/postgresql".as_ref()).into_iter().max() {
        built.variables.push(("PATH".into(), format!("$PATH:/{}/bin", postgres.display())));
    }
    built.bytes = open_up(&root.path).context("The root's files could not be opened up")?;
    rustix::fs::syncfs(fs::File::open(&root.path)?)?;
    Ok(built)
}

/// In place of whoever had that id.
fn with_ours(table: &str, ours: &str) -> String {
    let others = table.lines().filter(|line| line.split(':').nth(2) != Some("1000"));
    others.chain([ours]).flat_map(|line| [line, "\n"]).collect()
}

/// A linked folder's sandbox is another user on the host, and must read it all too. Returns its size.
fn open_up(top: &Path) -> Result<u64> {
    let (mut bytes, device) = (0, top.metadata()?.dev());
    let mut entries = walkdir::WalkDir::new(top).same_file_system(true).into_iter();
    while let Some(entry) = entries.next().transpose()? {
        let found = entry.metadata()?;
        if found.dev() != device || entry.path() == top.join("run/choir") {
            if found.is_dir() && found.dev() == device {
                entries.skip_current_dir();
            }
            continue;
        }
        bytes += found.blocks() * 512 / if found.is_dir() { 1 } else { found.nlink().max(1) };
        let mode = if found.is_dir() || found.mode() & 0o111 != 0 { 0o755 } else { 0o644 };
        if !found.is_dir() && !found.is_file() && !found.is_symlink() {
            fs::remove_file(entry.path())?;
        } else if !found.is_symlink() && found.mode() & 0o7777 != mode {
            fs::set_permissions(entry.path(), Permissions::from_mode(mode))?;
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finished_root_knows_our_user_and_preloads_nothing_however_often_it_is_finished() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path(), 0).unwrap();
        assert!(finish(&root).err().unwrap().to_string().contains("no /bin/sh"));
        root.write("bin/sh", "").unwrap();
        root.write("etc/ld.so.preload", "/theirs.so").unwrap();
        root.write("etc/passwd", "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh")
            .unwrap();
        fs::set_permissions(folder.path().join("bin/sh"), Permissions::from_mode(0o4700)).unwrap();
        for _ in 0..2 {
            assert!(!finish(&root).unwrap().has_bash && !root.has("etc/ld.so.preload"));
            assert_eq!(
                root.read("etc/passwd"),
                "root:x:0:0::/root:/bin/sh\nchoir:x:1000:1000::/home/choir:/bin/sh\n"
            );
            assert_eq!(root.read("etc/bash.bashrc"), BASHRC);
        }
        assert_eq!(folder.path().join("bin/sh").metadata().unwrap().mode() & 0o7777, 0o755);
    }
}
