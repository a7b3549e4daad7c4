//! A repository's objects are only ever added back, and only where they are missing.

use choir_api::WsPath;

use super::odb::Odb;
use super::refs::{HEAD, Refs, is_id, target};
use super::{GitDir, Part};
use crate::Result;
use crate::objects::Objects;
use crate::paths::{Edit, entry_at, leaves};
use crate::tree::{self, Entry};

/// Beside a pack's index. Its bitmap is left out, since git wants only one in a repository.
const PACK_ENDINGS: [&str; 6] = ["idx", "pack", "rev", "promisor", "keep", "mtimes"];

#[derive(Default)]
pub struct Missing {
    /// The files that hold them.
    pub edits: Vec<Edit>,
    pub objects: usize,
}

/// What `theirs` holds and `ours` does not. With a `base`, also the files that were spoilt since.
pub fn missing(
    objects: &Objects,
    base: Option<&GitDir>,
    ours: &GitDir,
    theirs: &GitDir,
) -> Result<Missing> {
    let mut differing = Vec::new();
    for (name, entry) in theirs.part(Part::Storage) {
        let sides = [
            base.and_then(|base| base.listing.get(&name).copied()),
            ours.listing.get(&name).copied(),
        ];
        compare(objects, WsPath::root().join(&name)?, sides, entry, &mut differing)?;
    }
    let mut missing = Missing::default();
    if differing.is_empty() {
        return Ok(missing);
    }
    let id_bytes = theirs.id_bytes(objects)?;
    let (our_odb, their_odb) =
        (Odb::open(objects, &[ours], id_bytes)?, Odb::open(objects, &[theirs], id_bytes)?);
    let mut needed_packs = Vec::new();
    for pack in &their_odb.packs {
        let start = [&pack.name[..], b"."].concat();
        if differing.iter().any(|(path, ..)| path.name().starts_with(&start)) {
            let lacked = pack.ids().filter(|id| !our_odb.has(id)).count();
            missing.objects += lacked;
            needed_packs.extend((lacked > 0).then_some(&pack.name));
        }
    }
    // Such a pack may be carried over from a copy, and is no use without its index.
    let their_packs = GitDir::open(
        objects,
        entry_at(objects, theirs.tree, &WsPath::parse("objects/pack")?)?.and_then(Entry::tree),
    )?;
    let is_unheld =
        |pack: &str| their_packs.get(&format!("{pack}.pack")).and_then(Entry::unheld).is_some();
    for (path, entry, is_spoilt) in differing {
        let text = path.to_string();
        let (is_needed, is_object) = match text.split('/').collect::<Vec<_>>()[..] {
            ["objects", "pack", name] => {
                let (pack, ending) = name.rsplit_once('.').unwrap_or_default();
                let is_lacked =
                    is_unheld(pack) || needed_packs.iter().any(|needed| *needed == pack.as_bytes());
                (
                    PACK_ENDINGS.contains(&ending) && (is_lacked || is_spoilt),
                    is_spoilt && ending == "pack",
                )
            }
            ["objects", "info", name] => (name == "alternates", name == "alternates"),
            ["objects", first, rest] if is_id(&format!("{first}{rest}")) => {
                let is_needed = is_spoilt || !our_odb.has_hex(&format!("{first}{rest}"));
                (is_needed, is_needed)
            }
            ["lfs", "objects", ..] => (true, true),
            ["objects" | "lfs", ..] => (false, false),
            _ => (!is_spoilt, false),
        };
        missing.objects += usize::from(is_object);
        missing.edits.extend(is_needed.then_some((path, Some(entry))));
    }
    Ok(missing)
}

/// Finds the files of `theirs` that we lack, or have in a form that only the change gave them.
fn compare(
    objects: &Objects,
    path: WsPath,
    [base, ours]: [Option<Entry>; 2],
    theirs: Entry,
    found: &mut Vec<(WsPath, Entry, bool)>,
) -> Result<()> {
    match (ours, theirs) {
        (Some(ours), _) if ours == theirs => {}
        (Some(Entry::Folder { tree: our_tree, .. }), Entry::Folder { tree, .. }) => {
            let trees = [base.and_then(Entry::tree), Some(our_tree), Some(tree)];
            for (name, [base, ours, theirs]) in tree::align(objects, trees)? {
                if let Some((path, theirs)) = path.join(&name).ok().zip(theirs) {
                    compare(objects, path, [base, ours], theirs, found)?;
                }
            }
        }
        (None, _) => {
            let files = leaves(objects, path, theirs)?.into_iter();
            found.extend(
                files
                    .filter(|(_, file)| file.content().is_some())
                    .map(|(path, file)| (path, file, false)),
            );
        }
        (Some(Entry::File { content, .. }), Entry::File { content: other, .. })
            if base == ours && content != other =>
        {
            found.push((path, theirs, true));
        }
        _ => {}
    }
    Ok(())
}

/// Whether git could work in it, as far as a quick look can tell.
pub fn is_healthy(objects: &Objects, folder: &GitDir, refs: &Refs) -> Result<bool> {
    let is_sound =
        |value: &str| is_id(value) || target(value).is_some_and(|name| name.starts_with("refs/"));
    if !refs.get(HEAD).is_some_and(is_sound) || folder.has("commondir") {
        return Ok(refs.get(HEAD).is_some_and(is_sound));
    }
    if ["objects", "refs"].iter().any(|name| folder.get(name).and_then(Entry::tree).is_none())
        || !refs.head_commit().is_none_or(is_sound)
        || !Refs::are_packed_soundly(objects, folder)?
    {
        return Ok(false);
    }
    // Objects that history cannot see may well be there.
    let mut stored = GitDir::open(objects, folder.get("objects").and_then(Entry::tree))?;
    if stored.bytes(objects, "info/alternates")?.is_some() {
        return Ok(true);
    }
    stored = GitDir::open(objects, stored.get("pack").and_then(Entry::tree))?;
    if stored.listing.values().any(|entry| entry.unheld().is_some()) {
        return Ok(true);
    }
    let odb = Odb::open(objects, &[folder], folder.id_bytes(objects)?)?;
    Ok(refs.ids().all(|id| odb.has_hex(id)))
}

/// Whether `ours` has none of the commits that the refs of an earlier repository named.
pub fn is_another(objects: &Objects, ours: &GitDir, earlier: &Refs) -> Result<bool> {
    let odb = Odb::open(objects, &[ours], ours.id_bytes(objects)?)?;
    let borrows =
        ours.has("commondir") || ours.bytes(objects, "objects/info/alternates")?.is_some();
    Ok(!borrows && earlier.ids().next().is_some() && !earlier.ids().any(|id| odb.has_hex(id)))
}
