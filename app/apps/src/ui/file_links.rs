//! Paths in a model's reply, and which of them are files of the workspace.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use choir_api::{CheckpointId, NodeKind, Outline, OutlineEntry, WsPath, endpoints};
use choir_browser::api::{self, Outcome};
use choir_browser::tasks::Fetched;
use choir_desktop::WorkspaceState;
use leptos::prelude::*;

#[derive(Debug, PartialEq)]
pub struct Mention {
    pub path: WsPath,
    pub line: Option<u64>,
}

impl Mention {
    /// Takes `a/b.rs`, `/workspace/a/b.rs`, `a/b.rs:12`, `a/b.rs:12:5`, `a/b.rs:12-20` and `a/b.rs#L12`.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, place) = text.split_once("#L").or(text.split_once(':')).unwrap_or((text, ""));
        let line = match place.split([':', '-', '–']).next() {
            _ if place.is_empty() => None,
            first => Some(first?.parse().ok()?),
        };
        Some(Self { path: WsPath::parse_mounted(name).ok().filter(|path| !path.is_root())?, line })
    }

    /// The words of plain text that look like paths, without the punctuation around them.
    pub fn all_in(text: &str) -> Vec<(Range<usize>, Self)> {
        let is_gap = |one: char| one.is_whitespace() || "\"'“”‘’,;<>@".contains(one);
        let (mut found, mut at) = (Vec::new(), 0);
        for piece in text.split_inclusive(is_gap) {
            let opened = piece.trim_start_matches(['(', '[']);
            let word = opened.trim_end_matches(|one| is_gap(one) || ".:!?)]".contains(one));
            let start = at + piece.len() - opened.len();
            let mention = word.contains(['/', '.']).then(|| Self::parse(word)).flatten();
            found.extend(mention.map(|mention| (start..start + word.len(), mention)));
            at += piece.len();
        }
        found
    }
}

/// It reads the newest checkpoint, so reading an old thread starts no sandbox.
#[derive(Clone, Copy)]
pub struct FileLinks {
    pub space: WorkspaceState,
    asked: RwSignal<BTreeSet<WsPath>>,
    found: Fetched<BTreeSet<WsPath>>,
}

type Folders = StoredValue<HashMap<(CheckpointId, WsPath), Vec<OutlineEntry>>>;

impl FileLinks {
    pub fn new(space: WorkspaceState) -> Self {
        let (asked, folders) = (RwSignal::new(BTreeSet::<WsPath>::new()), Folders::default());
        let newest = Fetched::new(move || {
            space.checkpointed.track();
            async move { api::call(endpoints::list_checkpoints(space.id()).query("limit=1")).await }
        });
        let found = Fetched::new(move || {
            let at = newest.read(|page| Some(page.items.first()?.id.clone())).flatten();
            folders.write_value().retain(|(checkpoint, _), _| Some(checkpoint) == at.as_ref());
            let asked = asked.get();
            async move {
                let mut found = BTreeSet::new();
                for (path, at) in asked.into_iter().zip(at.iter().cycle()) {
                    if is_file(space, folders, at, &path).await? {
                        found.insert(path);
                    }
                }
                Ok(found)
            }
        });
        Self { space, asked, found }
    }

    /// False until it is known. The caller runs again then.
    pub fn exists(self, path: &WsPath) -> bool {
        if !self.asked.read_untracked().contains(path) {
            self.asked.write().insert(path.clone());
        }
        self.found.read(|found| found.contains(path)) == Some(true)
    }
}

/// From the top down, so that words which are not paths cost no request.
async fn is_file(
    space: WorkspaceState,
    folders: Folders,
    at: &CheckpointId,
    path: &WsPath,
) -> Outcome<bool> {
    let (mut folder, mut kind) = (WsPath::root(), NodeKind::Folder);
    for name in path.names() {
        if kind != NodeKind::Folder {
            return Ok(false);
        }
        let key = (at.clone(), folder.clone());
        if !folders.read_value().contains_key(&key) {
            let route = endpoints::outline(space.id(), at)
                .query(format!("levels=1&path={}", folder.encoded()));
            let outline: Outline = api::call(route).await?;
            folders.write_value().insert(key.clone(), outline.entries);
        }
        let listed = folders.with_value(|all| {
            all[&key].iter().find(|entry| entry.name.as_bytes() == name).map(|entry| entry.kind)
        });
        let Some(next) = folder.join(name).ok().zip(listed) else { return Ok(false) };
        (folder, kind) = next;
    }
    Ok(matches!(kind, NodeKind::File | NodeKind::Link))
}

#[cfg(test)]
mod tests {
    use super::Mention;

    #[test]
    fn a_path_is_found_without_its_punctuation_and_with_its_line() {
        let text = "See (src/é.rs:12:5), “/workspace/a.md#L3” and ./b/c. Not https://x.example/a, ../up or /etc/hosts!";
        let found: Vec<_> = Mention::all_in(text)
            .into_iter()
            .map(|(range, Mention { path, line })| (&text[range], path.to_string(), line))
            .collect();
        assert_eq!(
            found,
            [
                ("src/é.rs:12:5", "src/é.rs".into(), Some(12)),
                ("/workspace/a.md#L3", "a.md".into(), Some(3)),
                ("./b/c", "b/c".into(), None),
            ]
        );
    }
}
