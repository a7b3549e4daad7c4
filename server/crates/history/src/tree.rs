//! How a folder is stored as a git tree.
//!
//! A name that git treats specially, or that starts with `%`, is stored with `%` in front.
//! What a tree cannot hold goes in a blob named `%meta`, one line an entry:
//! `mode 600 NAME` or `skip cache NAME`, with NAME percent-encoded.

use std::collections::BTreeMap;

use choir_api::SkipReason;
use git2::{ObjectType, Oid};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::objects::Objects;
use crate::{HistoryError, Result, Tree};

const META: &[u8] = b"%meta";
pub const ID_BYTES: usize = 20;

const SKIP_WORDS: [(SkipReason, &str); 6] = [
    (SkipReason::Cache, "cache"),
    (SkipReason::Ignored, "ignored"),
    (SkipReason::TooLarge, "large"),
    (SkipReason::TooDeep, "deep"),
    (SkipReason::Unreadable, "unreadable"),
    (SkipReason::Special, "special"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    File {
        blob: Oid,
        mode: u32,
    },
    Link {
        blob: Oid,
    },
    Folder {
        tree: Oid,
        mode: u32,
    },
    /// Something is there, but history does not hold it.
    Skipped(SkipReason),
}

pub type Listing = BTreeMap<Vec<u8>, Entry>;

impl Entry {
    pub fn blob(self) -> Option<Oid> {
        match self {
            Self::File { blob, .. } | Self::Link { blob } => Some(blob),
            _ => None,
        }
    }

    pub fn tree(self) -> Option<Oid> {
        if let Self::Folder { tree, .. } = self { Some(tree) } else { None }
    }

    pub fn mode(self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode, .. } => Some(mode),
            _ => None,
        }
    }
}

/// The listings of several trees side by side: each name once, with what each tree has there.
pub fn align<const N: usize>(
    objects: &Objects,
    trees: [Option<Oid>; N],
) -> Result<BTreeMap<Vec<u8>, [Option<Entry>; N]>> {
    let mut aligned = BTreeMap::new();
    for (side, tree) in trees.into_iter().enumerate() {
        for (name, entry) in tree.map(|tree| read(objects, tree)).transpose()?.unwrap_or_default() {
            aligned.entry(name).or_insert([None; N])[side] = Some(entry);
        }
    }
    Ok(aligned)
}

pub fn write(objects: &mut Objects, listing: &Listing) -> Result<Oid> {
    if listing.is_empty() {
        // git knows this tree without being given it.
        return Ok(Tree::empty().0);
    }
    let (mut rows, mut meta) = (Vec::new(), String::new());
    for (name, entry) in listing {
        let encoded = percent_encode(name, NON_ALPHANUMERIC);
        let (git_mode, id, implied_mode) = match *entry {
            Entry::File { blob, mode } if mode & 0o100 != 0 => ("100755", blob, Some(0o755)),
            Entry::File { blob, .. } => ("100644", blob, Some(0o644)),
            Entry::Link { blob } => ("120000", blob, None),
            Entry::Folder { tree, .. } => ("40000", tree, Some(0o755)),
            Entry::Skipped(reason) => {
                let word = SKIP_WORDS.iter().find(|(known, _)| *known == reason);
                meta += &format!("skip {} {encoded}\n", word.ok_or(HistoryError::Damaged)?.1);
                continue;
            }
        };
        if let Some(mode) = entry.mode().filter(|mode| Some(*mode) != implied_mode) {
            meta += &format!("mode {mode:o} {encoded}\n");
        }
        rows.push((git_mode, escape(name), id));
    }
    if !meta.is_empty() {
        rows.push(("100644", META.to_vec(), objects.add(ObjectType::Blob, meta.into_bytes())?));
    }
    write_rows(objects, rows)
}

/// Each row has git's mode, the name as it is stored, and the object.
pub fn write_rows(objects: &mut Objects, mut rows: Vec<(&str, Vec<u8>, Oid)>) -> Result<Oid> {
    // git sorts a folder as if its name ended in a slash.
    rows.sort_by_cached_key(|(mode, name, _)| {
        [name.as_slice(), if *mode == "40000" { b"/" } else { b"" }].concat()
    });
    let row = |(mode, name, id): &(&str, Vec<u8>, Oid)| {
        [mode.as_bytes(), b" ", name, b"\0", id.as_bytes()].concat()
    };
    objects.add(ObjectType::Tree, rows.iter().flat_map(row).collect())
}

pub fn read(objects: &Objects, tree: Oid) -> Result<Listing> {
    if tree == Tree::empty().0 {
        return Ok(Listing::new());
    }
    let (mut listing, meta) = parse_rows(&objects.read(tree)?).ok_or(HistoryError::Damaged)?;
    if let Some(meta) = meta {
        parse_meta(&objects.read(meta)?, &mut listing).ok_or(HistoryError::Damaged)?;
    }
    Ok(listing)
}

/// The objects that a tree names, and whether each is a tree.
pub fn parts(objects: &Objects, tree: Oid) -> Result<Vec<(Oid, bool)>> {
    if tree == Tree::empty().0 {
        return Ok(Vec::new());
    }
    let (listing, meta) = parse_rows(&objects.read(tree)?).ok_or(HistoryError::Damaged)?;
    let entries = listing
        .into_values()
        .filter_map(|entry| entry.blob().or(entry.tree()).map(|id| (id, entry.tree().is_some())));
    Ok(entries.chain(meta.map(|blob| (blob, false))).collect())
}

fn parse_rows(mut rest: &[u8]) -> Option<(Listing, Option<Oid>)> {
    let (mut listing, mut meta) = (Listing::new(), None);
    while !rest.is_empty() {
        let (head, tail) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
        let (mode, name) = head.split_at(head.iter().position(|byte| *byte == b' ')?);
        let (name, id) = (&name[1..], Oid::from_bytes(tail.get(1..=ID_BYTES)?).ok()?);
        rest = &tail[1 + ID_BYTES..];
        let entry = match mode {
            _ if name == META => {
                meta = Some(id);
                continue;
            }
            b"100644" => Entry::File { blob: id, mode: 0o644 },
            b"100755" => Entry::File { blob: id, mode: 0o755 },
            b"120000" => Entry::Link { blob: id },
            b"40000" => Entry::Folder { tree: id, mode: 0o755 },
            _ => return None,
        };
        listing.insert(name.strip_prefix(b"%").unwrap_or(name).to_vec(), entry);
    }
    Some((listing, meta))
}

fn parse_meta(meta: &[u8], listing: &mut Listing) -> Option<()> {
    for line in str::from_utf8(meta).ok()?.lines() {
        let (fact, name) = line.rsplit_once(' ')?;
        let name: Vec<u8> = percent_decode_str(name).collect();
        match (fact.split_once(' ')?, listing.get_mut(&name)) {
            (("mode", octal), Some(Entry::File { mode, .. } | Entry::Folder { mode, .. })) => {
                *mode = u32::from_str_radix(octal, 8).ok()?;
            }
            (("skip", word), None) => {
                let (reason, _) = SKIP_WORDS.iter().find(|(_, known)| *known == word)?;
                listing.insert(name, Entry::Skipped(*reason));
            }
            _ => return None,
        }
    }
    Some(())
}

fn escape(name: &[u8]) -> Vec<u8> {
    // git also guards the spellings that macOS and Windows would read as its own names.
    let plain: Vec<u8> = name.iter().filter(|b| b.is_ascii()).map(u8::to_ascii_lowercase).collect();
    let special =
        [b".git".as_slice(), b"git", b"gi7", b"%"].iter().any(|start| plain.starts_with(start));
    if special { [b"%", name].concat() } else { name.to_vec() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn name() -> impl Strategy<Value = Vec<u8>> {
        let odd = prop::collection::vec(
            any::<u8>().prop_filter("name", |b| ![0, b'/'].contains(b)),
            3..9,
        );
        prop_oneof![odd, "%{0,2}(meta|\\.git|\\.GIT|git~1|a|a\\.b)".prop_map(String::into_bytes)]
    }

    fn entry() -> impl Strategy<Value = Entry> {
        let blob = crate::objects::id_of(ObjectType::Blob, b"");
        prop_oneof![
            (0..0o10000u32).prop_map(move |mode| Entry::File { blob, mode }),
            (0..0o10000u32).prop_map(|mode| Entry::Folder { tree: Tree::empty().0, mode }),
            Just(Entry::Link { blob }),
            prop::sample::select(&SKIP_WORDS[..]).prop_map(|(reason, _)| Entry::Skipped(reason)),
        ]
    }

    proptest! {
        #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_listing_comes_back_exactly_from_a_store_that_git_accepts(
            listings in prop::collection::vec(prop::collection::btree_map(name(), entry(), 0..20), 1..16)
        ) {
            let folder = tempfile::tempdir().unwrap();
            let store = folder.path().join("history.git");
            let mut objects = Objects::new(&store);
            objects.add(ObjectType::Blob, Vec::new()).unwrap();
            let trees: Vec<Oid> = listings.iter().map(|l| write(&mut objects, l).unwrap()).collect();
            objects.flush().unwrap();
            let reopened = Objects::new(&store);
            for (tree, listing) in trees.into_iter().zip(listings) {
                prop_assert_eq!(read(&reopened, tree).unwrap(), listing);
            }
            let fsck = std::process::Command::new("git").args(["fsck", "--strict"]).current_dir(&store).output().unwrap();
            prop_assert!(fsck.status.success(), "{}", String::from_utf8_lossy(&fsck.stderr));
        }
    }
}
