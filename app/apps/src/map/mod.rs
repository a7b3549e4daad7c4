//! Map: the workspace as a tree, which follows its newest checkpoint.

use choir_api::{CheckpointId, Outline, RecentChange, endpoints, format};
use choir_browser::api::{self, Outcome};
use choir_browser::glue;
use choir_browser::tasks::{Fetched, effect};
use choir_desktop::apps::opening;
use choir_desktop::{WindowHandle, WorkspaceState};
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;

use crate::ui::mindmap::{Camera, Light, Lights, Mindmap, checkpoint_before};
use crate::ui::{Icon, IconButton, Loaded, Segments};

const FRESH_FOR_MS: i64 = 5 * 60 * 1000;

/// Brings the map from `drawn` to the newest checkpoint. Returns whether it is too large to show whole.
async fn catch_up(
    space: WorkspaceState,
    camera: Camera,
    drawn: RwSignal<Option<CheckpointId>>,
) -> Outcome<bool> {
    let from = drawn.get_untracked();
    if from.is_none() {
        // This starts the sandbox, which records what has changed while it was stopped.
        api::call(endpoints::browse(space.id()).query("limit=1")).await?;
    }
    let Some(newest) =
        checkpoint_before(space, None).await?.filter(|newest| Some(newest) != from.as_ref())
    else {
        return Ok(false);
    };
    let query = from.as_ref().map(|from| format!("from={from}")).unwrap_or_default();
    let outline: Outline = api::call(endpoints::outline(space.id(), &newest).query(query)).await?;
    if drawn.get_untracked() != from {
        return Box::pin(catch_up(space, camera, drawn)).await;
    }
    camera.change(|atlas| {
        atlas.apply(&outline);
        from.is_none().then(|| atlas.open_a_little());
    });
    from.is_none().then(|| camera.go_home());
    drawn.set(Some(newest));
    Ok(outline.more)
}

#[component]
pub fn MapApp(window: WindowHandle) -> impl IntoView {
    let (space, camera, drawn, is_cut) =
        (window.space, Camera::new(1.0), RwSignal::new(None), RwSignal::new(false));
    let (by_recency, text, place) =
        (RwSignal::new(false), RwSignal::new(String::new()), RwSignal::new(0));
    let loaded = Fetched::new(move || {
        space.checkpointed.track();
        async move { catch_up(space, camera, drawn).await.map(|more| *is_cut.write() |= more) }
    });
    let recent = Fetched::new(move || {
        let is_wanted = by_recency.get() && drawn.read().is_some();
        async move {
            if is_wanted {
                Ok(api::call(endpoints::recent_changes(space.id())).await?.items)
            } else {
                Ok(Vec::new())
            }
        }
    });
    let lights = Memo::new(move |_| {
        let (atlas, now, mut lights) =
            (camera.atlas.read(), js_sys::Date::now() as i64, Lights::new());
        for RecentChange { encoded_path, changed_at } in
            recent.read(Clone::clone).unwrap_or_default()
        {
            let light = Light {
                class: "written",
                note: glue::time(changed_at),
                line: 0,
                is_fresh: now - changed_at < FRESH_FOR_MS,
            };
            let Some(id) = atlas.find(&encoded_path) else { continue };
            for folder in atlas.ancestors(id) {
                lights.entry(folder).or_insert(Light { class: "written", ..Light::default() });
            }
            lights.entry(id).or_insert(light);
        }
        lights
    });
    let matches = Memo::new(move |_| {
        Some(text.get())
            .filter(|text| !text.trim().is_empty())
            .map(|text| camera.atlas.read_untracked().search(text.trim()))
    });
    effect(move || {
        matches.read().as_ref().and_then(|all| all.get(place.get())).map(|id| camera.select(*id))
    });
    let next = move |event: KeyboardEvent| {
        if let Some(count) = matches
            .read_untracked()
            .as_ref()
            .map(Vec::len)
            .filter(|count| *count > 0 && event.key() == "Enter")
        {
            place.update(|place| {
                *place = (*place + if event.shift_key() { count - 1 } else { 1 }) % count
            });
        }
    };
    let found = move || match matches.read().as_ref().map(Vec::len) {
        None if is_cut.get() => "Only the first 200,000 are shown".into(),
        None => String::new(),
        Some(0) => "Nothing matches".into(),
        Some(count) => format!("{} of {}", place.get() + 1, format::thousands(count as u64)),
    };
    let open = Callback::new(move |id| {
        opening::open(
            space,
            &camera.path_of(id),
            camera.atlas.read_untracked().nodes[id].is_folder(),
        )
    });
    view! {
        <div class="toolbar wrapping">
            <label class="search"><Icon icon=icons::LuSearch /> <input type="search" aria-label="Search" placeholder="Search" bind:value=text on:input=move |_| place.set(0) on:keydown=next /></label>
            <small role="status">{found}</small>
            <span class="spacer"></span>
            <Segments label="Colour" choices=[(false, "Type"), (true, "Recent change")] chosen=by_recency on_choose=move |choice| by_recency.set(choice) />
            <IconButton icon=icons::LuChevronsUpDown label="Expand all" on:click=move |_| camera.change(|atlas| atlas.open_all(true)) />
            <IconButton icon=icons::LuChevronsDownUp label="Collapse all" on:click=move |_| camera.change(|atlas| atlas.open_all(false)) />
        </div>
        <Loaded from=loaded><div class="map-holder" class:by-type=move || !by_recency.get()><Mindmap camera lights source=drawn.into() open /></div></Loaded>
    }
}
