//! The mindmap's view. Only the rows in sight exist.

use std::fmt::Write;

use choir_api::{CheckpointId, NodeKind};
use choir_browser::glue;
use choir_browser::tasks::effect;
use choir_ui::For;
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, PointerEvent, WheelEvent};
use leptos::html;
use leptos::prelude::*;

use super::atlas::ROOT;
use super::camera::{COLUMN, Camera, FOLDER_WIDTH, Lights, Pose};
use super::node::{Board, NodeView};
use super::previews;
use crate::ui::IconButton;

const ZOOM_STEP: f64 = 1.25;
/// Below this, previews could not be read.
const PREVIEW_SCALE: f64 = 0.55;
const LEAST_DRAG: i32 = 4;

/// `source` is the checkpoint that previews come from.
#[component]
pub fn Mindmap(
    camera: Camera,
    lights: Memo<Lights>,
    source: Signal<Option<CheckpointId>>,
    open: Callback<usize>,
) -> impl IntoView {
    let (Camera { atlas, pose, size, selected }, element) = (camera, NodeRef::<html::Div>::new());
    let (rows, is_near) =
        (Memo::new(move |_| camera.rows()), Memo::new(move |_| pose.get().scale >= PREVIEW_SCALE));
    let shown = Memo::new(move |_| atlas.read().shown(rows.get()));
    let previews = previews::follow(
        camera,
        Signal::derive(move || if is_near.get() { shown.get() } else { Vec::new() }),
        lights,
        source,
    );
    let board = Board {
        camera,
        lights,
        source,
        previews,
        is_near,
        open,
        serial: (js_sys::Math::random() * 1e9) as u32,
    };
    effect(move || {
        let element = element.get()?;
        let (measured, is_first) = (element.clone(), StoredValue::new(true));
        let measure = move |_: u32| {
            if size
                .try_set((measured.client_width().into(), measured.client_height().into()))
                .is_none()
                && std::mem::take(&mut *is_first.write_value())
            {
                camera.go_home();
            }
        };
        glue::on_resize(&element, glue::callback(measure));
        Some(())
    });
    let branches = move || {
        let (atlas, mut path) = (atlas.read(), String::new());
        for node in
            shown.read().iter().filter(|id| **id != ROOT).filter_map(|id| atlas.nodes.get(*id))
        {
            let (to_x, to_y, from_y) = (
                node.depth as f64 * COLUMN,
                camera.middle_of(node),
                camera.middle_of(&atlas.nodes[node.parent]),
            );
            let (from_x, bend) =
                (to_x - COLUMN + FOLDER_WIDTH, to_x - (COLUMN - FOLDER_WIDTH) / 2.0);
            let _ = write!(
                path,
                "M{from_x} {}C{bend} {0} {bend} {} {to_x} {1}",
                (from_y - pose.get().y) as i32,
                (to_y - pose.get().y) as i32
            );
        }
        path
    };

    let (pointer, has_moved) = (StoredValue::new(None::<(i32, i32)>), StoredValue::new(false));
    let on_move = move |event: PointerEvent| {
        let Some((x, y)) =
            pointer.get_value().filter(|_| event.buttons() == 1 && event.is_primary())
        else {
            return;
        };
        let by = (x - event.client_x(), y - event.client_y());
        if has_moved.get_value() || by.0.abs().max(by.1.abs()) >= LEAST_DRAG {
            // Only now, so that a plain click still reaches its node.
            element.get_untracked().map(|element| element.set_pointer_capture(event.pointer_id()));
            has_moved.set_value(true);
            pointer.set_value(Some((event.client_x(), event.client_y())));
            camera.pan(by.0.into(), by.1.into());
        }
    };
    let on_down = move |event: PointerEvent| {
        has_moved.set_value(false);
        pointer.set_value(Some((event.client_x(), event.client_y())));
    };
    let on_wheel = move |event: WheelEvent| {
        event.prevent_default();
        match element
            .get_untracked()
            .filter(|_| event.ctrl_key() || event.meta_key())
            .map(|element| element.get_bounding_client_rect())
        {
            Some(bounds) => camera.zoom(
                (-event.delta_y() / 300.0).exp(),
                Some((
                    f64::from(event.client_x()) - bounds.x(),
                    f64::from(event.client_y()) - bounds.y(),
                )),
            ),
            None => camera.pan(event.delta_x(), event.delta_y()),
        }
    };
    let on_key = move |event: KeyboardEvent| {
        let id = selected.get_untracked();
        let (node, [above, below], last) = atlas.with_untracked(|atlas| {
            (
                atlas.nodes[id].clone(),
                [false, true].map(|down| atlas.neighbour(id, down)),
                atlas.leaves.last().copied(),
            )
        });
        match (event.key().as_str(), node.spreads()) {
            _ if event.ctrl_key() || event.meta_key() => return,
            ("ArrowUp", _) => camera.select(above.unwrap_or(id)),
            ("ArrowDown", _) => camera.select(
                below.or(node.children.first().copied().filter(|_| node.is_open)).unwrap_or(id),
            ),
            ("ArrowRight", true) => camera.select(node.children[0]),
            ("ArrowRight", false) | ("ArrowLeft", true) => camera.toggle(id),
            ("ArrowLeft", false) => camera.select(node.parent),
            ("Enter", _) if node.kind == NodeKind::Folder => camera.toggle(id),
            ("Enter", _) => open.run(id),
            ("Home", _) => camera.select(ROOT),
            ("End", _) => camera.select(last.unwrap_or(ROOT)),
            ("+" | "=", _) => camera.zoom(ZOOM_STEP, None),
            ("-", _) => camera.zoom(1.0 / ZOOM_STEP, None),
            _ => return,
        }
        event.prevent_default();
    };
    let placed = move |rises: bool| {
        let Pose { x, y, scale } = pose.get();
        format!("transform:scale({scale}) translate({}px,{}px)", -x, if rises { -y } else { 0.0 })
    };
    view! {
        <div class="mindmap">
            <div role="tree" aria-label="Map of the files" tabindex="0" data-focus node_ref=element
                aria-activedescendant=move || shown.read().contains(&selected.get()).then(|| board.element_id(selected.get()))
                on:pointerdown=on_down on:pointermove=on_move on:pointerup=move |_| pointer.set_value(None) on:wheel=on_wheel on:keydown=on_key>
                <svg aria-hidden="true"><path d=branches style=move || placed(false) /></svg>
                <div role="none" style=move || placed(true)><For each=move || shown.get() key=|id| *id let:id><NodeView board id /></For></div>
            </div>
            <div class="zoom">
                <IconButton icon=icons::LuZoomOut label="Zoom out" on:click=move |_| camera.zoom(1.0 / ZOOM_STEP, None) />
                <IconButton icon=icons::LuZoomIn label="Zoom in" on:click=move |_| camera.zoom(ZOOM_STEP, None) />
                <IconButton icon=icons::LuLocateFixed label="Back to the start" on:click=move |_| camera.go_home() />
            </div>
        </div>
    }
}
