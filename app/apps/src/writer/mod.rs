//! Writer: text files in tabs.

mod asking;
mod authors;
mod buffer;
mod changed_lines;
mod disk;
mod drafts;
mod merge;
mod notices;
mod page;

use std::collections::HashMap;

use choir_api::WsPath;
use choir_browser::tasks::Tasks;
use choir_desktop::{Actions, Tab, TabStrip, WindowHandle, apps};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use self::buffer::Buffer;
use crate::ui::{Empty, Question};

/// A page outlives its file's name.
type PageId = usize;
type Buffers = RwSignal<HashMap<PageId, Buffer>>;

fn buffer_of(buffers: Buffers, path: &WsPath) -> Option<Buffer> {
    buffers.read().values().copied().find(|buffer| buffer.path.try_get().as_ref() == Some(path))
}

/// Asks first if any has unsaved changes.
async fn may_close(window: WindowHandle, buffers: Buffers, paths: Vec<WsPath>) -> bool {
    let open =
        paths.into_iter().filter_map(|path| untrack(|| buffer_of(buffers, &path)).zip(Some(path)));
    let edited: Vec<(Buffer, WsPath)> =
        open.filter(|(buffer, _)| buffer.edited.get_untracked()).collect();
    let names = edited.iter().map(|(_, path)| path.display_name()).collect::<Vec<_>>().join(", ");
    let question = Question::danger(
        format!("Discard your changes to {names}?"),
        "They have not been saved.",
        "Discard",
    );
    let agreed = edited.is_empty() || window.desktop.dialogs.ask(question).await.is_some();
    edited.iter().filter(|_| agreed).for_each(|(buffer, _)| buffer.discard());
    agreed
}

#[component]
pub fn Writer(window: WindowHandle) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, buffers) = (window, Buffers::default());
    let paths = Memo::new(move |_| {
        window.tabs().all.iter().filter_map(|tab| WsPath::decode(tab).ok()).collect::<Vec<_>>()
    });
    let active = Memo::new(move |_| WsPath::decode(window.tabs().current()?).ok());
    let new_file = Callback::new(move |()| {
        Actions::new(desktop, space)
            .new_file(active.get_untracked().and_then(|path| path.parent()).unwrap_or_default())
    });
    Effect::new(move || window.set_caption(active.get().map(|path| path.display_name())));
    window.before_close(move || may_close(window, buffers, paths.get_untracked()));
    window.on_drop(move |dropped| {
        window
            .change_tabs(|tabs| dropped.iter().take(20).for_each(|path| tabs.show(&path.encoded())))
    });

    // The saved layout may be another tab's, which lacks a file that this one left unsaved.
    Tasks::new().spawn(async move {
        let left = drafts::files_with_orphans(space).await;
        let missing: Vec<_> =
            left.iter().filter(|path| !paths.read_untracked().contains(path)).collect();
        if !missing.is_empty() {
            window.change_tabs(|tabs| {
                let current = tabs.current().cloned();
                missing
                    .iter()
                    .map(|path| path.encoded())
                    .chain(current)
                    .for_each(|tab| tabs.show(&tab));
            });
        }
    });

    let (ids, made) = (StoredValue::new(HashMap::<WsPath, PageId>::new()), StoredValue::new(0));
    let pages = move || {
        let (paths, ids) = (paths.get(), &mut *ids.write_value());
        ids.retain(|path, _| paths.contains(path));
        let new_id = || {
            *made.write_value() += 1;
            made.get_value()
        };
        paths
            .into_iter()
            .map(|path| (*ids.entry(path.clone()).or_insert_with(new_id), path))
            .collect::<Vec<_>>()
    };
    let follow = move |id: PageId, to: WsPath| {
        let from =
            ids.read_value().iter().find(|(_, own)| **own == id).map(|(path, _)| path.clone());
        let Some(from) = from.filter(|_| !paths.read_untracked().contains(&to)) else {
            return false;
        };
        ids.update_value(|ids| _ = (ids.remove(&from), ids.insert(to.clone(), id)));
        window.change_tabs(|tabs| {
            let own = tabs
                .all
                .iter_mut()
                .filter(|tab| WsPath::decode(tab).is_ok_and(|path| path == from));
            own.for_each(|tab| *tab = to.encoded());
        });
        true
    };
    let is_active = move |path: WsPath| {
        Signal::derive(move || active.with(|active| active.as_ref() == Some(&path)))
    };
    let tab = move |path: WsPath| {
        let (name, own) = (Signal::stored(path.display_name()), StoredValue::new(path.clone()));
        let is_edited = Signal::derive(move || {
            buffer_of(buffers, &own.read_value()).is_some_and(|buffer| buffer.edited.get())
        });
        let close = Callback::new(move |()| {
            let path = own.get_value();
            space.tasks.spawn(async move {
                if may_close(window, buffers, vec![path.clone()]).await {
                    window.change_tabs(|tabs| tabs.close(&path.encoded()));
                }
            });
        });
        view! { <Tab name is_active=is_active(path) is_edited choose=Callback::new(move |()| window.change_tabs(|tabs| tabs.show(&own.read_value().encoded()))) close /> }
    };
    let nothing = move || {
        view! {
            <Empty icon=icons::LuPenLine title="No file is open" text="Start a new one, or drag one here from Files.">
                <button class="button primary" on:click=move |_| new_file.run(())>"New file"</button>
                <button class="button" on:click=move |_| space.open(&apps::FILES, None)>"Open Files"</button>
            </Empty>
        }
    };
    view! {
        <Show when=move || active.with(Option::is_some) fallback=nothing>
            <TabStrip new_label="New file" new=new_file><For each=move || paths.get() key=Clone::clone children=tab /></TabStrip>
            <For each=pages key=|(id, _)| *id let:((id, path))>
                <page::Page window buffers id path active follow=Callback::new(move |to| follow(id, to)) />
            </For>
        </Show>
    }
}
