//! One file's tab: its editor, its preview, and what it has to say about the file.

use choir_api::{WsPath, plural};
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use super::Buffers;
use super::asking::Asking;
use super::buffer::{Buffer, Disk};
use crate::apps::opening::{ending, file_url};
use crate::browser::glue::Editor;
use crate::browser::tasks::effect;
use crate::shell::WindowHandle;
use crate::ui::{Alert, Empty, Icon, IconButton, Loading, Markdown};

#[component]
pub fn Page(
    window: WindowHandle,
    buffers: Buffers,
    path: WsPath,
    is_active: Signal<bool>,
) -> impl IntoView {
    let (space, element) = (window.space, NodeRef::<html::Div>::new());
    let (buffer, is_markdown) = (
        Buffer::open(space, path.clone(), element),
        matches!(ending(&path).as_str(), "md" | "markdown"),
    );
    let (is_previewing, is_asking, path) =
        (RwSignal::new(is_markdown), RwSignal::new(false), StoredValue::new(path));
    let is_editable = Memo::new(move |_| {
        matches!(buffer.disk.get(), Disk::Current | Disk::Conflicting | Disk::Gone)
    });
    let with_editor = move |act: fn(&Editor)| drop(buffer.editor().inspect(act));
    Effect::new(move || _ = buffers.write().insert(path.get_value(), buffer));
    Effect::new(move || {
        if window.is_front.get() && is_active.get() && is_editable.get() && !is_asking.get() {
            request_animation_frame(move || with_editor(Editor::focus));
        }
    });
    effect(move || {
        let (_, line) = space
            .wanted_line
            .get()
            .filter(|(wanted, _)| is_editable.get() && *wanted == path.get_value())?;
        space.wanted_line.set(None);
        buffer.editor().map(|editor| editor.go_to(line as f64))
    });
    let on_key = move |event: KeyboardEvent| {
        match (event.ctrl_key() || event.meta_key(), event.key().to_lowercase().as_str()) {
            (true, "s") => buffer.save(false),
            (true, "enter") if buffer.under_review.get_untracked() == 0 => is_asking.set(true),
            _ => return,
        }
        event.prevent_default();
    };
    let preview = move || {
        buffer.settled.track();
        let images = format!(
            "{}/",
            file_url(space, &path.read_value().parent().unwrap_or_default()).trim_end_matches('/')
        );
        view! { <Markdown text=buffer.editor().map(|editor| editor.text()).unwrap_or_default() images /> }
    };
    view! {
        <div class="writer" hidden=move || !is_active.get() on:keydown=on_key>
            <div class="toolbar">
                <span class="path">{path.read_value().to_string()}</span>
                <Show when=move || is_editable.get()>
                    <small class="form-note">{move || buffer.form.get().describe()}</small>
                    <IconButton icon=icons::LuSparkles label="Ask the agent" on:click=move |_| is_asking.set(true) />
                    <IconButton icon=icons::LuSearch label="Find and replace" on:click=move |_| with_editor(Editor::find) />
                    {is_markdown.then(|| view! { <IconButton icon=icons::LuEye label="Preview" attr:aria-pressed=move || is_previewing.get().to_string() on:click=move |_| *is_previewing.write() ^= true /> })}
                    <span class="muted" role="status">{move || if buffer.edited.get() { "Edited" } else { "Saved" }}</span>
                    <button class="button primary" title="Ctrl+S" disabled=move || !buffer.edited.get() on:click=move |_| buffer.save(false)>"Save"</button>
                </Show>
            </div>
            <Alert problem=buffer.problem />
            <Notices buffer url=file_url(space, &path.read_value()) name=path.read_value().display_name() />
            <div class="sheets" hidden=move || !is_editable.get()>
                <div class="editor" node_ref=element></div>
                <Show when=move || is_previewing.get()><article class="preview" tabindex="0" aria-label="Preview">{preview}</article></Show>
                <Show when=move || is_asking.get()><Asking window buffer path=path.get_value() is_asking /></Show>
            </div>
        </div>
    }
}

#[component]
fn Notices(buffer: Buffer, url: String, name: String) -> impl IntoView {
    let action = move |label: &'static str, act: fn(Buffer)| {
        view! { <button class="button" on:click=move |_| act(buffer)>{label}</button> }.into_any()
    };
    let warning = |text: String, actions: Vec<AnyView>| {
        view! { <div class="notice warning" role="alert"><Icon icon=icons::LuTriangleAlert /> <p>{text}</p> {actions}</div> }.into_any()
    };
    let disk = move || {
        match buffer.disk.get() {
        Disk::Current => ().into_any(),
        Disk::Loading => view! { <Loading /> }.into_any(),
        Disk::Conflicting => warning(
            "The lines that you are editing were also changed on disk.".into(),
            vec![action("Compare", Buffer::compare), action("Drop my edits", Buffer::revert), action("Save mine", |buffer| buffer.save(true))],
        ),
        Disk::Gone => warning("This file was deleted or moved.".into(), vec![action("Save it here again", |buffer| buffer.save(true))]),
        Disk::Unfit(text) => {
            let (url, name) = (url.clone(), name.clone());
            view! { <Empty icon=icons::LuFileX title="Writer cannot edit this file" text><a class="button" href=url download=name>"Download"</a></Empty> }.into_any()
        }
        Disk::Failed(text) => view! { <Empty icon=icons::LuCircleAlert title="This file could not be opened" text>{action("Try again", Buffer::revert)}</Empty> }.into_any(),
    }
    };
    let unencodable = move |character| {
        warning(
            format!("It was not saved, because Latin-1 has no “{character}”."),
            vec![action("Save as UTF-8", Buffer::save_as_utf8)],
        )
    };
    view! {
        {disk}
        {move || buffer.unencodable.get().map(unencodable)}
        <Show when={move || buffer.under_review.get() > 0}>
            <div class="notice accent review">
                <Icon icon=icons::LuGitCompareArrows />
                <p>{move || plural(buffer.under_review.get() as usize, "change")} " to review. Nothing is written until you save."</p>
                {action("Reject all", |buffer| drop(buffer.editor().inspect(|editor| editor.end_review(false))))}
                {action("Accept all", |buffer| drop(buffer.editor().inspect(|editor| editor.end_review(true))))}
            </div>
        </Show>
    }
}
