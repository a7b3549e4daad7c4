//! What Writer has to say about a file, with what can be done about it.

use choir_api::plural;
use choir_desktop::WorkspaceState;
use choir_desktop::apps::opening::file_url;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use super::buffer::{Buffer, Disk};
use crate::ui::{Empty, Icon, Loading};

#[component]
pub fn Notices(space: WorkspaceState, buffer: Buffer) -> impl IntoView {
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
        Disk::Conflicting if buffer.is_comparing.get() => ().into_any(),
        Disk::Conflicting if !buffer.is_rival_text() => warning(
            "The file on disk was replaced by one that Writer cannot show.".into(),
            vec![action("Drop my edits", Buffer::revert), action("Save mine", Buffer::save_mine)],
        ),
        Disk::Conflicting => warning(
            "The lines that you are editing were also changed on disk.".into(),
            vec![
                action("Compare", Buffer::compare),
                action("Keep both", Buffer::keep_both),
                action("Drop my edits", Buffer::revert),
                action("Save mine", Buffer::save_mine),
            ],
        ),
        Disk::Gone => warning(
            "This file was deleted, or moved where Writer cannot find it.".into(),
            vec![action("Save it here again", Buffer::save_anew)],
        ),
        Disk::Unfit(why) => {
            let path = buffer.path.get();
            let (url, name) = (file_url(space, &path), path.display_name());
            view! { <Empty icon=icons::LuFileX title="Writer cannot edit this file" text=why.describe()><a class="button" href=url download=name>"Download"</a></Empty> }.into_any()
        }
        Disk::Failed(text) => {
            view! { <Empty icon=icons::LuCircleAlert title="This file could not be opened" text>{action("Try again", Buffer::revert)}</Empty> }.into_any()
        }
    }
    };
    let unencodable = move |character| {
        let encoding = buffer.form.get_untracked().encoding.name();
        warning(
            format!("It was not saved, because {encoding} has no “{character}”."),
            vec![action("Save as UTF-8", Buffer::save_as_utf8)],
        )
    };
    let count = move |noun| move || plural(buffer.under_review.get() as usize, noun);
    let review = move || {
        match buffer.is_comparing.get() {
        true => view! {
            <p>{count("conflict")} " to settle. Theirs is what is on disk."</p>
            {action("Back", Buffer::stop_comparing)}
            {action("Keep both", Buffer::keep_both)}
        }
        .into_any(),
        false => view! {
            <p>{count("change")} " to review. Nothing is written until you save."</p>
            {action("Reject all", |buffer| drop(buffer.editor().inspect(|editor| editor.end_review(false))))}
            {action("Accept all", |buffer| drop(buffer.editor().inspect(|editor| editor.end_review(true))))}
        }
        .into_any(),
    }
    };
    view! {
        {disk}
        {move || buffer.unencodable.get().map(unencodable)}
        <Show when={move || buffer.under_review.get() > 0}>
            <div class="notice accent review"><Icon icon=icons::LuGitCompareArrows /> {review}</div>
        </Show>
    }
}
