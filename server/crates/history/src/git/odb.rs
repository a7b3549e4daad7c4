//! Finding objects and reading commits in a repository's loose files and packs.
//!
//! Whatever cannot be read counts as absent.

use std::cell::{Cell, RefCell};
use std::collections::{BinaryHeap, HashMap};
use std::io::{BufReader, Read};

use flate2::bufread::ZlibDecoder;
use git2::Oid;

use super::GitDir;
use super::refs::is_id;
use crate::Result;
use crate::content::Reader;
use crate::objects::Objects;
use crate::tree::{self, Entry, Listing};

const COMMIT_BYTES: usize = 4 * 1024 * 1024;
const DELTA_DEPTH: usize = 250;
const WALKED_COMMITS: usize = 50_000;
const PARENTS: usize = 256;
/// Of all that is unpacked to answer questions about one repository. Each look counts as a kilobyte.
const READ_BYTES: usize = 512 * 1024 * 1024;
const IDS_AT: u64 = crate::pack::INDEX_IDS_AT as u64;

pub struct Odb<'a> {
    objects: &'a Objects,
    folders: Vec<Listing>,
    loose: RefCell<HashMap<Oid, Listing>>,
    pub packs: Vec<Pack<'a>>,
    allowance: Cell<usize>,
}

pub struct Pack<'a> {
    /// Without its ending.
    pub name: Vec<u8>,
    index: Reader<'a>,
    data: Reader<'a>,
    id_bytes: usize,
}

impl<'a> Odb<'a> {
    /// The objects of all these together.
    pub fn open(objects: &'a Objects, sides: &[&GitDir], id_bytes: usize) -> Result<Self> {
        let mut odb = Self {
            objects,
            folders: Vec::new(),
            loose: RefCell::default(),
            packs: Vec::new(),
            allowance: Cell::new(READ_BYTES),
        };
        for stored in sides.iter().filter_map(|side| side.get("objects")?.tree()) {
            let folder = tree::read(objects, stored)?;
            let packs =
                GitDir::open(objects, folder.get(&b"pack"[..]).and_then(|entry| entry.tree()))?;
            for name in packs.listing.keys().filter_map(|name| name.strip_suffix(b".idx")) {
                let file = |ending: &[u8]| packs.listing.get(&[name, ending].concat())?.content();
                if let Some((index, data)) = file(b".idx").zip(file(b".pack")) {
                    let (index, data) = (Reader::new(objects, index)?, Reader::new(objects, data)?);
                    odb.packs.push(Pack { name: name.into(), index, data, id_bytes });
                }
            }
            odb.folders.push(folder);
        }
        Ok(odb)
    }

    pub fn has(&self, id: &[u8]) -> bool {
        self.packs.iter().any(|pack| pack.place_of(id).is_some()) || self.loose(id).is_some()
    }

    pub fn has_hex(&self, id: &str) -> bool {
        hex::decode(id).is_ok_and(|id| self.has(&id))
    }

    fn loose(&self, id: &[u8]) -> Option<Entry> {
        let (name, mut known) = (hex::encode(id), self.loose.borrow_mut());
        let (first, rest) = name.as_bytes().split_at_checked(2)?;
        self.folders.iter().find_map(|folder| {
            let tree = folder.get(first)?.tree()?;
            let read = || tree::read(self.objects, tree).unwrap_or_default();
            known.entry(tree).or_insert_with(read).get(rest).copied()
        })
    }

    /// Its time and its parents.
    fn commit(&self, id: &[u8]) -> Option<(i64, Vec<Vec<u8>>)> {
        let charge = |bytes: Vec<u8>| {
            self.allowance.update(|left| left.saturating_sub(bytes.len().max(1024)));
            (self.allowance.get() > 0).then_some(bytes)
        };
        charge(Vec::new())?;
        let packed = self.packs.iter().find_map(|pack| pack.read(pack.offset_of(id)?, charge));
        let commit = packed.or_else(|| {
            let file = Reader::new(self.objects, self.loose(id)?.content()?).ok()?;
            let object = charge(inflate(file.from(0))?)?;
            Some(object.splitn(2, |byte| *byte == 0).nth(1)?.to_vec())
        })?;
        let commit = String::from_utf8_lossy(&commit);
        let field = |name| {
            commit
                .lines()
                .take_while(|line| !line.is_empty())
                .filter_map(move |line| line.strip_prefix(name))
        };
        let time = field("committer ").next()?.rsplit(' ').nth(1)?.parse().unwrap_or(0);
        let parents = field("parent ").take(PARENTS).filter(|id| is_id(id));
        Some((time, parents.filter_map(|id| hex::decode(id).ok()).collect()))
    }

    pub fn lacks_a_parent_of(&self, id: &str) -> bool {
        let commit = hex::decode(id).ok().and_then(|id| self.commit(&id));
        commit.is_some_and(|(_, parents)| !parents.iter().all(|parent| self.has(parent)))
    }

    /// How many commits only `one` leads to, and how many only `other`. `None` if it cannot tell.
    pub fn apart(&self, one: &str, other: &str) -> Option<[usize; 2]> {
        const BOTH: u8 = 3;
        let (mut reached, mut queue) = (HashMap::<Vec<u8>, u8>::new(), BinaryHeap::new());
        for (id, side) in [(one, 1), (other, 2)] {
            let id = hex::decode(id).ok()?;
            *reached.entry(id.clone()).or_default() |= side;
            queue.push((self.commit(&id)?, id));
        }
        // Commits can share a second, so the walk goes on until it is past every one-sided commit.
        let mut oldest = i64::MAX;
        for _ in (0..WALKED_COMMITS).take_while(|_| self.allowance.get() > 0) {
            if queue.iter().all(|((time, _), id)| reached[id] == BOTH && *time < oldest) {
                return Some(
                    [1, 2].map(|side| reached.values().filter(|from| **from == side).count()),
                );
            }
            let ((time, parents), id) = queue.pop()?;
            let from = reached[&id];
            oldest = if from == BOTH { oldest } else { oldest.min(time) };
            for parent in parents {
                let known = reached.get(&parent).copied().unwrap_or(0);
                // A shallow clone lacks its oldest commits' parents.
                if let Some(commit) =
                    (known | from != known).then(|| self.commit(&parent)).flatten()
                {
                    reached.insert(parent.clone(), known | from);
                    queue.push((commit, parent));
                }
            }
        }
        None
    }
}

impl Pack<'_> {
    fn number(&self, at: u64) -> Option<u64> {
        Some(u32::from_be_bytes(self.index.bytes(at, 4)?.try_into().ok()?).into())
    }

    fn id_at(&self, place: u64) -> Option<Vec<u8>> {
        self.index.bytes(IDS_AT + place * self.id_bytes as u64, self.id_bytes)
    }

    pub fn ids(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.number(IDS_AT - 4).unwrap_or(0)).map_while(|place| self.id_at(place))
    }

    fn place_of(&self, id: &[u8]) -> Option<u64> {
        let first = u64::from(*id.first()?);
        let mut low = if first == 0 { 0 } else { self.number(4 + first * 4)? };
        let mut high = self.number(8 + first * 4)?;
        while low < high {
            let middle = low.midpoint(high);
            match self.id_at(middle)?.as_slice().cmp(id) {
                std::cmp::Ordering::Equal => return Some(middle),
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }

    fn offset_of(&self, id: &[u8]) -> Option<u64> {
        let (place, count) = (self.place_of(id)?, self.number(IDS_AT - 4)?);
        let offsets_at = IDS_AT + count * (self.id_bytes as u64 + 4);
        let offset = self.number(offsets_at + place * 4)?;
        let Some(large) = offset.checked_sub(1 << 31) else { return Some(offset) };
        let at = offsets_at + count * 4 + large * 8;
        Some(self.number(at)? << 32 | self.number(at + 4)?)
    }

    fn read(
        &self,
        mut offset: u64,
        charge: impl Fn(Vec<u8>) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let (mut deltas, mut delta_bytes) = (Vec::new(), 0);
        while deltas.len() < DELTA_DEPTH && delta_bytes <= COMMIT_BYTES {
            let mut source = self.data.from(offset);
            let mut next = || {
                let mut byte = [0];
                source.read_exact(&mut byte).ok().map(|()| byte[0])
            };
            let first = next()?;
            if first & 0x80 != 0 {
                size_number(&mut next)?;
            }
            offset = match first >> 4 & 7 {
                6 => offset.checked_sub(offset_number(next)?)?,
                7 => self
                    .offset_of(&(0..self.id_bytes).map(|_| next()).collect::<Option<Vec<_>>>()?)?,
                _ => {
                    let base = charge(inflate(source)?)?;
                    return deltas
                        .into_iter()
                        .rev()
                        .try_fold(base, |base, delta| charge(patched(base, delta)?));
                }
            };
            let delta = charge(inflate(source)?)?;
            delta_bytes += delta.len();
            deltas.push(delta);
        }
        None
    }
}

fn inflate(source: impl Read) -> Option<Vec<u8>> {
    let (source, mut bytes) = (BufReader::with_capacity(1024, source), Vec::new());
    ZlibDecoder::new(source).take(COMMIT_BYTES as u64).read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// Passes over one.
fn size_number(mut next: impl FnMut() -> Option<u8>) -> Option<()> {
    (0..10).map_while(|_| next()).any(|byte| byte & 0x80 == 0).then_some(())
}

pub fn offset_number(mut next: impl FnMut() -> Option<u8>) -> Option<u64> {
    let mut byte = next()?;
    let mut number = u64::from(byte & 0x7f);
    while byte & 0x80 != 0 {
        byte = next()?;
        number = number.checked_add(1)?.checked_mul(128)? | u64::from(byte & 0x7f);
    }
    Some(number)
}

fn patched(base: Vec<u8>, delta: Vec<u8>) -> Option<Vec<u8>> {
    let (mut rest, mut made) = (delta.as_slice(), Vec::new());
    (0..2).try_for_each(|_| size_number(|| rest.split_off_first().copied()))?;
    while let Some(&command) = rest.split_off_first().filter(|_| made.len() <= COMMIT_BYTES) {
        if command & 0x80 == 0 {
            made.extend(rest.split_off(..usize::from(command))?);
            continue;
        }
        // Each of its low bits says whether one byte of the offset or the length follows.
        let mut fields = 0;
        for bit in (0..7).filter(|bit| command >> bit & 1 != 0) {
            fields |= u64::from(*rest.split_off_first()?) << (8 * bit);
        }
        let (offset, length) = (fields as u32 as usize, (fields >> 32) as usize);
        made.extend(base.get(offset..)?.get(..if length == 0 { 0x10000 } else { length })?);
    }
    Some(made)
}
