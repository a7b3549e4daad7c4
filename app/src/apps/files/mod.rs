//! Files.

pub mod actions;

use choir_api::{FileEntry, FileKind, WsPath};
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::{App, Instances, writer};
use crate::browser::tasks::Fetched;
use crate::browser::{api, glue};
use crate::shell::WindowHandle;
use crate::ui::{Empty, Icon, IconButton, Loaded, ShowMore, format};

pub static APP: App = App {
    id: "files",
    name: "Files",
    purpose: "Browse and upload",
    icon: icons::LuFolder,
    hue: 240,
    size: (620, 440),
    instances: Instances::Many,
    view: |window| view! { <Files window /> }.into_any(),
};

#[component]
fn Files(window: WindowHandle) -> impl IntoView {
    let WindowHandle { space, desktop, .. } = window;
    let folder = Memo::new(move |_| {
        window.subject.get().and_then(|path| WsPath::decode(&path).ok()).unwrap_or_default()
    });
    let pages = RwSignal::new(1);
    let listing = Fetched::new(move || {
        space.files_changed.track();
        let (route, pages) =
            (space.route(&format!("/list?path={}", folder.get().encoded())), pages.get());
        async move { api::list::<FileEntry>(&route, pages).await }
    });
    let entries = Memo::new(move |_| {
        let mut entries = listing.read(|page| page.items.clone()).unwrap_or_default();
        entries.sort_by_cached_key(|entry| (!entry.opens_as_folder, entry.name.to_lowercase()));
        entries
    });
    let actions = actions::Actions { desktop, space };
    let picker = NodeRef::<html::Input>::new();
    let picked = move |_| {
        if let Some(picker) = picker.get_untracked() {
            actions.upload(folder.get_untracked(), picker.files());
            picker.set_value("");
        }
    };
    view! {
        <div class="toolbar">
            <nav class="crumbs" aria-label="Folder">{move || crumbs(window, folder.get())}</nav>
            <IconButton icon=icons::LuFilePlus label="New file" on:click=move |_| actions.new_file(folder.get_untracked()) />
            <IconButton icon=icons::LuFolderPlus label="New folder" on:click=move |_| actions.new_folder(folder.get_untracked()) />
            <IconButton icon=icons::LuUpload label="Upload" on:click=move |_| drop(picker.get_untracked().inspect(|picker| picker.click())) />
            <IconButton icon=icons::LuRefreshCw label="Refresh" on:click=move |_| listing.refresh() />
            <input type="file" multiple hidden node_ref=picker on:change=picked />
        </div>
        <div class="scroll">
            <Loaded from=listing>
                <Show when=move || entries.with(Vec::is_empty)>
                    <Empty icon=icons::LuFolderOpen title="This folder is empty" text="Make or upload a file, or ask the agent to start something." />
                </Show>
                <ul class="files">
                    <For each=move || entries.get() key=|entry| (entry.encoded_path.clone(), entry.size, entry.modified_at) let:entry>
                        <Row window actions entry />
                    </For>
                </ul>
                <ShowMore of=listing pages />
            </Loaded>
        </div>
    }
}

fn crumbs(window: WindowHandle, folder: WsPath) -> impl IntoView {
    let mut trail: Vec<WsPath> = std::iter::successors(Some(folder), WsPath::parent).collect();
    trail.reverse();
    let crumb = move |path: WsPath| {
        let name = if path.is_root() { "Workspace".into() } else { path.display_name() };
        view! { <button on:click=move |_| window.set_subject(Some(path.encoded()))>{name}</button> }
    };
    trail.into_iter().map(crumb).collect_view()
}

#[component]
fn Row(window: WindowHandle, actions: actions::Actions, entry: FileEntry) -> impl IntoView {
    let FileEntry { name, encoded_path, kind, size, modified_at, opens_as_folder } = entry;
    let icon = match (kind, opens_as_folder) {
        (FileKind::Dir, _) => icons::LuFolder,
        (FileKind::File, _) => icons::LuFileText,
        (FileKind::Symlink, true) => icons::LuFolderSymlink,
        (FileKind::Symlink, false) => icons::LuFileSymlink,
        (FileKind::Other, _) => icons::LuCable,
    };
    let download = (kind == FileKind::File).then(|| {
        let (href, label) = (actions::file_url(window.space, &encoded_path), format!("Download {name}"));
        view! { <a class="icon-button" href=href download=name.clone() aria-label=label title="Download"><Icon icon=icons::LuDownload /></a> }
    });
    let path = StoredValue::new(encoded_path);
    let open = move |_| {
        let subject = Some(path.with_value(WsPath::encoded));
        if opens_as_folder {
            window.set_subject(subject)
        } else {
            window.space.open(&writer::APP, subject)
        }
    };
    let (rename, delete) = (format!("Rename {name}"), format!("Delete {name}"));
    view! {
        <li class:folder=opens_as_folder>
            <button class="file-name" on:click=open><Icon icon /> <span>{name}</span></button>
            <span class="file-size">{(kind == FileKind::File).then(|| format::bytes(size))}</span>
            <time>{glue::time(modified_at)}</time>
            <span class="file-actions">
                {download}
                <IconButton icon=icons::LuPencil label=rename on:click=move |_| actions.rename(path.get_value()) />
                <IconButton icon=icons::LuTrash2 label=delete on:click=move |_| actions.delete(path.get_value()) />
            </span>
        </li>
    }
}
