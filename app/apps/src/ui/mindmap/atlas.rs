//! The mindmap as plain data. Each file and each closed folder has a row of its own, and an open
//! folder spans the rows of what is in it.

use std::collections::HashMap;
use std::ops::Range;

use choir_api::{NodeKind, Outline, WsPath};

pub const ROOT: usize = 0;
/// Folders start open, from the top down, while the map stays within this many rows.
const OPENING_ROWS: usize = 24;

#[derive(Clone)]
pub struct Node {
    pub path: WsPath,
    pub kind: NodeKind,
    pub parent: usize,
    pub depth: usize,
    pub children: Vec<usize>,
    pub is_open: bool,
    /// Only right while it is not inside a closed folder.
    pub rows: Range<usize>,
    is_sorted: bool,
}

/// A node keeps its place in `nodes` for good, so that place is its id.
pub struct Atlas {
    pub nodes: Vec<Node>,
    ids: HashMap<WsPath, usize>,
    /// The node on each row.
    pub leaves: Vec<usize>,
}

impl Node {
    pub fn spreads(&self) -> bool {
        self.is_open && !self.children.is_empty()
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, NodeKind::Folder | NodeKind::Folded)
    }
}

impl Default for Atlas {
    fn default() -> Self {
        let root = Node {
            path: WsPath::root(),
            kind: NodeKind::Folder,
            parent: ROOT,
            depth: 0,
            children: Vec::new(),
            is_open: true,
            rows: 0..1,
            is_sorted: true,
        };
        Self { nodes: vec![root], ids: [(WsPath::root(), ROOT)].into(), leaves: vec![ROOT] }
    }
}

impl Atlas {
    pub fn find(&self, path: &WsPath) -> Option<usize> {
        self.ids.get(path).copied()
    }

    pub fn apply(&mut self, outline: &Outline) {
        let mut folders = vec![ROOT];
        for entry in &outline.entries {
            folders.truncate(usize::from(entry.depth) + 1);
            let parent = folders.last().copied().unwrap_or(ROOT);
            if let Ok(path) = self.nodes[parent].path.join(entry.name.as_bytes()) {
                folders.push(self.put(parent, path, entry.kind));
            }
        }
    }

    /// Adds a file that is missing, with its folders. Inside a cache, it gives the cache.
    pub fn ensure(&mut self, path: &WsPath) -> usize {
        let Some(parent) = path.parent().filter(|_| self.find(path).is_none()) else {
            return self.find(path).unwrap_or(ROOT);
        };
        let parent = self.ensure(&parent);
        if self.nodes[parent].kind == NodeKind::Folded {
            return parent;
        }
        self.nodes[parent].kind = NodeKind::Folder;
        self.put(parent, path.clone(), NodeKind::File)
    }

    fn put(&mut self, parent: usize, path: WsPath, kind: NodeKind) -> usize {
        let known = self.find(&path);
        if let Some(id) = known.filter(|id| self.nodes[*id].kind == kind) {
            return id;
        } else if let Some(id) = known {
            self.nodes[parent].children.retain(|child| *child != id);
            self.forget(id);
        }
        if kind == NodeKind::Gone {
            return parent;
        }
        let (id, depth) = (self.nodes.len(), self.nodes[parent].depth + 1);
        self.ids.insert(path.clone(), id);
        self.nodes.push(Node {
            path,
            kind,
            parent,
            depth,
            children: Vec::new(),
            is_open: false,
            rows: 0..0,
            is_sorted: true,
        });
        self.nodes[parent].children.push(id);
        self.nodes[parent].is_sorted = false;
        id
    }

    fn forget(&mut self, id: usize) {
        self.ids.remove(&self.nodes[id].path);
        self.nodes[id].kind = NodeKind::Gone;
        std::mem::take(&mut self.nodes[id].children)
            .into_iter()
            .for_each(|child| self.forget(child));
    }

    /// Nearest first, ending with the root.
    pub fn ancestors(&self, id: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(id), |id| (*id != ROOT).then(|| self.nodes[*id].parent)).skip(1)
    }

    pub fn is_on_show(&self, id: usize) -> bool {
        self.nodes[id].kind != NodeKind::Gone
            && self.ancestors(id).all(|folder| self.nodes[folder].is_open)
    }

    pub fn open_to(&mut self, id: usize) {
        self.ancestors(id)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|folder| self.nodes[folder].is_open = true);
    }

    pub fn open_all(&mut self, is_open: bool) {
        self.nodes[1..].iter_mut().for_each(|node| node.is_open = is_open);
    }

    pub fn open_a_little(&mut self) {
        let (mut waiting, mut rows) = (std::collections::VecDeque::from([ROOT]), 1);
        while let Some(id) = waiting.pop_front() {
            let more = self.nodes[id].children.len().saturating_sub(1);
            if id == ROOT || rows + more <= OPENING_ROWS {
                (self.nodes[id].is_open, rows) = (true, rows + more);
                waiting.extend(
                    self.nodes[id]
                        .children
                        .iter()
                        .filter(|child| self.nodes[**child].kind == NodeKind::Folder),
                );
            }
        }
    }

    pub fn lay_out(&mut self) {
        self.leaves.clear();
        self.place(ROOT);
    }

    fn place(&mut self, id: usize) {
        let first = self.leaves.len();
        if self.nodes[id].spreads() {
            let mut children = std::mem::take(&mut self.nodes[id].children);
            if !std::mem::replace(&mut self.nodes[id].is_sorted, true) {
                children.sort_by_cached_key(|child| {
                    (
                        !self.nodes[*child].is_folder(),
                        choir_api::sort_key(self.nodes[*child].path.name()),
                    )
                });
            }
            children.iter().for_each(|child| self.place(*child));
            self.nodes[id].children = children;
        } else {
            self.leaves.push(id);
        }
        self.nodes[id].rows = first..self.leaves.len();
    }

    /// What is on these rows and the folders above it, each folder before its contents.
    pub fn shown(&self, rows: Range<usize>) -> Vec<usize> {
        let mut shown = Vec::new();
        for row in rows.start..rows.end.min(self.leaves.len()) {
            let start = shown.len();
            shown.push(self.leaves[row]);
            shown.extend(
                self.ancestors(self.leaves[row]).take_while(|folder| {
                    row == rows.start || self.nodes[*folder].rows.start == row
                }),
            );
            shown[start..].reverse();
        }
        shown
    }

    /// The next that is on show at the same depth, or failing that the leaf on the next row.
    pub fn neighbour(&self, id: usize, downwards: bool) -> Option<usize> {
        let Node { rows, depth, .. } = &self.nodes[id];
        let leaf =
            *self.leaves.get(if downwards { rows.end } else { rows.start.checked_sub(1)? })?;
        Some(
            self.ancestors(leaf).find(|folder| self.nodes[*folder].depth == *depth).unwrap_or(leaf),
        )
    }

    pub fn search(&self, text: &str) -> Vec<usize> {
        let text = text.to_lowercase();
        let matches = |id: &usize| {
            self.nodes[*id].kind != NodeKind::Gone
                && self.nodes[*id].path.display_name().to_lowercase().contains(&text)
        };
        (1..self.nodes.len()).filter(matches).collect()
    }
}

#[cfg(test)]
mod tests {
    use choir_api::OutlineEntry;

    use super::*;

    fn path(text: &str) -> WsPath {
        WsPath::parse(text).unwrap()
    }

    #[test]
    fn a_change_leaves_other_nodes_their_ids_and_what_is_open() {
        let outline = |entries: &[(u16, &str, NodeKind)]| Outline {
            entries: entries
                .iter()
                .map(|&(depth, name, kind)| OutlineEntry { depth, name: path(name), kind })
                .collect(),
            more: false,
        };
        let names = |atlas: &Atlas, rows| {
            atlas
                .shown(rows)
                .into_iter()
                .map(|id| atlas.nodes[id].path.to_string())
                .collect::<Vec<_>>()
        };
        let mut atlas = Atlas::default();
        atlas.apply(&outline(&[
            (0, "a", NodeKind::File),
            (0, "cache", NodeKind::Folded),
            (0, "src", NodeKind::Folder),
            (1, "x", NodeKind::File),
            (1, "y", NodeKind::File),
        ]));
        atlas.open_a_little();
        let y = atlas.find(&path("src/y"));
        atlas.apply(&outline(&[
            (0, "src", NodeKind::Folder),
            (1, "Z", NodeKind::File),
            (1, "x", NodeKind::Gone),
        ]));
        assert_eq!(Some(atlas.ensure(&path("cache/deep/file"))), atlas.find(&path("cache")));
        atlas.lay_out();
        assert_eq!(atlas.find(&path("src/y")), y);
        assert_eq!(names(&atlas, 0..9)[1..], ["cache", "src", "src/y", "src/Z", "a"]);
        assert_eq!(names(&atlas, 2..3)[1..], ["src", "src/Z"]);
    }
}
