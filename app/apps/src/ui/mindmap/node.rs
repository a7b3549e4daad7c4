//! One file or folder on the map.

use choir_api::{CheckpointId, Moment, NodeKind, WsPath};
use choir_desktop::apps::opening::{self, Kind};
use choir_desktop::{Desktop, WorkspaceState};
use icondata_lu as icons;
use leptos::prelude::*;

use super::atlas::ROOT;
use super::camera::{COLUMN, Camera, Lights};
use super::previews::Previews;
use crate::ui::{Icon, past};

/// What all of a map's nodes share.
#[derive(Clone, Copy)]
pub struct Board {
    pub camera: Camera,
    pub lights: Memo<Lights>,
    pub source: Signal<Option<CheckpointId>>,
    pub previews: Previews,
    pub is_near: Memo<bool>,
    pub open: Callback<usize>,
    /// Tells this map's elements from another window's.
    pub serial: u32,
}

impl Board {
    pub fn element_id(self, id: usize) -> String {
        format!("node-{}-{id}", self.serial)
    }
}

/// By what it is for: writing, data, the look of things, media, scripts, or other code.
fn hue_of(path: &WsPath) -> u16 {
    match opening::ending(path).as_str() {
        _ if Kind::of(path) != Kind::Other => 340,
        "md" | "txt" | "rst" | "adoc" | "" => 160,
        "json" | "toml" | "yaml" | "yml" | "lock" | "csv" | "xml" | "sql" | "env" | "ini" => 75,
        "html" | "css" | "scss" | "vue" | "svelte" => 35,
        "sh" | "bash" | "mk" | "ps1" => 200,
        _ => 255,
    }
}

#[component]
pub fn NodeView(board: Board, id: usize) -> impl IntoView {
    let (Board { camera, lights, .. }, space) = (board, expect_context::<WorkspaceState>());
    let (path, depth, is_folder) = camera.atlas.with_untracked(|atlas| {
        (atlas.nodes[id].path.clone(), atlas.nodes[id].depth, atlas.nodes[id].is_folder())
    });
    let state = Memo::new(move |_| {
        camera.atlas.with(|atlas| {
            (atlas.nodes[id].kind, atlas.nodes[id].spreads(), atlas.nodes[id].children.len())
        })
    });
    let middle = Memo::new(move |_| camera.middle_of(&camera.atlas.read().nodes[id]).round());
    let light = Memo::new(move |_| lights.read().get(&id).cloned().unwrap_or_default());
    let is_swept = Memo::new(move |_| {
        let lights = lights.read();
        camera.atlas.read_untracked().ancestors(id).any(|folder| {
            lights.get(&folder).is_some_and(|light| light.is_fresh && light.class == "swept")
        })
    });
    let name = if id == ROOT {
        untrack(|| expect_context::<Desktop>().name_of(&space.id.get_value()))
    } else {
        path.display_name()
    };
    let (icon, hue, is_image) = (
        if id == ROOT { icons::LuBox } else { opening::icon_of(&path, is_folder) },
        hue_of(&path),
        Kind::of(&path) == Kind::Image,
    );
    let (title, text) = (
        path.to_string(),
        Memo::new(move |_| board.previews.read().get(&id).map(|preview| preview.text.clone())),
    );
    let preview = move || {
        match state.get().0 {
        _ if is_folder || !board.is_near.get() => None,
        NodeKind::Skipped => Some(view! { <small>"Not in history"</small> }.into_any()),
        _ if is_image && !matches!(light.read().class, "removed" | "unborn") && text.read().is_some() => board.source.get().map(|checkpoint_id| {
            view! { <img alt="" draggable="false" src=past::file_route(space, &Moment { checkpoint_id, before: false }, &path).url() /> }.into_any()
        }),
        _ => Some(view! { <pre aria-hidden="true">{text}</pre> }.into_any()),
    }
    };
    let class = move || {
        let (light, (kind, ..)) = (light.read(), state.get());
        let flags = [
            (is_folder, " folder"),
            (kind == NodeKind::Folded, " folded"),
            (light.is_fresh, " fresh"),
            (is_swept.get(), " in-sweep"),
        ];
        format!(
            "node {}{}",
            light.class,
            flags.into_iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag).collect::<String>()
        )
    };
    let note = move || match (light.get().note, state.get()) {
        (note, (NodeKind::Folder, false, count)) if note.is_empty() => count.to_string(),
        (note, _) => note,
    };
    let is_selected = Memo::new(move |_| camera.selected.get() == id);
    view! {
        <div role="treeitem" id=board.element_id(id) class=class title=title aria-selected=move || is_selected.get().to_string()
            aria-expanded=move || (state.get().0 == NodeKind::Folder).then(|| state.get().1.to_string())
            style=move || format!("--hue:{hue};translate:{}px {}px", depth as f64 * COLUMN, middle.get())
            on:click=move |_| if is_folder { camera.toggle(id) } else { camera.selected.set(id) }
            on:dblclick=move |_| if state.get_untracked().0 != NodeKind::Folder { board.open.run(id) }>
            <Icon icon /> <span class="label"><strong>{name}</strong> <small>{note}</small></span> {preview}
        </div>
    }
    // The macro has no `aria-level`.
    .attr("aria-level", depth + 1)
}
