//! Telling the policy where paths really lead, what deleting them would lose, and what scripts hold.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use choir_daemon_rpc::{BlockingChannel, CHUNK_BYTES, Fault, Inspected, calls};
use choir_types::inspect::{Content, HOME, Need, PathFact, PathQuery};
use choir_types::{WsPath, limits};
use globset::Glob;
use ignore::gitignore::Gitignore;

use super::Root;
use super::root::MAX_LINKS;
use super::scan::{CACHE_FOLDERS, CACHE_TAG, ignore_rules};

const MAX_MATCHES: usize = 20_000;
const REPORTED_MATCHES: usize = 200;

pub fn serve(
    root: &Root,
    file_bytes: u64,
    queries: &[PathQuery],
    channel: &mut BlockingChannel<calls::Inspect>,
) -> Result<(), Fault> {
    let ignored = ignore_rules(root);
    let named = |real: &Path| name_of(root, real);
    for PathQuery { pattern, need } in queries {
        let (start, rest) = split(root, Path::new(pattern));
        let follows_last = *need != Need::Removal || pattern.ends_with('/');
        let mut real: Vec<PathBuf> =
            matches(start, rest).iter().map(|path| resolve(path, follows_last)).collect();
        let mut fact = PathFact::default();
        if matches!(need, Need::Removal | Need::Replacement) {
            let doomed = real.iter().filter(|path| *need == Need::Removal || path.is_file());
            fact.unprotected = doomed
                .filter_map(|path| unprotected(root.path(), &ignored, file_bytes, path))
                .next()
                .map(|path| named(&path));
        } else if let (Need::Content, Some(file)) = (need, real.first()) {
            fact.content = send_content(file, channel)?;
        }
        // Those outside the workspace first, then those inside its hidden folders.
        real.sort_by_key(|path| {
            (
                path.starts_with(root.path()),
                !path.iter().any(|name| name.as_bytes().starts_with(b".")),
            )
        });
        fact.real = real.iter().take(REPORTED_MATCHES).map(|path| named(path)).collect();
        channel.send(&Inspected::Fact(fact))?;
    }
    Ok(())
}

/// The same in a sandbox. In host mode, the policy and the tools still speak in a sandbox's names.
fn folders(root: &Root) -> [(&Path, &Path); 2] {
    [(Path::new(WsPath::MOUNT), root.path()), (Path::new(HOME), &root.home)]
}

fn name_of(root: &Root, real: &Path) -> String {
    let inside = folders(root).into_iter().find_map(|(name, folder)| {
        Some(name.iter().chain(real.strip_prefix(folder).ok()?).collect())
    });
    let path: PathBuf = inside.unwrap_or_else(|| real.into());
    path.to_string_lossy().chars().take(limits::PATH_BYTES).collect()
}

/// The real folder that a name starts in, and the rest of it.
pub fn split<'a>(root: &'a Root, named: &'a Path) -> (&'a Path, &'a Path) {
    let start = folders(root)
        .into_iter()
        .find_map(|(name, folder)| Some((folder, named.strip_prefix(name).ok()?)));
    start.unwrap_or((Path::new("/"), named))
}

/// As a shell does it, a pattern that matches nothing stands for itself.
fn matches(start: &Path, pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![start.to_owned()];
    for part in pattern.iter().filter_map(OsStr::to_str).filter(|part| *part != "/") {
        let mut characters = part.chars();
        let (mut plain, mut is_glob) = (String::new(), false);
        while let Some(character) = characters.next() {
            is_glob |= "*?[".contains(character);
            plain.extend(if character == '\\' { characters.next() } else { Some(character) });
        }
        let mut matched = Vec::new();
        if is_glob && let Ok(glob) = Glob::new(part).map(|glob| glob.compile_matcher()) {
            let fits = |name: OsString| {
                glob.is_match(&name)
                    && (part.starts_with('.') || !name.as_bytes().starts_with(b"."))
            };
            let entries = found.iter().flat_map(fs::read_dir).flatten().flatten();
            matched = entries
                .filter(|entry| fits(entry.file_name()))
                .map(|entry| entry.path())
                .take(MAX_MATCHES)
                .collect();
        }
        found = if matched.is_empty() {
            found.iter().map(|folder| folder.join(&plain)).collect()
        } else {
            matched
        };
    }
    found
}

/// The path need not exist, and nor need what a link on it points to.
pub fn resolve(path: &Path, follows_last: bool) -> PathBuf {
    let mut left: Vec<OsString> = path.iter().rev().map(Into::into).collect();
    let (mut real, mut links) = (PathBuf::new(), 0);
    while let Some(name) = left.pop() {
        if name == ".." {
            real.pop();
            continue;
        }
        real.extend((name != ".").then_some(name));
        // Links in /proc would lead to the daemon's own descriptors.
        if (follows_last || !left.is_empty())
            && links < MAX_LINKS
            && (!real.starts_with("/proc") || real.ends_with("root") || real.ends_with("self"))
            && let Ok(target) = fs::read_link(&real)
        {
            links += 1;
            real.pop();
            left.extend(target.iter().rev().map(Into::into));
        } else if real.starts_with("/proc") && real.ends_with("root") {
            real = "/".into();
        }
    }
    real
}

/// The first thing at or beneath `path` that a checkpoint would leave out, caches aside.
fn unprotected(
    workspace: &Path,
    ignored: &Gitignore,
    file_bytes: u64,
    path: &Path,
) -> Option<PathBuf> {
    let is_cache = |folder: &Path| {
        CACHE_FOLDERS.contains(&folder.file_name().unwrap_or_default().as_bytes())
            || folder.join(OsStr::from_bytes(CACHE_TAG)).exists()
    };
    if !path.starts_with(workspace)
        || path.ancestors().take_while(|above| *above != workspace).any(is_cache)
    {
        return None;
    }
    let mut left = vec![path.to_owned()];
    while let Some(path) = left.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        let relative = path.strip_prefix(workspace).ok()?;
        if found.is_dir() && path != workspace && is_cache(&path) {
            continue;
        } else if ignored.matched_path_or_any_parents(relative, found.is_dir()).is_ignore()
            || (found.is_file()
                && (found.len() > file_bytes
                    || rustix::fs::access(&path, rustix::fs::Access::READ_OK).is_err()))
        {
            return Some(path);
        } else if found.is_dir() {
            let Ok(entries) = fs::read_dir(&path) else { return Some(path) };
            left.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    None
}

/// Text is sent ahead in chunks, and the `Content::Text` that is returned is empty.
fn send_content(
    file: &Path,
    channel: &mut BlockingChannel<calls::Inspect>,
) -> Result<Content, Fault> {
    if !file.is_file() || file.starts_with("/proc") {
        return Ok(Content::Absent);
    }
    let flags = rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::CLOEXEC;
    let Ok(opened) = rustix::fs::open(file, flags, rustix::fs::Mode::empty()).map(fs::File::from)
    else {
        return Ok(Content::Unreadable);
    };
    let mut content = Vec::new();
    (&opened).take(4).read_to_end(&mut content)?;
    if content == b"\x7fELF" {
        return Ok(Content::Program);
    }
    opened.take(limits::SCRIPT_BYTES as u64).read_to_end(&mut content)?;
    if content.len() > limits::SCRIPT_BYTES {
        return Ok(Content::Unreadable);
    }
    for chunk in content.chunks(CHUNK_BYTES) {
        channel.send(&Inspected::Chunk(Bytes::copy_from_slice(chunk)))?;
    }
    Ok(Content::Text(String::new()))
}
