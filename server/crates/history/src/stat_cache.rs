//! The content that each file had when it last had a certain stamp, so that it is not read again.
//!
//! It is also a file of batches, each with its length and checksum. Losing any of it costs only
//! reading, so it is not synced, except when it must stop naming objects that are about to go.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use choir_daemon_rpc::{BlobId, Stamp};
use git2::Oid;

use crate::Result;
use crate::content::Content;

pub const STAT_CACHE_FILE: &str = "stat-cache";
const SPARE_ROWS: usize = 1000;

type Row = (Stamp, BlobId, bool);

/// It names only objects that are on disk.
#[derive(Default)]
pub struct StatCache {
    /// What the daemon's last scan came to.
    pub(crate) tree: Option<Oid>,
    /// By inode, so that renaming a folder costs no reading.
    files: HashMap<u64, (Stamp, Content)>,
    /// What the next scan takes the files to hold, unread.
    pub(crate) presumed: Option<Oid>,
    is_loaded: bool,
    /// `None` if the file cannot be appended to.
    rows_on_disk: Option<usize>,
}

impl StatCache {
    /// Makes the next scan read everything.
    pub fn doubt(&mut self) {
        *self = Self { is_loaded: true, ..Self::default() };
    }

    /// For files that have just been made from `tree`, and that nothing else can have written.
    pub fn presume(&mut self, tree: crate::Tree) {
        (self.tree, self.presumed) = (None, Some(tree.0));
    }

    /// Whether it knows what a running daemon last saw.
    pub fn is_in_use(&self) -> bool {
        self.tree.is_some()
    }

    pub(crate) fn len(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn get(&self, stamp: Stamp) -> Option<Content> {
        self.files.get(&stamp.inode).filter(|(seen, _)| *seen == stamp).map(|(_, content)| *content)
    }

    pub(crate) fn load(&mut self, repository: &Path) {
        if std::mem::replace(&mut self.is_loaded, true) {
            return;
        }
        let bytes = fs::read(repository.join(STAT_CACHE_FILE)).unwrap_or_default();
        let (mut rest, mut count) = (bytes.as_slice(), 0);
        while let Some((rows, after)) = parse_batch(rest) {
            (rest, count) = (after, count + rows.len());
            self.files.reserve(rows.len());
            self.files.extend(rows.into_iter().filter_map(|(stamp, id, is_chunked)| {
                Some((stamp.inode, (stamp, Content { id: Oid::from_bytes(&id).ok()?, is_chunked })))
            }));
        }
        self.rows_on_disk = rest.is_empty().then_some(count);
    }

    /// `unchanged` is given after a whole scan, and is all else that is still worth knowing.
    pub(crate) fn learn(
        &mut self,
        repository: &Path,
        new: &[(Stamp, Content)],
        unchanged: Option<Vec<u64>>,
    ) -> Result<()> {
        if let Some(inodes) = unchanged.filter(|inodes| inodes.len() != self.files.len()) {
            let inodes: HashSet<u64> = inodes.into_iter().collect();
            self.files.retain(|inode, _| inodes.contains(inode));
        }
        self.files.extend(new.iter().map(|known| (known.0.inode, *known)));
        let rows = self.rows_on_disk.take().map(|rows| rows + new.len());
        match rows.filter(|rows| *rows <= 2 * self.files.len() + SPARE_ROWS) {
            None => return self.rewrite(repository),
            Some(_) if new.is_empty() => {}
            Some(_) => File::options()
                .append(true)
                .create(true)
                .open(repository.join(STAT_CACHE_FILE))?
                .write_all(&batch(new.iter())?)?,
        }
        self.rows_on_disk = rows;
        Ok(())
    }

    pub(crate) fn keep_only(&mut self, repository: &Path, live: &HashSet<Oid>) -> Result<()> {
        self.load(repository);
        self.tree.take_if(|tree| !live.contains(tree));
        self.files.retain(|_, (_, content)| live.contains(&content.id));
        self.rewrite(repository)
    }

    fn rewrite(&mut self, repository: &Path) -> Result<()> {
        self.rows_on_disk = None;
        if repository.exists() {
            // Removed first, so that pruning needs no room on a full disk.
            let path = repository.join(STAT_CACHE_FILE);
            match fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                _ => File::open(repository)?.sync_all()?,
            }
            let is_written = fs::write(path, batch(self.files.values())?).is_ok();
            self.rows_on_disk = is_written.then_some(self.files.len());
        }
        Ok(())
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut sum = flate2::Crc::new();
    sum.update(bytes);
    sum.sum().to_be_bytes()
}

fn batch<'a>(known: impl Iterator<Item = &'a (Stamp, Content)>) -> io::Result<Vec<u8>> {
    let row = |(stamp, content): &(Stamp, Content)| {
        Some((*stamp, content.id.as_bytes().try_into().ok()?, content.is_chunked))
    };
    let rows: Vec<Row> = known.filter_map(row).collect();
    let body = postcard::to_stdvec(&rows).map_err(io::Error::other)?;
    Ok([&(body.len() as u32).to_be_bytes()[..], &checksum(&body), &body].concat())
}

fn parse_batch(bytes: &[u8]) -> Option<(Vec<Row>, &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (sum, rest) = rest.split_first_chunk()?;
    let (body, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    (checksum(body) == *sum).then(|| Some((postcard::from_bytes(body).ok()?, rest)))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tree;

    #[test]
    fn a_file_that_is_cut_anywhere_gives_only_what_was_saved_and_is_fixed() {
        let folder = tempfile::tempdir().unwrap();
        let (repository, content) = (folder.path(), Content::blob(Tree::empty().0));
        let stamp = |inode| Stamp { inode, size: 1, modified_ns: 2, changed_ns: 3 };
        let loaded = || {
            let mut cache = StatCache::default();
            cache.load(repository);
            cache
        };
        for inode in [1, 2] {
            loaded().learn(repository, &[(stamp(inode), content)], None).unwrap();
        }
        let whole = fs::read(repository.join(STAT_CACHE_FILE)).unwrap();
        for length in 0..=whole.len() {
            fs::write(repository.join(STAT_CACHE_FILE), &whole[..length]).unwrap();
            loaded().learn(repository, &[(stamp(3), content)], None).unwrap();
            let known = [1, 2, 3].map(|inode| loaded().get(stamp(inode)).is_some());
            assert_eq!(known, [length >= whole.len() / 2, length == whole.len(), true]);
        }
        loaded().keep_only(repository, &HashSet::new()).unwrap();
        assert_eq!(loaded().len(), 0);
    }
}
