//! Images. The browser itself turns a photo as its EXIF orientation says.

use choir_api::WsPath;
use choir_browser::glue;
use choir_browser::tasks::effect;
use choir_desktop::WindowHandle;
use choir_desktop::apps::opening::{Kind, file_url};
use icondata_lu as icons;
use leptos::ev::{KeyboardEvent, PointerEvent, WheelEvent};
use leptos::html;
use leptos::prelude::*;

use crate::ui::IconButton;
use crate::ui::media::Shelf;

const ZOOM_STEP: f64 = 1.4;

/// Pixels from the centre of the stage. With no scale, the picture fits.
#[derive(Clone, Copy, Default)]
struct Pose {
    scale: Option<f64>,
    offset: (f64, f64),
    quarter_turns: u32,
}

#[component]
pub fn Images(window: WindowHandle) -> impl IntoView {
    let (shelf, stage) = (Shelf::new(window, Kind::Image), NodeRef::<html::Div>::new());
    let (pose, natural, room) =
        (RwSignal::new(Pose::default()), RwSignal::new((0.0, 0.0)), RwSignal::new((1.0, 1.0)));
    effect(move || {
        let element = stage.get()?;
        let measured = element.clone();
        glue::on_resize(
            &element,
            glue::callback(move |_: u32| {
                _ = room.try_set((
                    f64::from(measured.client_width()),
                    f64::from(measured.client_height()),
                ))
            }),
        );
        Some(())
    });
    let scale = Memo::new(move |_| {
        let ((width, height), room): ((f64, f64), (f64, f64)) = (natural.get(), room.get());
        let (width, height) =
            if pose.get().quarter_turns % 2 == 1 { (height, width) } else { (width, height) };
        pose.get().scale.unwrap_or((room.0 / width).min(room.1 / height).min(1.0))
    });
    // What is at `about` stays where it is.
    let zoom = move |by: f64, about: (f64, f64)| {
        let (old, new) = (scale.get_untracked(), (scale.get_untracked() * by).clamp(0.02, 40.0));
        let kept = |offset: f64, at: f64| at + (offset - at) * new / old;
        pose.update(|pose| {
            (pose.scale, pose.offset) =
                (Some(new), (kept(pose.offset.0, about.0), kept(pose.offset.1, about.1)))
        });
    };
    let fit = move || pose.update(|pose| (pose.scale, pose.offset) = (None, (0.0, 0.0)));
    let rotate = move || pose.write().quarter_turns += 1;
    let pan = move |x: f64, y: f64| {
        pose.update(|pose| pose.offset = (pose.offset.0 + x, pose.offset.1 + y))
    };
    let on_wheel = move |event: WheelEvent| {
        event.prevent_default();
        let Some(bounds) = stage.get_untracked().map(|stage| stage.get_bounding_client_rect())
        else {
            return;
        };
        let about = (
            f64::from(event.client_x()) - bounds.x() - bounds.width() / 2.0,
            f64::from(event.client_y()) - bounds.y() - bounds.height() / 2.0,
        );
        zoom((-event.delta_y() / 400.0).exp(), about);
    };
    let on_key = move |event: KeyboardEvent| match (event.key().as_str(), event.shift_key()) {
        _ if event.ctrl_key() || event.meta_key() => {}
        ("ArrowLeft", false) => shelf.step(-1),
        ("ArrowRight", false) => shelf.step(1),
        ("ArrowLeft", true) => pan(60.0, 0.0),
        ("ArrowRight", true) => pan(-60.0, 0.0),
        ("ArrowUp", _) => pan(0.0, 60.0),
        ("ArrowDown", _) => pan(0.0, -60.0),
        ("+" | "=", _) => zoom(ZOOM_STEP, (0.0, 0.0)),
        ("-", _) => zoom(1.0 / ZOOM_STEP, (0.0, 0.0)),
        ("0", _) => fit(),
        ("r", _) => rotate(),
        _ => {}
    };
    let pointer = StoredValue::new((0, 0));
    let on_move = move |event: PointerEvent| {
        let (x, y) =
            std::mem::replace(&mut *pointer.write_value(), (event.client_x(), event.client_y()));
        (event.buttons() == 1)
            .then(|| pan(f64::from(event.client_x() - x), f64::from(event.client_y() - y)));
    };
    let picture = move |path: WsPath| {
        let (is_broken, own) = (RwSignal::new(false), path.clone());
        pose.set(Pose::default());
        natural.set((0.0, 0.0));
        // Its time is in its address, so a picture that is made again shows anew.
        let version = Memo::new(move |_| {
            shelf
                .siblings()
                .iter()
                .find(|entry| entry.encoded_path == own)
                .map(|entry| entry.modified_at)
        });
        effect(move || (version.get(), is_broken.set(false)));
        let loaded = move |event: leptos::ev::Event| {
            let image = event_target::<web_sys::HtmlImageElement>(&event);
            natural.set((
                f64::from(image.natural_width().max(1)),
                f64::from(image.natural_height().max(1)),
            ));
        };
        let placement = move || {
            let (Pose { offset: (x, y), quarter_turns, .. }, (width, height)) =
                (pose.get(), natural.get());
            format!(
                "width:{width}px;height:{height}px;transform:translate({x}px,{y}px) rotate({}deg) scale({})",
                quarter_turns * 90,
                scale.get()
            )
        };
        move || match is_broken.get() {
            true => shelf.cannot_show(&path, "This image cannot be shown"),
            false => {
                let url = format!(
                    "{}?v={}",
                    file_url(window.space, &path),
                    version.get().unwrap_or_default()
                );
                view! { <img src=url alt=path.display_name() draggable="false" style=placement on:load=loaded on:error=move |_| is_broken.set(true) /> }.into_any()
            }
        }
    };
    view! {
        <div class="toolbar" hidden=move || shelf.path.with(Option::is_none)>
            <IconButton icon=icons::LuChevronLeft label="Previous" on:click=move |_| shelf.step(-1) />
            <IconButton icon=icons::LuChevronRight label="Next" on:click=move |_| shelf.step(1) />
            <small>{move || shelf.place().map(|place| format!("{} of {}", place + 1, shelf.siblings().len()))}</small>
            <span class="spacer"></span>
            <small role="status">{move || (natural.get().0 > 0.0).then(|| format!("{} × {} · {}%", natural.get().0, natural.get().1, (scale.get() * 100.0).round()))}</small>
            <IconButton icon=icons::LuZoomOut label="Zoom out" on:click=move |_| zoom(1.0 / ZOOM_STEP, (0.0, 0.0)) />
            <IconButton icon=icons::LuZoomIn label="Zoom in" on:click=move |_| zoom(ZOOM_STEP, (0.0, 0.0)) />
            <IconButton icon=icons::LuScan label="Fit" on:click=move |_| fit() />
            <IconButton icon=icons::LuRotateCw label="Rotate" on:click=move |_| rotate() />
        </div>
        <div class="stage" role="group" aria-label="Picture" tabindex="0" data-focus node_ref=stage on:wheel=on_wheel on:keydown=on_key
            on:pointerdown=move |event| pointer.set_value((event.client_x(), event.client_y())) on:pointermove=on_move>
            {shelf.each(picture)}
        </div>
    }
}
