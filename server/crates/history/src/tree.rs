//! How a folder is stored as a git tree.
//!
//! A name that git treats specially, or that starts with `%`, is stored with `%` in front.
//! What a tree cannot hold goes in a blob named `%meta`, whose lines `docs/history.md` gives.

use std::collections::BTreeMap;

use choir_api::SkipReason;
use choir_daemon_rpc::Unheld;
use git2::{ObjectType, Oid};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::content::Content;
use crate::objects::Objects;
use crate::{HistoryError, Result, Tree};

const META: &[u8] = b"%meta";
pub const ID_BYTES: usize = 20;

const SKIP_WORDS: [(SkipReason, &str); 9] = [
    (SkipReason::Cache, "cache"),
    (SkipReason::Ignored, "ignored"),
    (SkipReason::TooLarge, "large"),
    (SkipReason::TooDeep, "deep"),
    (SkipReason::Unreadable, "unreadable"),
    (SkipReason::Special, "special"),
    (SkipReason::Busy, "busy"),
    (SkipReason::NoRoom, "full"),
    (SkipReason::Unwatched, "unwatched"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    File {
        content: Content,
        mode: u32,
        /// The same for each name of a file that has several, and otherwise zero.
        hard_link: u64,
    },
    Link {
        blob: Oid,
    },
    Folder {
        tree: Oid,
        mode: u32,
    },
    /// Something is there, but history does not hold it.
    Skipped(Unheld),
}

pub type Listing = BTreeMap<Vec<u8>, Entry>;
/// Each name once, with what each of several trees has there.
pub type Aligned<const N: usize> = BTreeMap<Vec<u8>, [Option<Entry>; N]>;

impl Entry {
    pub fn file(content: Content, mode: u32) -> Self {
        Self::File { content, mode, hard_link: 0 }
    }

    pub fn folder(tree: Oid) -> Self {
        Self::Folder { tree, mode: 0o755 }
    }

    /// Of a link, its target.
    pub fn content(self) -> Option<Content> {
        match self {
            Self::File { content, .. } => Some(content),
            Self::Link { blob } => Some(Content::blob(blob)),
            _ => None,
        }
    }

    pub fn tree(self) -> Option<Oid> {
        if let Self::Folder { tree, .. } = self { Some(tree) } else { None }
    }

    pub fn unheld(self) -> Option<Unheld> {
        if let Self::Skipped(unheld) = self { Some(unheld) } else { None }
    }

    pub fn mode(self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode, .. } => Some(mode),
            _ => None,
        }
    }

    /// Without what only says which file it is.
    pub fn seen(self) -> Self {
        match self {
            Self::File { content, mode, .. } => Self::file(content, mode),
            Self::Skipped(unheld) => Self::Skipped(Unheld { identity: 0, ..unheld }),
            other => other,
        }
    }

    /// Takes the form of `newer`, if it is the same thing as release 0.1.0 stored it.
    fn upgrade(&mut self, objects: &Objects, newer: Self) -> Result<()> {
        match (self, newer) {
            (Self::File { content, .. }, Self::File { content: chunked, .. })
                if content.is_uncut_form_of(objects, chunked)? =>
            {
                *content = chunked;
            }
            (Self::Skipped(old), Self::Skipped(new)) if *old == Unheld::new(new.reason) => {
                *old = new;
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn align<const N: usize>(objects: &Objects, trees: [Option<Oid>; N]) -> Result<Aligned<N>> {
    let mut aligned = Aligned::new();
    for (side, tree) in trees.into_iter().enumerate() {
        for (name, entry) in tree.map(|tree| read(objects, tree)).transpose()?.unwrap_or_default() {
            aligned.entry(name).or_insert([None; N])[side] = Some(entry);
        }
    }
    for sides in aligned.values_mut() {
        for newer in sides.iter().flatten().copied().collect::<Vec<_>>() {
            sides.iter_mut().flatten().try_for_each(|side| side.upgrade(objects, newer))?;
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
        let mut note = |fact: String| {
            meta += &format!("{fact} {}\n", percent_encode(name, NON_ALPHANUMERIC));
        };
        let (git_mode, id, implied_mode) = match *entry {
            Entry::File { content, .. } if content.is_chunked => {
                note("chunks".into());
                ("40000", content.id, Some(0o644))
            }
            Entry::File { content, mode, .. } if mode & 0o100 != 0 => {
                ("100755", content.id, Some(0o755))
            }
            Entry::File { content, .. } => ("100644", content.id, Some(0o644)),
            Entry::Link { blob } => ("120000", blob, None),
            Entry::Folder { tree, .. } => ("40000", tree, Some(0o755)),
            Entry::Skipped(Unheld { reason, identity, version }) => {
                let word = SKIP_WORDS.iter().find(|(known, _)| *known == reason);
                note(format!("skip {}", word.ok_or(HistoryError::Damaged)?.1));
                if (identity, version) != (0, 0) {
                    note(format!("seen {identity:x} {version:x}"));
                }
                continue;
            }
        };
        if let Some(mode) = entry.mode().filter(|mode| Some(*mode) != implied_mode) {
            note(format!("mode {mode:o}"));
        }
        if let Entry::File { hard_link: group @ 1.., .. } = entry {
            note(format!("link {group:x}"));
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
    fn key<'a>((mode, name, _): &'a (&str, Vec<u8>, Oid)) -> impl Iterator<Item = &'a u8> {
        name.iter().chain((*mode == "40000").then_some(&b'/'))
    }
    rows.sort_by(|one, other| key(one).cmp(key(other)));
    let mut bytes = Vec::new();
    for (mode, name, id) in &rows {
        [mode.as_bytes(), b" ", name, b"\0", id.as_bytes()]
            .iter()
            .for_each(|part| bytes.extend_from_slice(part));
    }
    objects.add(ObjectType::Tree, bytes)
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

/// The objects that a folder or a chunk list names, and whether each is a tree.
pub fn parts(objects: &Objects, tree: Oid) -> Result<Vec<(Oid, bool)>> {
    if tree == Tree::empty().0 {
        return Ok(Vec::new());
    }
    let (listing, meta) = parse_rows(&objects.read(tree)?).ok_or(HistoryError::Damaged)?;
    let entries = listing.into_values().filter_map(|entry| {
        entry.tree().map(|tree| (tree, true)).or(entry.content().map(|blob| (blob.id, false)))
    });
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
            b"100644" => Entry::file(Content::blob(id), 0o644),
            b"100755" => Entry::file(Content::blob(id), 0o755),
            b"120000" => Entry::Link { blob: id },
            b"40000" => Entry::folder(id),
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
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        match (&fact.split(' ').collect::<Vec<_>>()[..], listing.get_mut(&name)) {
            (["mode", octal], Some(Entry::File { mode, .. } | Entry::Folder { mode, .. })) => {
                *mode = u32::from_str_radix(octal, 8).ok()?;
            }
            (["chunks"], Some(entry)) => {
                *entry = Entry::file(Content { id: entry.tree()?, is_chunked: true }, 0o644);
            }
            (["link", group], Some(Entry::File { hard_link, .. })) => *hard_link = hex(group)?,
            (["skip", word], None) => {
                let (reason, _) = SKIP_WORDS.iter().find(|(_, known)| known == word)?;
                listing.insert(name, Entry::Skipped(Unheld::new(*reason)));
            }
            (["seen", identity, version], Some(Entry::Skipped(unheld))) => {
                (unheld.identity, unheld.version) = (hex(identity)?, hex(version)?);
            }
            _ => return None,
        }
    }
    Some(())
}

fn escape(name: &[u8]) -> Vec<u8> {
    // git also guards the spellings that macOS and Windows would read as its own names.
    let plain = || name.iter().filter(|b| b.is_ascii()).map(u8::to_ascii_lowercase);
    let special =
        [".git", "git", "gi7", "%"].iter().any(|start| plain().take(start.len()).eq(start.bytes()));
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
            (0..0o10000u32, any::<bool>(), 0..3u64).prop_map(
                move |(mode, is_chunked, hard_link)| {
                    let id = if is_chunked { Tree::empty().0 } else { blob };
                    Entry::File { content: Content { id, is_chunked }, mode, hard_link }
                }
            ),
            (0..0o10000u32).prop_map(|mode| Entry::Folder { tree: Tree::empty().0, mode }),
            Just(Entry::Link { blob }),
            (prop::sample::select(&SKIP_WORDS[..]), 0..20u64, 0..2u64).prop_map(
                |((reason, _), identity, version)| Entry::Skipped(Unheld {
                    reason,
                    identity,
                    version
                })
            ),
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
