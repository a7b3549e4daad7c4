//! The person's dotfiles and shared sign-ins, in the home folder.
//!
//! A record of what was last written tells an edit that was made here from a stale copy.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use choir_daemon_rpc::{Fault, HomeFile};
use parking_lot::Mutex;
use sha1::{Digest, Sha1};

const RECORD: &str = ".local/state/choir/personal.json";
const KEPT_SUFFIX: &str = "before-choir";
const READ_BYTES: u64 = 1024 * 1024;
const SIGN_IN_BYTES: usize = 64 * 1024;

/// Each path's digest, and whether it is a sign-in.
type Record = BTreeMap<String, (Vec<u8>, bool)>;

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub fn sync(home: &Path, files: Vec<HomeFile>) -> Result<Vec<HomeFile>, Fault> {
    let _alone = ONE_AT_A_TIME.lock();
    let earlier = read(&home.join(RECORD)).and_then(|text| serde_json::from_str(&text).ok());
    let (earlier, mut record): (Record, _) = (earlier.unwrap_or_default(), Record::new());
    let (mut renewed, mut failure) = (Vec::new(), None);
    for file in files {
        let (path, wanted) = (home.join(&file.path), digest(&file.content));
        let (written, found) = (earlier.get(&file.path).map(|(digest, _)| digest), read(&path));
        match found {
            Some(found) if found == file.content => {}
            Some(content) if written == Some(&wanted) => {
                let is_whole = content.len() <= SIGN_IN_BYTES
                    && serde_json::from_str::<serde_json::Value>(&content).is_ok();
                let is_renewed = file.is_sign_in && is_whole;
                renewed.extend(is_renewed.then(|| HomeFile { content, ..file.clone() }));
            }
            // The person has put a link or a folder there since.
            None if written == Some(&wanted)
                && !file.is_sign_in
                && path.symlink_metadata().is_ok() => {}
            found => {
                let is_ours = found.is_some_and(|found| written == Some(&digest(&found)));
                let is_stale_sign_in = file.is_sign_in && written.is_some();
                let place = || {
                    if !is_ours && !is_stale_sign_in && path.symlink_metadata().is_ok() {
                        keep_aside(&path)?;
                    }
                    let is_script = file.content.starts_with("#!");
                    write(&path, &file.content, if is_script { 0o700 } else { 0o600 })
                };
                if let Err(error) = place() {
                    failure = Some(Fault::from(error).at(&format!("~/{}", file.path)));
                    continue;
                }
            }
        }
        record.insert(file.path, (wanted, file.is_sign_in));
    }
    for (path, (written, is_sign_in)) in &earlier {
        let is_unedited = || read(&home.join(path)).is_some_and(|found| digest(&found) == *written);
        if !record.contains_key(path) && (*is_sign_in || is_unedited()) {
            let path = home.join(path);
            let _ = fs::remove_file(&path);
            if *is_sign_in {
                let _ = fs::rename(path.with_added_extension(KEPT_SUFFIX), path);
            }
        }
    }
    if record != earlier {
        write(&home.join(RECORD), &serde_json::json!(record).to_string(), 0o600)?;
    }
    failure.filter(|_| renewed.is_empty()).map_or(Ok(renewed), Err)
}

pub fn read_sign_in(home: &Path, path: &str) -> Option<String> {
    read(&home.join(path)).filter(|content| (1..=SIGN_IN_BYTES).contains(&content.len()))
}

fn digest(content: &str) -> Vec<u8> {
    Sha1::digest(content).to_vec()
}

/// Not through a link, since the daemon can open things in `/proc` that the workload cannot.
fn read(path: &Path) -> Option<String> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = fs::File::options().read(true).custom_flags(flags).open(path).ok()?;
    io::read_to_string(file.take(READ_BYTES)).ok()
}

fn keep_aside(path: &Path) -> io::Result<()> {
    let name = |count| path.with_added_extension(KEPT_SUFFIX.to_owned() + &"~".repeat(count));
    let free = (0..100).map(name).find(|name| name.symlink_metadata().is_err());
    fs::rename(path, free.ok_or(io::ErrorKind::AlreadyExists)?)
}

fn write(path: &Path, content: &str, mode: u32) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let file =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    fs::write(&file, content)?;
    Ok(file.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn give(home: &Path, content: Option<&str>, is_sign_in: bool) -> Vec<String> {
        let file =
            |content: &str| HomeFile { path: ".a/b".into(), content: content.into(), is_sign_in };
        let renewed = sync(home, content.map(file).into_iter().collect()).unwrap();
        renewed.into_iter().map(|file| file.content).collect()
    }

    #[test]
    fn an_edit_made_here_is_never_lost() {
        let home = tempfile::tempdir().unwrap();
        let (home, file) = (home.path(), home.path().join(".a/b"));
        give(home, Some("one"), false);
        fs::write(&file, "edited").unwrap();
        assert!(give(home, Some("one"), false).is_empty());
        assert_eq!(read(&file).unwrap(), "edited");
        give(home, Some("two"), false);
        give(home, Some("three"), false);
        assert_eq!(read(&file).unwrap(), "three");
        assert_eq!(read(&home.join(".a/b.before-choir")).unwrap(), "edited");
        give(home, None, false);
        assert_eq!(fs::read_dir(home.join(".a")).unwrap().count(), 1);
    }

    #[test]
    fn a_workspaces_own_sign_in_is_back_when_the_shared_one_goes() {
        let home = tempfile::tempdir().unwrap();
        let (home, file) = (home.path(), home.path().join(".a/b"));
        write(&file, "[0]", 0o600).unwrap();
        give(home, Some("[1]"), true);
        assert_eq!(read(&file).unwrap(), "[1]");
        give(home, None, true);
        assert_eq!(read(&file).unwrap(), "[0]");
    }

    #[test]
    fn a_sign_in_that_was_renewed_here_is_told_and_a_stale_one_is_replaced() {
        let home = tempfile::tempdir().unwrap();
        let (home, file) = (home.path(), home.path().join(".a/b"));
        give(home, Some("[1]"), true);
        fs::write(&file, "[2").unwrap();
        assert!(give(home, Some("[1]"), true).is_empty());
        fs::write(&file, "[2]").unwrap();
        assert_eq!(give(home, Some("[1]"), true), ["[2]"]);
        assert!(give(home, Some("[3]"), true).is_empty());
        assert_eq!(read(&file).unwrap(), "[3]");
        fs::write(&file, "[4]").unwrap();
        give(home, None, true);
        assert_eq!(fs::read_dir(home.join(".a")).unwrap().count(), 0);
    }
}
