//! A history as an ordinary git repository, with a commit for each checkpoint.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use git2::{ObjectType, Oid};

use crate::content::Content;
use crate::objects::Objects;
use crate::tree::{self, Entry};
use crate::{History, Result, Tree};

pub struct Commit {
    pub tree: Tree,
    /// One plain word.
    pub author: String,
    pub at_ms: i64,
    pub message: String,
}

#[derive(Default)]
struct Done {
    folders: HashMap<Oid, Option<Oid>>,
    chunked: HashMap<Oid, Oid>,
}

impl History {
    /// Makes a bare repository whose `main` holds `commits`, oldest first.
    pub fn export(&self, folder: &Path, commits: &[Commit]) -> Result<()> {
        let (mut objects, mut done, mut tip) = (Objects::new(folder), Done::default(), None);
        objects.repository()?;
        for Commit { tree, author, at_ms, message } in commits {
            let tree = plain(&self.objects, &mut objects, tree.0, &mut done)?
                .map_or_else(|| tree::write_rows(&mut objects, Vec::new()), Ok)?;
            let (parent, person) = (
                tip.map(|tip| format!("parent {tip}\n")).unwrap_or_default(),
                format!("{author} <{author}@choir.invalid> {} +0000", at_ms / 1000),
            );
            let commit =
                format!("tree {tree}\n{parent}author {person}\ncommitter {person}\n\n{message}\n");
            tip = Some(objects.add(ObjectType::Commit, commit.into())?);
        }
        objects.flush()?;
        let repository = objects.repository()?;
        tip.map(|tip| repository.reference("refs/heads/main", tip, true, "")).transpose()?;
        // It is for libgit2, and git warns of it at every command.
        repository.config()?.remove("core.fsyncObjectFiles")?;
        Ok(repository.set_head("refs/heads/main")?)
    }
}

/// With real names, and only what git can hold. `None` if that is nothing.
fn plain(from: &Objects, to: &mut Objects, folder: Oid, done: &mut Done) -> Result<Option<Oid>> {
    if let Some(known) = done.folders.get(&folder) {
        return Ok(*known);
    }
    let mut rows = Vec::new();
    for (name, entry) in tree::read(from, folder)? {
        // git refuses to check these out.
        if [&b".git"[..], b"git~1"].iter().any(|refused| name.eq_ignore_ascii_case(refused)) {
            continue;
        }
        let (mode, id) = match entry {
            Entry::File { content, mode, .. } => (
                if mode & 0o100 == 0 { "100644" } else { "100755" },
                Some(blob(from, to, content, done)?),
            ),
            Entry::Link { blob: target } => {
                ("120000", Some(blob(from, to, Content::blob(target), done)?))
            }
            Entry::Folder { tree, .. } => ("40000", plain(from, to, tree, done)?),
            Entry::Skipped(_) => continue,
        };
        rows.extend(id.map(|id| (mode, name, id)));
    }
    let made = (!rows.is_empty()).then(|| tree::write_rows(to, rows)).transpose()?;
    done.folders.insert(folder, made);
    Ok(made)
}

/// A chunked file becomes one blob, without ever being whole in memory.
fn blob(from: &Objects, to: &mut Objects, content: Content, done: &mut Done) -> Result<Oid> {
    if !content.is_chunked {
        return if to.has(content.id)? {
            Ok(content.id)
        } else {
            to.add(ObjectType::Blob, from.read(content.id)?)
        };
    } else if let Some(known) = done.chunked.get(&content.id) {
        return Ok(*known);
    }
    let odb = to.repository()?.odb()?;
    let mut writer = odb.writer(content.size(from)? as usize, ObjectType::Blob)?;
    content.stream(from, |chunk| Ok(writer.write_all(&chunk)?))?;
    Ok(*done.chunked.entry(content.id).or_insert(writer.finalize()?))
}
