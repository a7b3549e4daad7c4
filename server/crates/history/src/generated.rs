//! Telling what a build made from what somebody wrote, among the files that history holds.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use choir_api::WsPath;
use git2::Oid;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Result;
use crate::objects::Objects;
use crate::paths::entry_at;
use crate::tree::Entry;

const OBJECT_ENDINGS: [&str; 6] = [".o", ".a", ".so", ".class", ".pyc", ".tsbuildinfo"];
const IGNORE_FILE_BYTES: usize = 256 * 1024;

/// Object files, and what one tree's `.gitignore` files name.
pub struct Generated {
    tree: Oid,
    by_folder: HashMap<WsPath, Gitignore>,
}

impl Generated {
    pub fn of(tree: Oid) -> Self {
        Self { tree, by_folder: HashMap::new() }
    }

    pub fn includes(&mut self, objects: &Objects, file: &WsPath) -> Result<bool> {
        for folder in std::iter::successors(file.parent(), WsPath::parent) {
            let within =
                &file.as_bytes()[folder.as_bytes().len() + usize::from(!folder.is_root())..];
            if !self.by_folder.contains_key(&folder) {
                self.by_folder.insert(folder.clone(), self.rules_in(objects, &folder)?);
            }
            let rule = self.by_folder[&folder]
                .matched_path_or_any_parents(OsStr::from_bytes(within), false);
            if !rule.is_none() {
                return Ok(rule.is_ignore());
            }
        }
        Ok(OBJECT_ENDINGS.iter().any(|ending| file.name().ends_with(ending.as_bytes())))
    }

    fn rules_in(&self, objects: &Objects, folder: &WsPath) -> Result<Gitignore> {
        let entry = folder.join(b".gitignore").map(|path| entry_at(objects, self.tree, &path));
        let content = match entry.unwrap_or(Ok(None))?.and_then(Entry::content) {
            Some(content) => content.read(objects, IGNORE_FILE_BYTES)?.unwrap_or_default(),
            None => Vec::new(),
        };
        let mut rules = GitignoreBuilder::new("");
        // git too passes over a line that it cannot read.
        for line in choir_text::decode(&content).map(|(text, _)| text).unwrap_or_default().lines() {
            let _ = rules.add_line(None, line);
        }
        Ok(rules.build().unwrap_or_else(|_| Gitignore::empty()))
    }
}
