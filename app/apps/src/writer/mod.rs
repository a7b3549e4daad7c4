//! Writer: text files in tabs.

mod asking;
mod buffer;
mod merge;
mod page;

use std::collections::HashMap;

use choir_api::WsPath;
use icondata_lu as icons;
use leptos::prelude::*;

use self::buffer::Buffer;
use crate::apps;
use crate::shell::{Actions, Tab, TabStrip, WindowHandle};
use crate::ui::{Empty, Question};

type Buffers = RwSignal<HashMap<WsPath, Buffer>>;

/// Asks first if any has unsaved changes.
async fn may_close(window: WindowHandle, buffers: Buffers, paths: Vec<WsPath>) -> bool {
    let edited: Vec<(WsPath, Buffer)> = buffers
        .get_untracked()
        .into_iter()
        .filter(|(path, buffer)| {
            paths.contains(path) && buffer.edited.try_get_untracked() == Some(true)
        })
        .collect();
    let names = edited.iter().map(|(path, _)| path.display_name()).collect::<Vec<_>>().join(", ");
    let question = Question::danger(
        format!("Discard your changes to {names}?"),
        "They have not been saved.",
        "Discard",
    );
    let agreed = edited.is_empty() || window.desktop.dialogs.ask(question).await.is_some();
    edited.iter().filter(|_| agreed).for_each(|(_, buffer)| buffer.discard());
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

    let is_active = move |path: WsPath| {
        Signal::derive(move || active.with(|active| active.as_ref() == Some(&path)))
    };
    let tab = move |path: WsPath| {
        let (name, own) = (Signal::stored(path.display_name()), StoredValue::new(path.clone()));
        let is_edited = Signal::derive(move || {
            buffers
                .with(|all| all.get(&*own.read_value()).and_then(|buffer| buffer.edited.try_get()))
                == Some(true)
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
            <For each=move || paths.get() key=Clone::clone let:path>
                <page::Page window buffers is_active=is_active(path.clone()) path />
            </For>
        </Show>
    }
}
