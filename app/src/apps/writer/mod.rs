//! Writer: one text file in a window.

mod buffer;

use choir_api::WsPath;
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use self::buffer::{Buffer, Disk};
use super::files::actions::{Actions, file_url};
use super::{App, Instances, files};
use crate::shell::WindowHandle;
use crate::ui::{Alert, Empty, Icon, Loading, Question};

pub static APP: App = App {
    id: "writer",
    name: "Writer",
    purpose: "Edit text and code",
    icon: icons::LuPenLine,
    hue: 55,
    size: (700, 520),
    instances: Instances::EachSubject,
    view: |window| view! { <Writer window /> }.into_any(),
};

#[component]
fn Writer(window: WindowHandle) -> impl IntoView {
    let WindowHandle { desktop, space, .. } = window;
    move || {
        match window.subject.get().and_then(|path| WsPath::decode(&path).ok()) {
        Some(path) => view! { <Page window path /> }.into_any(),
        None => view! {
            <Empty icon=icons::LuPenLine title="No file is open" text="Start a new one, or choose one in Files.">
                <button class="button primary" on:click=move |_| Actions { desktop, space }.new_file(WsPath::root())>"New file"</button>
                <button class="button" on:click=move |_| space.open(&files::APP, None)>"Open Files"</button>
            </Empty>
        }
        .into_any(),
    }
    }
}

#[component]
fn Page(window: WindowHandle, path: WsPath) -> impl IntoView {
    let (element, name) = (NodeRef::<html::Div>::new(), StoredValue::new(path.display_name()));
    let (shown_path, url) = (path.to_string(), file_url(window.space, &path));
    let buffer = Buffer::open(window, path, element);
    Effect::new(move || window.set_caption(Some(name.get_value())));
    window.before_close(move || {
        let title = format!("Discard your changes to {}?", name.get_value());
        let question = buffer
            .edited
            .get_untracked()
            .then(|| Question::danger(title, "They have not been saved.", "Discard"));
        async move {
            let Some(question) = question else { return true };
            window.desktop.dialogs.ask(question).await.inspect(|_| buffer.discard()).is_some()
        }
    });
    let on_key = move |event: KeyboardEvent| {
        if (event.ctrl_key() || event.meta_key()) && event.key().eq_ignore_ascii_case("s") {
            event.prevent_default();
            buffer.save(false);
        }
    };
    let is_editable = move || matches!(buffer.disk.get(), Disk::Current | Disk::Diverged(_));
    let state = move || match buffer.disk.get() {
        Disk::Current => ().into_any(),
        Disk::Loading => view! { <Loading /> }.into_any(),
        Disk::Diverged(text) => view! {
            <div class="notice warning" role="alert">
                <Icon icon=icons::LuTriangleAlert />
                <p>{text}</p>
                <button class="button" on:click=move |_| buffer.revert()>"Drop my edits"</button>
                <button class="button" on:click=move |_| buffer.save(true)>"Save mine"</button>
            </div>
        }
        .into_any(),
        Disk::Unfit(text) => {
            let url = url.clone();
            view! {
                <Empty icon=icons::LuFileX title="Writer cannot edit this file" text>
                    <a class="button" href=url download=name.get_value()>"Download"</a>
                </Empty>
            }
            .into_any()
        }
        Disk::Failed(text) => view! {
            <Empty icon=icons::LuCircleAlert title="This file could not be opened" text>
                <button class="button" on:click=move |_| buffer.revert()>"Try again"</button>
            </Empty>
        }
        .into_any(),
    };
    view! {
        <div class="writer" on:keydown=on_key>
            <div class="toolbar">
                <span class="path">{shown_path}</span>
                <Show when=is_editable>
                    <span class="muted" role="status">{move || if buffer.edited.get() { "Edited" } else { "Saved" }}</span>
                    <button class="button primary" title="Ctrl+S" disabled=move || !buffer.edited.get() on:click=move |_| buffer.save(false)>"Save"</button>
                </Show>
            </div>
            <Alert problem=buffer.problem />
            {state}
            <div class="editor" node_ref=element hidden=move || !is_editable()></div>
        </div>
    }
}
