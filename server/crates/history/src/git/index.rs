//! The index: what is staged, apart from the stamps that `git status` keeps renewing.

use std::collections::{BTreeMap, BTreeSet};

use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::merge::one_sided;

const STAMP_BYTES: usize = 40;
const MODE: std::ops::Range<usize> = 24..28;
const EXTENDED: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;
/// Version 4 lets a short entry stand for a long path.
const PATH_BYTES: usize = 256 * 1024 * 1024;

#[derive(Clone)]
struct Stage {
    stamp: [u8; STAMP_BYTES],
    id: Vec<u8>,
    /// The stage and "assume unchanged", then "skip worktree" and "intent to add".
    flags: [u16; 2],
}

impl PartialEq for Stage {
    fn eq(&self, other: &Self) -> bool {
        (&self.stamp[MODE], &self.id, self.flags) == (&other.stamp[MODE], &other.id, other.flags)
    }
}

#[derive(Default, PartialEq)]
pub struct Index {
    /// A path has several stages while it is in conflict.
    paths: BTreeMap<Vec<u8>, Vec<Stage>>,
    /// The extensions without which the entries cannot be understood, as in a split index.
    required: Vec<u8>,
}

impl Index {
    /// No bytes are an empty index.
    pub fn parse(bytes: &[u8], id_bytes: usize) -> Option<Self> {
        let mut index = Self::default();
        if bytes.is_empty() {
            return Some(index);
        }
        let mut rest = bytes.get(..bytes.len().checked_sub(id_bytes)?)?.strip_prefix(b"DIRC")?;
        let version = u32::from_be_bytes(take(&mut rest)?);
        let (mut path, mut path_bytes) = (Vec::new(), 0);
        for _ in 0..u32::from_be_bytes(take(&mut rest)?) {
            let (start, stamp) = (rest.len(), take(&mut rest)?);
            let id = rest.split_off(..id_bytes)?.to_vec();
            let flags = u16::from_be_bytes(take(&mut rest)?);
            let more = if flags & EXTENDED == 0 { 0 } else { u16::from_be_bytes(take(&mut rest)?) };
            let dropped = match version {
                2 | 3 => path.len(),
                4 => super::odb::offset_number(|| rest.split_off_first().copied())? as usize,
                _ => return None,
            };
            path.truncate(path.len().checked_sub(dropped)?);
            path.extend(rest.split_off(..rest.iter().position(|byte| *byte == 0)?)?);
            rest.split_off(..if version == 4 { 1 } else { 8 - (start - rest.len()) % 8 })?;
            path_bytes = Some(path_bytes + path.len()).filter(|sum| *sum <= PATH_BYTES)?;
            let stage = Stage { stamp, id, flags: [flags & !(EXTENDED | NAME_LENGTH), more] };
            index.paths.entry(path.clone()).or_default().push(stage);
        }
        while !rest.is_empty() {
            let name: [u8; 4] = take(&mut rest)?;
            let length = u32::from_be_bytes(take(&mut rest)?);
            let body = rest.split_off(..length as usize)?;
            if !name[0].is_ascii_uppercase() {
                index.required.extend([&name, body].concat());
            }
        }
        Some(index)
    }

    pub fn differences(&self, other: &Self) -> usize {
        let paths: BTreeSet<_> = self.paths.keys().chain(other.paths.keys()).collect();
        paths.into_iter().filter(|path| self.paths.get(*path) != other.paths.get(*path)).count()
    }

    /// Path by path. Also counts the paths that stay ours because both sides changed them.
    pub fn merge(sides @ [_, ours, _]: [&Self; 3]) -> Option<(Self, usize)> {
        if sides.iter().any(|side| !side.required.is_empty()) {
            return None;
        }
        let (mut merged, mut clashes) = (Self::default(), 0);
        for path in sides.iter().flat_map(|side| side.paths.keys()).collect::<BTreeSet<_>>() {
            let stages = one_sided(sides.map(|side| side.paths.get(path)));
            clashes += usize::from(stages.is_none());
            merged.paths.extend(
                stages.unwrap_or(ours.paths.get(path)).map(|all| (path.clone(), all.clone())),
            );
        }
        // A name cannot be both a file and a folder. Ours is known to be sound.
        let is_beneath_file = |path: &Vec<u8>| {
            (0..path.len()).any(|at| path[at] == b'/' && merged.paths.contains_key(&path[..at]))
        };
        (!merged.paths.keys().any(is_beneath_file)).then_some((merged, clashes))
    }

    /// Without the other extensions, which git makes again.
    pub fn to_bytes(&self, id_bytes: usize) -> Vec<u8> {
        let all =
            || self.paths.iter().flat_map(|(path, all)| all.iter().map(move |one| (path, one)));
        let version: u32 = if all().any(|(_, stage)| stage.flags[1] != 0) { 3 } else { 2 };
        let mut bytes =
            [*b"DIRC", version.to_be_bytes(), (all().count() as u32).to_be_bytes()].concat();
        for (path, Stage { stamp, id, flags: [flags, more] }) in all() {
            let (start, length) = (bytes.len(), path.len().min(NAME_LENGTH.into()) as u16);
            bytes.extend([stamp.as_slice(), id].concat());
            bytes.extend((flags | length | if *more == 0 { 0 } else { EXTENDED }).to_be_bytes());
            bytes.extend(more.to_be_bytes().iter().filter(|_| *more != 0));
            bytes.extend(path);
            bytes.resize(bytes.len() + 8 - (bytes.len() - start) % 8, 0);
        }
        let sum = if id_bytes == 32 {
            Sha256::digest(&bytes).to_vec()
        } else {
            Sha1::digest(&bytes).to_vec()
        };
        [bytes, sum].concat()
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}
