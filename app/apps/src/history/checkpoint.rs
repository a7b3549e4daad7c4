//! One checkpoint: what it changed, the files as they were, and the ways back to it.

use choir_api::{
    Checkpoint, Moment, NewCheckpoint, NodeKind, Outline, OutlineEntry, RewindRequest, WsPath,
    endpoints,
};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use choir_desktop::apps::{self, opening};
use choir_ui::Show;
use icondata_lu as icons;
use leptos::ev::MouseEvent;
use leptos::prelude::*;

use super::Timeline;
use crate::ui::{
    DiffView, Icon, IconButton, Loaded, MenuItem, Question, Tabs, fetch_diff, past, rewind,
};

const LISTED_FILES: usize = 1000;

#[component]
pub fn CheckpointView(timeline: Timeline, checkpoint: Checkpoint) -> impl IntoView {
    let Timeline { window, path, chosen, base, renamed } = timeline;
    let (WindowHandle { desktop, space, .. }, own) = (window, StoredValue::new(checkpoint.clone()));
    let checkpoint_id = move || own.read_value().id.clone();
    let shows_files = RwSignal::new(false);
    let route = Callback::new(move |()| {
        endpoints::checkpoint_diff(space.id(), checkpoint_id()).query(format!(
            "path={}{}",
            path.get().encoded(),
            base.get().map(|base| format!("&from={}", base.id)).unwrap_or_default()
        ))
    });
    let diff = fetch_diff(route);
    // On the workspace's tasks: the new checkpoint replaces this view before the answer comes.
    let offer = move |action: &'static str, title: &'static str| {
        let (route, only) = (
            if action == "Undo" {
                endpoints::undo_checkpoint(space.id(), checkpoint_id())
            } else {
                endpoints::restore_checkpoint(space.id(), checkpoint_id())
            },
            Some(path.get_untracked()).filter(|path| !path.is_root()),
        );
        let title = only.as_ref().map_or(title.into(), |path| format!("{action} only {path}?"));
        space.tasks.spawn(async move {
            if rewind::offer(
                desktop.dialogs,
                &title,
                action,
                &route,
                RewindRequest { paths: only.map(|path| vec![path]), ..Default::default() },
            )
            .await
            .is_some()
            {
                chosen.try_set(None);
            }
        });
    };
    let name = move |keeps: bool| {
        let (route, question) = (
            endpoints::name_checkpoint(space.id(), checkpoint_id()),
            Question::name("Name this checkpoint", &own.read_value().label, "Save"),
        );
        space.tasks.spawn(async move {
            let label = if keeps { desktop.dialogs.ask(question).await } else { None };
            if label.is_some() == keeps
                && desktop
                    .dialogs
                    .report(api::submit(&route, &NewCheckpoint { label }).await)
                    .is_some()
            {
                renamed.notify();
            }
        });
    };
    let menu = move |event: MouseEvent| {
        let mut items = vec![
            MenuItem::new("Compare others with this", icons::LuGitCompareArrows, move || {
                base.set(Some(own.get_value()))
            }),
            MenuItem::new("Fork a new workspace", icons::LuGitFork, move || {
                past::fork(desktop, space, &own.read_value().id)
            }),
            MenuItem::new("Name it, and keep it for good", icons::LuBookmark, move || name(true)),
        ];
        items.extend(
            own.read_value().named.then(|| {
                MenuItem::new("Let it be thinned", icons::LuBookmarkX, move || name(false))
            }),
        );
        items.extend(own.get_value().run_id.map(|run| {
            MenuItem::new("Replay its run", icons::LuPlay, move || {
                space.open(&apps::REPLAY, Some(run.0.clone()))
            })
        }));
        desktop.menus.open(&event, items);
    };
    let comparing = move |base_one: Checkpoint| {
        let text = if base_one.id == own.read_value().id {
            "Choose another checkpoint to compare with this one.".into()
        } else {
            format!("Compared with “{}”.", base_one.label)
        };
        view! { <div class="notice accent"><Icon icon=icons::LuGitCompareArrows /> <p>{text}</p> <IconButton icon=icons::LuX label="Stop comparing" on:click=move |_| base.set(None) /></div> }
    };
    let changes = move || {
        view! {
            {move || base.get().map(comparing)}
            <div class="scroll padded" tabindex="0">
                <Loaded from=diff>{move || diff.read(|diff| view! { <DiffView diff=diff.clone() route /> })}</Loaded>
            </div>
        }
    };
    view! {
        <div class="detail">
            <header class="detail-head">
                <h3>{checkpoint.label}</h3>
                <button class="button" title="Reverse only this change, and keep later ones" on:click=move |_| offer("Undo", "Undo this change?")><Icon icon=icons::LuUndo2 /> "Undo"</button>
                <button class="button" title="Put the files back as they were after this change" on:click=move |_| offer("Restore", "Restore the workspace to this moment?")><Icon icon=icons::LuHistory /> "Restore"</button>
                <IconButton icon=icons::LuEllipsis label="More" on:click=menu />
            </header>
            <Tabs tabs=[(false, "Changes"), (true, "Files as they were")] chosen=shows_files />
            <Show when=move || shows_files.get() fallback=changes>
                <FilesAsTheyWere window at={Moment { checkpoint_id: own.get_value().id, before: false }} />
            </Show>
        </div>
    }
}

#[component]
fn FilesAsTheyWere(window: WindowHandle, at: Moment) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, at, folder) =
        (window, StoredValue::new(at), RwSignal::new(WsPath::root()));
    let listing = Fetched::new(move || {
        let folder = folder.get();
        let route = endpoints::outline(space.id(), &at.read_value().checkpoint_id)
            .query(format!("levels=1&path={}", folder.encoded()));
        async move { Ok((folder, api::call(&route).await?)) }
    });
    let row = move |path: WsPath, kind: NodeKind| {
        let (name, is_held, path) = (
            path.display_name(),
            !matches!(kind, NodeKind::Folded | NodeKind::Skipped),
            StoredValue::new(path),
        );
        let open = move |_| {
            if kind == NodeKind::Folder {
                folder.set(path.get_value())
            } else {
                past::show_file(desktop, space, at.get_value(), path.get_value())
            }
        };
        let restore = move |_| {
            past::restore_path(desktop, space, &at.read_value().checkpoint_id, path.get_value())
        };
        view! {
            <li>
                <button class="hit" disabled=!is_held on:click=open><Icon icon=opening::icon_of(&path.read_value(), matches!(kind, NodeKind::Folder | NodeKind::Folded)) /> <span>{name.clone()}</span></button>
                {is_held.then(|| view! { <IconButton icon=icons::LuHistory label=format!("Restore {name}") on:click=restore /> })}
            </li>
        }
    };
    let rows = move |(folder, outline): &(WsPath, Outline)| {
        let mut entries: Vec<&OutlineEntry> = outline.entries.iter().collect();
        entries.sort_by_key(|entry| !matches!(entry.kind, NodeKind::Folder | NodeKind::Folded));
        let more = (entries.len() > LISTED_FILES).then(|| view! { <li class="muted">{format!("and {} more", entries.len() - LISTED_FILES)}</li> });
        (
            entries
                .into_iter()
                .take(LISTED_FILES)
                .filter_map(|entry| Some(row(folder.join(entry.name.as_bytes()).ok()?, entry.kind)))
                .collect_view(),
            more,
        )
    };
    let up = move |parent: WsPath| view! { <button class="hit" on:click=move |_| folder.set(parent.clone())><Icon icon=icons::LuCornerLeftUp /> <strong>{folder.get_untracked().to_string()}</strong></button> };
    view! {
        <div class="scroll padded" tabindex="0">
            {move || folder.get().parent().map(up)}
            <Loaded from=listing><ul class="records past-files">{move || listing.read(rows)}</ul></Loaded>
        </div>
    }
}
