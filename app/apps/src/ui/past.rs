//! Things to do with a moment of history, which History and Replay both offer.

use choir_api::endpoints::{self, Raw, Route};
use choir_api::{CheckpointId, Fork, Moment, RewindRequest, WsPath};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::apps::opening::Kind;
use choir_desktop::{Desktop, WorkspaceState};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Empty, Loaded, Question, rewind};

const SHOWN_BYTES: usize = 512 * 1024;

pub fn file_route(
    space: WorkspaceState,
    Moment { checkpoint_id, before }: &Moment,
    path: &WsPath,
) -> Route<(), Raw> {
    endpoints::file_as_it_was(space.id(), checkpoint_id, path.encoded())
        .query(format!("before={before}"))
}

pub fn restore_path(
    desktop: Desktop,
    space: WorkspaceState,
    checkpoint: &CheckpointId,
    path: WsPath,
) {
    let (route, title) = (
        endpoints::restore_checkpoint(space.id(), checkpoint),
        format!("Restore {} to this moment?", path.display_name()),
    );
    space.tasks.spawn(async move {
        rewind::offer(
            desktop.dialogs,
            &title,
            "Restore",
            &route,
            RewindRequest { paths: Some(vec![path]), ..Default::default() },
        )
        .await;
    });
}

pub fn show_file(desktop: Desktop, space: WorkspaceState, at: Moment, path: WsPath) {
    let (route, shown) = (file_route(space, &at, &path), path.clone());
    let body =
        ViewFn::from(move || view! { <FileAsItWas route=route.clone() path=shown.clone() /> });
    space.tasks.spawn(async move {
        let question = Question {
            title: format!("{path}, as it was"),
            body,
            action: (!at.before).then_some("Restore this version"),
            is_done: true,
            is_wide: true,
            ..Question::default()
        };
        if desktop.dialogs.ask(question).await.is_some() {
            restore_path(desktop, space, &at.checkpoint_id, path);
        }
    });
}

pub fn fork(desktop: Desktop, space: WorkspaceState, checkpoint: &CheckpointId) {
    let (route, name) = (
        endpoints::fork_checkpoint(space.id(), checkpoint),
        untrack(|| desktop.name_of(&space.id.get_value())),
    );
    desktop.tasks.spawn(async move {
        let body = ViewFn::from(|| view! { <p class="muted">"It gets the files of this moment and the same rules. Caches and the home folder are not copied."</p> });
        let Some(name) = desktop.dialogs.ask(Question { body, ..Question::name("Fork a new workspace", &format!("{name} fork"), "Fork") }).await else { return };
        let made = desktop.dialogs.while_busy("Forking…", api::submit(&route, &Fork { name: Some(name) })).await;
        desktop.dialogs.report(made).inspect(|workspace| desktop.enter(workspace));
    });
}

#[component]
fn FileAsItWas(route: Route<(), Raw>, path: WsPath) -> impl IntoView {
    let (url, is_image) = (StoredValue::new(route.url()), Kind::of(&path) == Kind::Image);
    let text = Fetched::new(move || {
        let route = route.clone();
        async move {
            let bytes = api::few_bytes(&route, SHOWN_BYTES).await?;
            let decode = super::codec::codec().await?.decode;
            Ok(bytes.and_then(|bytes| decode(&bytes, None)).map(|(text, _)| text))
        }
    });
    let (name, content) = (StoredValue::new(path.display_name()), move || {
        match text.read(Clone::clone).flatten() {
        _ if is_image => view! { <img class="past-image" src=url.get_value() alt="The image as it was" /> }.into_any(),
        Some(text) => view! { <pre class="past-text" tabindex="0">{text}</pre> }.into_any(),
        None => view! { <Empty icon=icons::LuFile title="It cannot be shown here" text="It is not text, or it is over 512 KiB." /> }.into_any(),
    }
    });
    view! { <Loaded from=text>{content} <p><a href=url.get_value() download=name.get_value()>"Download this version"</a></p></Loaded> }
}
