//! Where the map's nodes are, and which part of it is in view.

use std::collections::HashMap;
use std::ops::Range;

use choir_api::{NodeKind, WsPath};
use leptos::prelude::*;

use super::atlas::{Atlas, Node, ROOT};

pub const ROW: f64 = 44.0;
pub const COLUMN: f64 = 176.0;
pub const FOLDER_WIDTH: f64 = 140.0;
pub const FILE_WIDTH: f64 = 380.0;
const MARGIN: f64 = 16.0;
const SCALES: (f64, f64) = (0.25, 2.0);

/// The map's point at the view's top left, and how much it is enlarged.
#[derive(Clone, Copy, PartialEq)]
pub struct Pose {
    pub x: f64,
    pub y: f64,
    pub scale: f64,
}

/// How a node stands out.
#[derive(Clone, Default, PartialEq)]
pub struct Light {
    pub class: &'static str,
    pub note: String,
    /// Where its preview starts.
    pub line: u32,
    pub is_fresh: bool,
}

pub type Lights = HashMap<usize, Light>;

#[derive(Clone, Copy)]
pub struct Camera {
    pub atlas: RwSignal<Atlas>,
    pub pose: RwSignal<Pose>,
    /// In the screen's pixels.
    pub size: RwSignal<(f64, f64)>,
    pub selected: RwSignal<usize>,
}

impl Camera {
    pub fn new(scale: f64) -> Self {
        Self {
            atlas: RwSignal::default(),
            pose: RwSignal::new(Pose { x: -MARGIN, y: -MARGIN, scale }),
            size: RwSignal::new((800.0, 500.0)),
            selected: RwSignal::new(ROOT),
        }
    }

    /// In the map's own units.
    fn extent(self) -> (f64, f64) {
        let ((width, height), scale) = (self.size.get(), self.pose.get().scale);
        (width / scale, height / scale)
    }

    pub fn rows(self) -> Range<usize> {
        let top = self.pose.get().y;
        (top / ROW) as usize..((top + self.extent().1) / ROW) as usize + 1
    }

    /// An open folder is at the middle of its rows, but stays in view for as long as any of them is.
    pub fn middle_of(self, node: &Node) -> f64 {
        let (first, last) =
            ((node.rows.start as f64 + 0.5) * ROW, (node.rows.end as f64 - 0.5) * ROW);
        if first >= last {
            return first;
        }
        let (top, height) = (self.pose.get().y, self.extent().1);
        f64::midpoint(first, last)
            .max(top + height * 0.2)
            .min(top + height * 0.8)
            .clamp(first, last)
    }

    pub fn pan(self, x: f64, y: f64) {
        self.move_to(|pose| Pose {
            x: pose.x + x / pose.scale,
            y: pose.y + y / pose.scale,
            ..pose
        });
    }

    /// What is at `about` stays there. By default that is the middle of the left edge.
    pub fn zoom(self, by: f64, about: Option<(f64, f64)>) {
        let (x, y) = about.unwrap_or((0.0, self.size.get_untracked().1 / 2.0));
        self.move_to(|pose| {
            let scale = (pose.scale * by).clamp(SCALES.0, SCALES.1);
            Pose {
                x: pose.x + x / pose.scale - x / scale,
                y: pose.y + y / pose.scale - y / scale,
                scale,
            }
        });
    }

    /// Some of the map always stays in view.
    fn move_to(self, change: impl FnOnce(Pose) -> Pose) {
        let (pose, (width, height)) =
            (change(self.pose.get_untracked()), self.size.get_untracked());
        let (bottom, right) = (
            self.atlas.read_untracked().leaves.len() as f64 * ROW,
            choir_api::limits::PATH_DEPTH as f64 * COLUMN,
        );
        self.pose.set(Pose {
            x: pose.x.clamp((COLUMN - width / pose.scale).min(-MARGIN), right),
            y: pose.y.min(bottom - ROW).max((ROW - height / pose.scale).min(-MARGIN)),
            ..pose
        });
    }

    pub fn go_home(self) {
        let (bottom, height) =
            (self.atlas.read_untracked().leaves.len() as f64 * ROW, untrack(|| self.extent().1));
        self.move_to(|pose| Pose { x: -MARGIN, y: ((bottom - height) / 2.0).min(-MARGIN), ..pose });
    }

    /// The selection, or else the middle of the view, stays where it is on the screen.
    pub fn change(self, change: impl FnOnce(&mut Atlas)) {
        let (rows, selected) = (untrack(|| self.rows()), self.selected.get_untracked());
        let anchors: Vec<(usize, f64)> = self.atlas.with_untracked(|atlas| {
            let shown = atlas.shown(rows);
            let leaves = shown[shown.len() / 2..]
                .iter()
                .chain(&shown)
                .filter(|id| !atlas.nodes[**id].spreads());
            let in_order =
                shown.iter().filter(|id| **id == selected && selected != ROOT).chain(leaves);
            in_order.map(|id| (*id, untrack(|| self.middle_of(&atlas.nodes[*id])))).collect()
        });
        self.atlas.update(|atlas| {
            change(atlas);
            atlas.lay_out();
        });
        let atlas = self.atlas.read_untracked();
        let moved = anchors.into_iter().find(|(id, _)| atlas.is_on_show(*id)).map(|(id, was)| {
            (atlas.nodes[id].rows.start + atlas.nodes[id].rows.end) as f64 * ROW / 2.0 - was
        });
        if !atlas.is_on_show(selected) {
            self.selected.set(
                atlas.ancestors(selected).find(|folder| atlas.is_on_show(*folder)).unwrap_or(ROOT),
            );
        }
        let is_spread = atlas.nodes[selected].rows.len() > 1 && selected != ROOT;
        drop(atlas);
        match moved {
            // A folder that stays in view by itself has not moved, whatever its middle did.
            Some(moved) if !is_spread || moved.abs() < untrack(|| self.extent().1) => {
                self.move_to(|pose| Pose { y: pose.y + moved, ..pose })
            }
            Some(_) => {}
            None => self.go_home(),
        }
    }

    pub fn toggle(self, id: usize) {
        self.selected.set(id);
        self.change(|atlas| {
            atlas.nodes[id].is_open ^= atlas.nodes[id].kind == NodeKind::Folder && id != ROOT
        });
    }

    pub fn select(self, id: usize) {
        self.bring_into_view(id);
        self.selected.set(id);
    }

    pub fn bring_into_view(self, id: usize) {
        if !self.atlas.read_untracked().is_on_show(id) {
            self.change(|atlas| atlas.open_to(id));
        }
        let (left, right, middle) = untrack(|| {
            let node = &self.atlas.read().nodes[id];
            (
                node.depth as f64 * COLUMN,
                node.depth as f64 * COLUMN
                    + if node.is_folder() { FOLDER_WIDTH } else { FILE_WIDTH },
                self.middle_of(node),
            )
        });
        let (width, height) = untrack(|| self.extent());
        self.move_to(|pose| {
            let is_near = (pose.y - height..pose.y + 2.0 * height).contains(&middle);
            let y = if is_near {
                pose.y.max(middle + 1.5 * ROW - height).min(middle - 1.5 * ROW)
            } else {
                middle - height / 2.0
            };
            Pose { x: pose.x.max(right + MARGIN - width).min(left - MARGIN), y, ..pose }
        });
    }

    pub fn path_of(self, id: usize) -> WsPath {
        self.atlas.read_untracked().nodes[id].path.clone()
    }
}
