//! The files that the store's objects are in, and how much of each an object takes.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use git2::Oid;

use crate::pack::INDEX_IDS_AT;
use crate::tree::ID_BYTES;
use crate::{HistoryError, Result};

/// A pack with its index, or one loose object.
pub struct Holder {
    pub file: PathBuf,
    pub bytes: u64,
}

impl Holder {
    pub fn is_pack(&self) -> bool {
        self.file.extension().is_some_and(|ending| ending == "pack")
    }

    /// None for what a crash left unfinished.
    pub fn objects(&self) -> Result<Vec<(Oid, u64)>> {
        if !self.is_pack() {
            let name = self
                .file
                .iter()
                .rev()
                .take(2)
                .fold(String::new(), |rest, part| format!("{}{rest}", part.display()));
            return Ok(name
                .parse()
                .ok()
                .filter(|_| name.len() == 2 * ID_BYTES)
                .map(|id| (id, self.bytes))
                .into_iter()
                .collect());
        }
        match fs::read(self.file.with_extension("idx")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            index => indexed(&index?, self.file.metadata()?.len()).ok_or(HistoryError::Damaged),
        }
    }

    /// The index first, so that a reader never finds one without its pack.
    pub fn remove(&self) -> io::Result<()> {
        match fs::remove_file(self.file.with_extension("idx")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => fs::remove_file(&self.file),
        }
    }
}

pub fn holders(repository: &Path) -> io::Result<Vec<Holder>> {
    let mut found = Vec::new();
    for folder in fs::read_dir(repository.join("objects")).into_iter().flatten() {
        let folder = folder?.path();
        // libgit2 writes a loose object here first.
        let files = if folder.is_dir() {
            fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<io::Result<_>>()?
        } else {
            vec![folder]
        };
        for file in
            files.into_iter().filter(|file| file.extension().is_none_or(|ending| ending != "idx"))
        {
            let bytes = [&file, &file.with_extension("idx")]
                .iter()
                .filter_map(|part| part.metadata().ok())
                .map(|part| part.len())
                .sum();
            found.push(Holder { file, bytes });
        }
    }
    Ok(found)
}

fn indexed(index: &[u8], pack_bytes: u64) -> Option<Vec<(Oid, u64)>> {
    let number = |at: usize| Some(u64::from(u32::from_be_bytes(*index.get(at..)?.first_chunk()?)));
    let count = number(INDEX_IDS_AT - 4)? as usize;
    let entry = |place: usize| {
        Some((
            number(INDEX_IDS_AT + count * (ID_BYTES + 4) + place * 4)?,
            Oid::from_bytes(index.get(INDEX_IDS_AT + place * ID_BYTES..)?.get(..ID_BYTES)?).ok()?,
        ))
    };
    let mut entries = (0..count).map(entry).collect::<Option<Vec<_>>>()?;
    entries.sort_unstable();
    let ends = entries.iter().skip(1).map(|(offset, _)| *offset).chain([pack_bytes]);
    Some(
        entries
            .iter()
            .zip(ends)
            .map(|((offset, id), end)| (*id, end.saturating_sub(*offset) + ID_BYTES as u64 + 8))
            .collect(),
    )
}
