//! The object store, written in durable batches.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository, RepositoryInitOptions};

use crate::Result;
use crate::pack::Pack;

/// Each loose object costs two syncs, so more than this go into one pack.
const LOOSE_OBJECTS: usize = 12;
const BATCH_BYTES: usize = 32 * 1024 * 1024;
const WRITE_BYTES: usize = 256 * 1024;

pub struct Objects {
    folder: PathBuf,
    /// Opened at first need: a workspace that stays empty never has one.
    repository: OnceCell<Repository>,
    unsaved: HashMap<Oid, (ObjectType, Vec<u8>)>,
    unsaved_bytes: usize,
    /// The folder, locked in common with other readers. A prune locks it alone before it removes anything.
    lock: OnceCell<File>,
    pub packs_written: Vec<PathBuf>,
}

pub fn id_of(kind: ObjectType, content: &[u8]) -> Oid {
    Oid::hash_object(kind, content).expect("hashing bytes in memory cannot fail")
}

impl Objects {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            repository: OnceCell::new(),
            unsaved: HashMap::new(),
            unsaved_bytes: 0,
            lock: OnceCell::new(),
            packs_written: Vec::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn hold(&self) -> Result<()> {
        if self.lock.get().is_none() && self.folder.exists() {
            let lock = File::open(&self.folder)?;
            lock.lock_shared()?;
            self.lock.get_or_init(|| lock);
        }
        Ok(())
    }

    pub fn shut_readers_out(&self) -> Result<()> {
        self.hold()?;
        Ok(self.lock.get().map_or(Ok(()), File::lock)?)
    }

    /// Writes a stored object again, to a new pack.
    pub fn carry_over(&mut self, id: Oid) -> Result<()> {
        let object = self
            .repository()?
            .odb()?
            .read(id)
            .map(|object| (object.kind(), object.data().to_vec()))?;
        self.unsaved_bytes += object.1.len();
        self.unsaved.insert(id, object);
        if self.unsaved_bytes > BATCH_BYTES { self.flush_as_pack() } else { Ok(()) }
    }

    pub fn read(&self, id: Oid) -> Result<Vec<u8>> {
        match self.unsaved.get(&id) {
            Some((_, content)) => Ok(content.clone()),
            None => Ok(self.repository()?.odb()?.read(id)?.data().to_vec()),
        }
    }

    pub fn size(&self, id: Oid) -> Result<usize> {
        match self.unsaved.get(&id) {
            Some((_, content)) => Ok(content.len()),
            None => Ok(self.repository()?.odb()?.read_header(id)?.0),
        }
    }

    pub fn has(&self, id: Oid) -> Result<bool> {
        Ok(self.repository()?.odb()?.exists_ext(id, git2::OdbLookupFlags::NO_REFRESH)
            || self.unsaved.contains_key(&id))
    }

    pub fn add(&mut self, kind: ObjectType, content: Vec<u8>) -> Result<Oid> {
        let id = id_of(kind, &content);
        if !self.has(id)? {
            self.unsaved_bytes += content.len();
            self.unsaved.insert(id, (kind, content));
            if self.unsaved_bytes > BATCH_BYTES {
                self.flush()?;
            }
        }
        Ok(id)
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.unsaved.len() <= LOOSE_OBJECTS {
            for (kind, content) in std::mem::take(&mut self.unsaved).into_values() {
                self.repository()?.odb()?.write(kind, &content)?;
            }
        }
        self.flush_as_pack()
    }

    pub fn flush_as_pack(&mut self) -> Result<()> {
        if !self.unsaved.is_empty() {
            self.write_pack()?;
        }
        self.unsaved.clear();
        self.unsaved_bytes = 0;
        Ok(())
    }

    /// Written aside and moved in once synced, index last: a reader never finds half a pack.
    fn write_pack(&mut self) -> Result<()> {
        let (incoming, packs) = (self.folder.join("incoming"), self.folder.join("objects/pack"));
        let _ = std::fs::remove_dir_all(&incoming);
        std::fs::create_dir(&incoming)?;
        let create = |ending: &str| {
            File::options().write(true).create_new(true).mode(0o400).open(incoming.join(ending))
        };
        let (data_file, mut index_file) = (create("pack")?, create("idx")?);
        let mut out = BufWriter::with_capacity(WRITE_BYTES, &data_file);
        let Pack { name, index } = Pack::write(&self.unsaved, &mut out)?;
        index_file.write_all(&index)?;
        for (ending, file) in [("pack", &data_file), ("idx", &index_file)] {
            file.sync_all()?;
            std::fs::rename(incoming.join(ending), packs.join(format!("pack-{name}.{ending}")))?;
        }
        self.packs_written.push(packs.join(format!("pack-{name}.pack")));
        File::open(packs)?.sync_all()?;
        Ok(self.repository()?.odb()?.refresh()?)
    }

    pub fn repository(&self) -> Result<&Repository> {
        if let Some(repository) = self.repository.get() {
            return Ok(repository);
        }
        if !self.folder.exists() {
            create(&self.folder)?;
        }
        self.hold()?;
        let repository = Repository::open_bare(&self.folder)?;
        Ok(self.repository.get_or_init(|| repository))
    }
}

/// Made aside and renamed, so that a crash leaves no half-made repository.
fn create(folder: &Path) -> Result<()> {
    let aside = folder.with_extension("new");
    let _ = std::fs::remove_dir_all(&aside);
    let mut options = RepositoryInitOptions::new();
    let repository = Repository::init_opts(&aside, options.bare(true).external_template(false))?;
    // libgit2 does not sync by default.
    repository.config()?.set_bool("core.fsyncObjectFiles", true)?;
    for part in ["config", "HEAD", "objects", "."] {
        File::open(aside.join(part))?.sync_all()?;
    }
    std::fs::rename(aside, folder)?;
    Ok(File::open(folder.join(".."))?.sync_all()?)
}
