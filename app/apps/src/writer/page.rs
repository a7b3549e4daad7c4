//! One file's tab: its editor, its preview, and what it has to say about the file.

use choir_api::WsPath;
use choir_browser::glue::Editor;
use choir_browser::tasks::effect;
use choir_desktop::WindowHandle;
use choir_desktop::apps::opening::{ending, file_url};
use choir_text::Encoding;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use super::asking::Asking;
use super::authors::LineAuthor;
use super::buffer::{Buffer, Disk};
use super::changed_lines::mark_changes;
use super::disk::Unfit;
use super::notices::Notices;
use super::{Buffers, PageId};
use crate::ui::{Alert, IconButton, Markdown};

#[component]
pub fn Page(
    window: WindowHandle,
    buffers: Buffers,
    id: PageId,
    path: WsPath,
    active: Memo<Option<WsPath>>,
    follow: Callback<WsPath, bool>,
) -> impl IntoView {
    let (space, element) = (window.space, NodeRef::<html::Div>::new());
    let buffer = Buffer::open(space, path, element, follow);
    let (path, is_asking) = (buffer.path, RwSignal::new(false));
    let is_active = Memo::new(move |_| active.read().as_ref() == Some(&*path.read()));
    let is_markdown =
        Memo::new(move |_| matches!(ending(&path.read()).as_str(), "md" | "markdown"));
    let is_previewing = RwSignal::new(is_markdown.get_untracked());
    let is_editable = Memo::new(move |_| {
        matches!(buffer.disk.get(), Disk::Current | Disk::Conflicting | Disk::Gone)
    });
    let shows_authors = RwSignal::new(false);
    mark_changes(window, buffer, Signal::derive(move || is_active.get() && is_editable.get()));
    let with_editor = move |act: fn(&Editor)| drop(buffer.editor().inspect(act));
    Effect::new(move || _ = buffers.write().insert(id, buffer));
    Effect::new(move || {
        if window.is_front.get() && is_active.get() && is_editable.get() && !is_asking.get() {
            request_animation_frame(move || with_editor(Editor::focus));
        }
    });
    effect(move || {
        let (_, line) = space
            .wanted_line
            .get()
            .filter(|(wanted, _)| is_editable.get() && *wanted == path.get())?;
        space.wanted_line.set(None);
        buffer.editor().map(|editor| editor.go_to(line as f64))
    });
    let on_key = move |event: KeyboardEvent| {
        match (event.ctrl_key() || event.meta_key(), event.key().to_lowercase().as_str()) {
            (true, "s") => buffer.save(),
            (true, "enter") if buffer.under_review.get_untracked() == 0 => is_asking.set(true),
            _ => return,
        }
        event.prevent_default();
    };
    let preview = move || {
        buffer.settled.track();
        let images = format!(
            "{}/",
            file_url(space, &path.read().parent().unwrap_or_default()).trim_end_matches('/')
        );
        view! { <Markdown text=buffer.editor().map(|editor| editor.text()).unwrap_or_default() images /> }
    };
    let is_undecoded =
        move || matches!(buffer.disk.get(), Disk::Unfit(Unfit::NotText | Unfit::NotIn(_)));
    view! {
        <div class="writer" hidden=move || !is_active.get() on:keydown=on_key>
            <div class="toolbar">
                <span class="path">{move || path.read().to_string()}</span>
                <Show when=move || is_editable.get() || is_undecoded()><EncodingMenu buffer /></Show>
                <Show when=move || is_editable.get()>
                    <small class="form-note">{move || buffer.form.get().remarks()}</small>
                    <IconButton icon=icons::LuSparkles label="Ask the agent" on:click=move |_| is_asking.set(buffer.under_review.get_untracked() == 0) />
                    <IconButton icon=icons::LuSearch label="Find and replace" on:click=move |_| with_editor(Editor::find) />
                    <IconButton icon=icons::LuUserPen label="Who wrote each line" attr:aria-pressed=move || shows_authors.get().to_string() on:click=move |_| *shows_authors.write() ^= true />
                    {move || is_markdown.get().then(|| view! { <IconButton icon=icons::LuEye label="Preview" attr:aria-pressed=move || is_previewing.get().to_string() on:click=move |_| *is_previewing.write() ^= true /> })}
                    <span class="muted" role="status">{move || if buffer.edited.get() { "Edited" } else { "Saved" }}</span>
                    <button class="button primary" title="Ctrl+S" disabled=move || !buffer.edited.get() on:click=move |_| buffer.save()>"Save"</button>
                </Show>
            </div>
            <Alert problem=buffer.problem />
            <Notices space buffer />
            <div class="sheets" hidden=move || !is_editable.get()>
                <div class="editor" class:comparing=buffer.is_comparing node_ref=element></div>
                <Show when=move || is_previewing.get() && is_markdown.get()><article class="preview" tabindex="0" aria-label="Preview">{preview}</article></Show>
                <Show when=move || is_asking.get()><Asking window buffer path=path.get_untracked() is_asking /></Show>
            </div>
            <Show when=move || shows_authors.get() && is_active.get() && is_editable.get()><LineAuthor window buffer /></Show>
        </div>
    }
}

#[component]
fn EncodingMenu(buffer: Buffer) -> impl IntoView {
    let choose = move |event| {
        let name = event_target_value(&event);
        Encoding::ALL.iter().find(|one| one.name() == name).inspect(|one| buffer.reopen_as(**one));
    };
    let is_busy = move || buffer.edited.get() || buffer.under_review.get() > 0;
    let hint = move || {
        if is_busy() {
            "Save first, to read it in another encoding"
        } else {
            "Read it in another encoding"
        }
    };
    let option = |one: &Encoding| view! { <option>{one.name()}</option> };
    view! {
        <select class="encoding" aria-label="Encoding" title=hint disabled=is_busy on:change=choose prop:value=move || buffer.form.get().encoding.name()>
            {Encoding::ALL.iter().map(option).collect_view()}
        </select>
    }
}
