//! `HEAD` and the refs, the same whether they are loose or packed.

use std::collections::BTreeMap;

use choir_api::WsPath;
use git2::Oid;

use super::GitDir;
use crate::Result;
use crate::content::Content;
use crate::objects::Objects;
use crate::paths::edit;
use crate::tree::Entry;

pub const HEAD: &str = "HEAD";
pub const STASH: &str = "refs/stash";
pub const BRANCHES: &str = "refs/heads/";
pub const TAGS: &str = "refs/tags/";
pub const REMOTES: &str = "refs/remotes/";
const REF_BYTES: usize = 4096;

/// By name. A value is an id in hex, or `ref: ` and a name.
#[derive(Clone, Default, PartialEq)]
pub struct Refs(pub BTreeMap<String, String>);

pub fn is_id(value: &str) -> bool {
    matches!(value.len(), 40 | 64) && value.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The ref that a symbolic one points to.
pub fn target(value: &str) -> Option<&str> {
    value.strip_prefix("ref: ")
}

/// No ref has a backslash in its name, so one can stand before a byte that is not text.
fn text(bytes: &[u8]) -> String {
    let part = |part: std::str::Utf8Chunk| {
        part.valid().to_owned() + &part.invalid().escape_ascii().to_string()
    };
    bytes.utf8_chunks().map(part).collect()
}

fn bytes(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([&[byte], &part.as_bytes()[2..]].concat()),
            None => bytes.extend([b"\\x", part.as_bytes()].concat()),
        }
    }
    bytes
}

pub fn path_of(name: &str) -> Option<WsPath> {
    WsPath::parse(bytes(name)).ok()
}

/// The ref that a file beneath `logs` is the reflog of.
pub fn of_log(path: &WsPath) -> String {
    text(path.as_bytes().strip_prefix(b"logs/").unwrap_or_default())
}

fn packed_line(line: &[u8]) -> Option<(String, String)> {
    let line = text(line.trim_ascii_end());
    let (id, name) =
        line.split_once(' ').filter(|(id, name)| is_id(id) && name.starts_with("refs/"))?;
    path_of(name).map(|_| (name.into(), id.into()))
}

impl Refs {
    pub fn read(objects: &Objects, folder: &GitDir) -> Result<Self> {
        let packed = folder.bytes(objects, "packed-refs")?.unwrap_or_default();
        let mut all: BTreeMap<_, _> =
            packed.split(|byte| *byte == b'\n').filter_map(packed_line).collect();
        for (path, entry) in
            folder.files(objects, "refs")?.into_iter().chain(folder.files(objects, HEAD)?)
        {
            if let Entry::File { content, .. } = entry
                && !path.name().ends_with(b".lock")
                && !path.name().starts_with(b".")
            {
                let value = content.read(objects, REF_BYTES)?.unwrap_or_default();
                all.insert(text(path.as_bytes()), text(value.trim_ascii()));
            }
        }
        Ok(Self(all))
    }

    pub fn are_packed_soundly(objects: &Objects, folder: &GitDir) -> Result<bool> {
        let packed = folder.bytes(objects, "packed-refs")?.unwrap_or_default();
        let is_sound = |line: &[u8]| {
            matches!(line.first(), None | Some(b'#' | b'^')) || packed_line(line).is_some()
        };
        Ok(packed.split(|byte| *byte == b'\n').all(is_sound))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.0.remove(name);
        self.0.extend(value.map(|value| (name.into(), value.into())));
    }

    pub fn current_branch(&self) -> Option<&str> {
        self.get(HEAD).and_then(target)
    }

    pub fn head_commit(&self) -> Option<&str> {
        self.get(self.current_branch().unwrap_or(HEAD))
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(String::as_str).filter(|value| is_id(value))
    }

    /// A ref that cannot exist together with `name`, because one would be a folder of the other.
    pub fn in_the_way_of(&self, name: &str) -> Option<&str> {
        let above = name.match_indices('/').find_map(|(at, _)| self.0.get_key_value(&name[..at]));
        let folder = format!("{name}/");
        let beneath =
            self.0.range(folder.clone()..).next().filter(|(other, _)| other.starts_with(&folder));
        above.or(beneath).map(|(name, _)| name.as_str())
    }

    /// Gives `id` a name such as `main-kept`, unless it has that name already.
    pub fn add_beside(&mut self, name: &str, word: &str, id: &str) {
        let name = if name == HEAD { &format!("{BRANCHES}detached") } else { name };
        // A ref in the way of its folder is in the way of any name there.
        let name = &match self.in_the_way_of(name).filter(|other| other.len() < name.len()) {
            Some(other) => format!("{other}{}", name[other.len()..].replace('/', "-")),
            None => name.into(),
        };
        let numbered = |number| match number {
            1 => format!("{name}-{word}"),
            _ => format!("{name}-{word}-{number}"),
        };
        let is_free = |name: &String| {
            self.get(name).is_none_or(|taken| taken == id) && self.in_the_way_of(name).is_none()
        };
        if let Some(name) = (1..self.0.len() + 2).map(numbered).find(is_free) {
            self.set(&name, Some(id));
        }
    }

    /// The git directory `tree`, with these refs. As git does, it writes a changed ref loose.
    pub fn write(&self, objects: &mut Objects, tree: Oid) -> Result<Oid> {
        let folder = GitDir::open(objects, Some(tree))?;
        let (old, mut edits) = (Self::read(objects, &folder)?, Vec::new());
        let mode = folder.get(HEAD).and_then(Entry::mode).unwrap_or(0o644);
        for (name, value) in self.0.iter().filter(|(name, value)| old.get(name) != Some(value)) {
            let content = Content::add(objects, bytes(&format!("{value}\n")))?;
            edits.extend(path_of(name).map(|path| (path, Some(Entry::file(content, mode)))));
        }
        let gone = old.0.keys().filter(|name| self.get(name).is_none());
        edits.extend(gone.filter_map(|name| Some((path_of(name)?, None))));

        let (packed, mut kept, mut stays) =
            (folder.bytes(objects, "packed-refs")?.unwrap_or_default(), Vec::new(), true);
        for line in packed.split_inclusive(|byte| *byte == b'\n') {
            // A line that starts with `^` belongs to the one before.
            if !line.starts_with(b"^") {
                stays = packed_line(line).is_none_or(|(name, _)| self.get(&name).is_some());
            }
            kept.extend(line.iter().filter(|_| stays));
        }
        if kept != packed {
            let content = Content::add(objects, kept)?;
            edits.push((WsPath::parse("packed-refs")?, Some(Entry::file(content, mode))));
        }
        edit(objects, tree, &edits)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_that_is_not_text_keeps_its_bytes() {
        for name in [&b"refs/heads/caf\xe9/\xff\xfe"[..], "refs/heads/café".as_bytes()] {
            assert_eq!(super::bytes(&super::text(name)), name);
        }
    }
}
