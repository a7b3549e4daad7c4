//! Choosing where files go, for a screen on which they cannot be dragged.

use choir_api::{FileEntry, WsPath, endpoints, limits, plural};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Icon, Loaded, Question};

pub async fn ask_where(window: WindowHandle, paths: Vec<WsPath>, from: WsPath) -> Option<WsPath> {
    let what =
        if let [only] = &paths[..] { only.display_name() } else { plural(paths.len(), "item") };
    let chosen = ArcRwSignal::new(from.clone());
    let (shown, watched) = (chosen.clone(), chosen.clone());
    let question = Question {
        title: format!("Move {what}"),
        body: ViewFn::from(
            move || view! { <Folders window chosen=shown.clone().into() moved=paths.clone() /> },
        ),
        action: Some("Move here"),
        is_blocked: ArcSignal::derive(move || *watched.read() == from),
        ..Question::default()
    };
    window.desktop.dialogs.ask(question).await.map(|_| chosen.get_untracked())
}

#[component]
fn Folders(window: WindowHandle, chosen: RwSignal<WsPath>, moved: Vec<WsPath>) -> impl IntoView {
    let listing = Fetched::new(move || {
        let query = format!("path={}&limit={}", chosen.read().encoded(), limits::FOLDER_PAGE_ITEMS);
        api::call(endpoints::browse(window.space.id()).query(query))
    });
    let row = move |icon, name: String, path: WsPath| {
        view! { <li><button type="button" class="hit" on:click=move |_| chosen.set(path.clone())><Icon icon /> <span>{name}</span></button></li> }
    };
    let moved = StoredValue::new(moved);
    let folders = move || {
        let all = listing.read(|folder| folder.items.clone()).unwrap_or_default().into_iter();
        let fits = |one: &FileEntry| {
            one.opens_as_folder && !moved.read_value().contains(&one.encoded_path)
        };
        all.filter(fits).map(|one| row(icons::LuFolder, one.name, one.encoded_path)).collect_view()
    };
    view! {
        <p class="path" role="status">{move || format!("{}/{}", WsPath::MOUNT, chosen.read().names().map(String::from_utf8_lossy).collect::<Vec<_>>().join("/"))}</p>
        <Loaded from=listing>
            <ul class="records past-files">{move || chosen.read().parent().map(|up| row(icons::LuCornerLeftUp, "Up".into(), up))} {folders}</ul>
        </Loaded>
    }
}
