//! A file's bytes, whether they are one blob or a list of chunks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;

use choir_daemon_rpc::chunks::{self, ChunkList, UNCUT_BYTES};
use git2::{ObjectType, Oid};

use crate::objects::Objects;
use crate::{HistoryError, Result};

const CACHED_CHUNKS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Content {
    pub id: Oid,
    pub is_chunked: bool,
}

impl Content {
    pub fn blob(id: Oid) -> Self {
        Self { id, is_chunked: false }
    }

    pub fn of_list(objects: &mut Objects, list: ChunkList) -> Result<Self> {
        Ok(Self { id: objects.add(ObjectType::Tree, list.rows)?, is_chunked: true })
    }

    pub fn add(objects: &mut Objects, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() as u64 <= UNCUT_BYTES {
            return objects.add(ObjectType::Blob, bytes).map(Self::blob);
        }
        let mut list = ChunkList::default();
        chunks::cut(bytes.as_slice(), |chunks| {
            for chunk in chunks {
                objects.add(ObjectType::Blob, chunk.to_vec())?;
                list.push(&chunks::blob_id(chunk), chunk.len());
            }
            Result::Ok(())
        })?;
        Self::of_list(objects, list)
    }

    /// Its blobs in order, each with the offset at which it ends.
    pub fn blobs(self, objects: &Objects) -> Result<Vec<(Oid, u64)>> {
        if !self.is_chunked {
            return Ok(vec![(self.id, objects.size(self.id)? as u64)]);
        }
        let rows = ChunkList::parse(&objects.read(self.id)?).ok_or(HistoryError::Damaged)?;
        rows.into_iter().map(|(id, end)| Ok((Oid::from_bytes(&id)?, end))).collect()
    }

    pub fn size(self, objects: &Objects) -> Result<u64> {
        Ok(self.blobs(objects)?.last().map_or(0, |(_, end)| *end))
    }

    /// Gives `take` its bytes, a blob at a time.
    pub fn stream(
        self,
        objects: &Objects,
        mut take: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        if !self.is_chunked {
            return take(objects.read(self.id)?);
        }
        let mut at = 0;
        for (id, end) in self.blobs(objects)? {
            let chunk = objects.read(id)?;
            at += chunk.len() as u64;
            if at != end {
                return Err(HistoryError::Damaged);
            }
            take(chunk)?;
        }
        Ok(())
    }

    /// `None` if it is larger than `most`.
    pub fn read(self, objects: &Objects, most: usize) -> Result<Option<Vec<u8>>> {
        if self.size(objects)? > most as u64 {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        self.stream(objects, |mut blob| {
            bytes.append(&mut blob);
            Ok(())
        })?;
        Ok(Some(bytes))
    }

    /// Whether it is the same bytes as `chunked`, in the one blob that release 0.1.0 stored.
    pub fn is_uncut_form_of(self, objects: &Objects, chunked: Self) -> Result<bool> {
        if self.is_chunked || !chunked.is_chunked || self.size(objects)? != chunked.size(objects)? {
            return Ok(false);
        }
        let bytes = objects.read(self.id)?;
        Ok(chunks::content_id(bytes.as_slice(), bytes.len() as u64)? == chunked.id.as_bytes())
    }
}

/// Reads at any offset, and loads only the chunks that it needs.
pub struct Reader<'a> {
    objects: &'a Objects,
    blobs: Vec<(Oid, u64)>,
    loaded: RefCell<HashMap<usize, Vec<u8>>>,
}

impl<'a> Reader<'a> {
    pub fn new(objects: &'a Objects, content: Content) -> Result<Self> {
        Ok(Self { objects, blobs: content.blobs(objects)?, loaded: RefCell::default() })
    }

    pub fn from(&self, offset: u64) -> impl io::Read {
        Cursor { reader: self, offset }
    }

    /// `None` if it does not have them all.
    pub fn bytes(&self, offset: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        io::Read::read_exact(&mut self.from(offset), &mut bytes).ok().map(|()| bytes)
    }
}

struct Cursor<'a, 'b> {
    reader: &'b Reader<'a>,
    offset: u64,
}

impl io::Read for Cursor<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Reader { objects, blobs, loaded } = self.reader;
        let place = blobs.partition_point(|(_, end)| *end <= self.offset);
        let Some(&(id, end)) = blobs.get(place) else { return Ok(0) };
        let mut loaded = loaded.borrow_mut();
        if !loaded.contains_key(&place) {
            if loaded.len() == CACHED_CHUNKS {
                loaded.clear();
            }
            loaded.insert(place, objects.read(id).map_err(io::Error::other)?);
        }
        let blob = &loaded[&place];
        let start = blob.len().checked_sub((end - self.offset) as usize);
        let length = (&blob[start.ok_or(io::ErrorKind::InvalidData)?..]).read(buffer)?;
        self.offset += length as u64;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use choir_api::{RewindRequest, SkipReason};
    use choir_daemon_rpc::Unheld;

    use super::*;
    use crate::tree::{self, Entry};
    use crate::{Goal, History, Tree};

    #[test]
    fn what_release_0_1_0_stored_is_no_change_from_its_new_form_and_can_still_be_undone() {
        let folder = tempfile::tempdir().unwrap();
        let mut history = History::new(&folder.path().join("history.git"));
        let objects = &mut history.objects;
        let bytes = |seed: u32| {
            (seed..seed + 100_000)
                .flat_map(|n| chunks::blob_id(&n.to_be_bytes()))
                .collect::<Vec<u8>>()
        };
        let [first, second] =
            [0, 7].map(|seed| Content::blob(objects.add(ObjectType::Blob, bytes(seed)).unwrap()));
        let chunked = Content::add(objects, bytes(7)).unwrap();
        let mut tree = |content, version| {
            let ignored = Entry::Skipped(Unheld { version, ..Unheld::new(SkipReason::Ignored) });
            let listing =
                [(b"data".into(), Entry::file(content, 0o644)), (b"ignored".into(), ignored)];
            Tree(tree::write(objects, &listing.into()).unwrap())
        };
        let (before, after, now) = (tree(first, 0), tree(second, 0), tree(chunked, 5));

        let upgrade = history.summary(after, now).unwrap();
        assert!(chunked.is_chunked && upgrade.is_invisible() && upgrade.unheld.is_empty());
        let plan = history
            .plan(now, &Goal::Reverse(vec![(before, after)]), &RewindRequest::default())
            .unwrap();
        assert!(plan.findings.conflicts.is_empty() && plan.findings.kept.is_empty());
        let path = choir_api::WsPath::parse("data").unwrap();
        assert!(history.file_part(plan.tree, &path, 0, u64::MAX).unwrap() == bytes(0));
    }
}
