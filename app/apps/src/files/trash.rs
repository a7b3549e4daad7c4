//! What is in the trash.

use choir_api::{Trashed, TrashedIds, endpoints};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::apps::opening;
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use super::Browser;
use crate::ui::{Empty, Icon, IconButton, Loaded, Question};

const FOR_GOOD: &str =
    "History may still hold it, unless it is a cache or is listed in .choirignore.";

#[component]
pub fn Trash(browser: Browser) -> impl IntoView {
    let (actions, space, dialogs) =
        (browser.actions, browser.window.space, browser.window.desktop.dialogs);
    let all = Fetched::new(move || {
        space.files_changed.track();
        async move { api::call(endpoints::list_trash(space.id())).await }
    });
    let empty = move |_| {
        actions.run(async move {
            dialogs.ask(Question::danger("Empty the trash?".into(), FOR_GOOD, "Empty")).await?;
            actions.report(api::call(endpoints::empty_trash(space.id())).await)
        });
    };
    let row = move |one: &Trashed| {
        let Trashed { id, encoded_path: path, is_folder, trashed_at } = one.clone();
        let (ids, name) = (StoredValue::new(vec![id]), StoredValue::new(path.display_name()));
        let purge = move |_| {
            let (question, ids) = (
                Question::danger(format!("Delete {}?", name.get_value()), FOR_GOOD, "Delete"),
                ids.get_value(),
            );
            actions.run(async move {
                dialogs.ask(question).await?;
                actions.post(endpoints::purge, &TrashedIds { ids }).await
            });
        };
        view! {
            <li>
                <span class="mark neutral"><Icon icon=opening::icon_of(&path, is_folder) /></span>
                <span class="described"><strong>{path.to_string()}</strong> <small><time>{glue::time(trashed_at)}</time></small></span>
                <button class="button" on:click=move |_| actions.untrash(ids.get_value())>"Restore"</button>
                <IconButton icon=icons::LuX label=format!("Delete {}", name.get_value()) on:click=purge />
            </li>
        }
    };
    let nothing = || view! { <Empty icon=icons::LuTrash2 title="The trash is empty" text="What you remove in Files waits here until you empty it." /> };
    view! {
        <Loaded from=all>
            <Show when=move || all.read(|page| page.items.is_empty()) == Some(false) fallback=nothing>
                <div class="scroll padded sections">
                    <section aria-label="Trash">
                        <header><h3>"Trash"</h3> <button class="button" on:click=empty>"Empty the trash"</button></header>
                        <ul class="records">{move || all.read(|page| page.items.iter().map(row).collect_view())}</ul>
                    </section>
                </div>
            </Show>
        </Loaded>
    }
}
