//! The files that go with a prompt.

use choir_api::{Attached, WsPath, endpoints, limits};
use choir_browser::api;
use choir_browser::tasks::Tasks;
use choir_ui::{Icon, IconButton, Show};
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;
use web_sys::FileList;

use super::{Desktop, WorkspaceState};
use crate::apps::opening::file_url;

#[derive(Clone, Copy)]
pub struct Attachments {
    pub paths: RwSignal<Vec<WsPath>>,
    arriving: RwSignal<usize>,
    desktop: Desktop,
    space: WorkspaceState,
    tasks: Tasks,
}

fn is_picture(path: &WsPath) -> bool {
    let name = path.display_name().to_lowercase();
    [".png", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|ending| name.ends_with(ending))
}

impl Attachments {
    pub fn new(desktop: Desktop, space: WorkspaceState) -> Self {
        Self {
            paths: RwSignal::default(),
            arriving: RwSignal::new(0),
            desktop,
            space,
            tasks: Tasks::new(),
        }
    }

    pub fn are_arriving(self) -> bool {
        self.arriving.get() > 0
    }

    /// Of the workspace's own files. For the others, a name in the text is enough.
    pub fn add_pictures(self, mut paths: Vec<WsPath>) {
        paths.retain(|path| is_picture(path) && !self.paths.read_untracked().contains(path));
        self.paths.write().extend(paths);
    }

    pub fn upload(self, files: Option<FileList>) {
        let files: Vec<_> =
            files.iter().flat_map(|all| (0..all.length()).filter_map(|at| all.get(at))).collect();
        if self.paths.read_untracked().len() + self.arriving.get_untracked() + files.len()
            > limits::ATTACHMENTS
        {
            return self.desktop.dialogs.warn(format!(
                "A prompt can carry {} files. Upload more in Files.",
                limits::ATTACHMENTS
            ));
        }
        *self.arriving.write() += files.len();
        self.tasks.spawn(async move {
            for file in files {
                let route = endpoints::attach_file(self.space.id())
                    .query(format!("name={}", api::encoded(&file.name())));
                let sent = async {
                    api::read::<Attached>(api::send(api::request(&route).body(file)).await?).await
                };
                match self.desktop.dialogs.while_busy("Attaching…", sent).await {
                    Ok(attached) => self.paths.write().push(attached.encoded_path),
                    Err(problem) => self.desktop.dialogs.warn(problem.message),
                }
                *self.arriving.write() -= 1;
            }
        });
    }
}

#[component]
pub fn AttachButton(attached: Attachments) -> impl IntoView {
    let input = NodeRef::<html::Input>::new();
    let chosen = move |_| {
        input
            .get()
            .inspect(|input| attached.upload(input.files()))
            .inspect(|input| input.set_value(""));
    };
    view! {
        <IconButton icon=icons::LuPaperclip label="Attach files" on:click=move |_| _ = input.get().inspect(|input| input.click()) />
        <input type="file" multiple hidden node_ref=input on:change=chosen />
    }
}

#[component]
pub fn AttachedList(
    space: WorkspaceState,
    #[prop(into)] paths: Signal<Vec<WsPath>>,
    #[prop(optional, into)] on_remove: Option<Callback<WsPath>>,
) -> impl IntoView {
    let chip = move |path: WsPath| {
        let (name, own) = (path.display_name(), path.clone());
        let look = match is_picture(&path) {
            true => view! { <img alt="" src=file_url(space, &path) /> }.into_any(),
            false => view! { <Icon icon=icons::LuFileText /> }.into_any(),
        };
        let remove = on_remove.map(|remove| view! { <IconButton icon=icons::LuX label=format!("Remove {name}") on:click=move |_| remove.run(own.clone()) /> });
        view! { <li title=path.to_string()>{look} <span>{name}</span> {remove}</li> }
    };
    view! {
        <Show when=move || !paths.read().is_empty()>
            <ul class="attached" aria-label="Attached">{move || paths.get().into_iter().map(chip).collect_view()}</ul>
        </Show>
    }
}
