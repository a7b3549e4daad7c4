//! Uploads. They go on if their window closes or the person leaves the workspace.

use choir_api::{Placed, Placing, WorkspaceId, WsPath, endpoints, format, plural};
use choir_browser::api::{self, Outcome, problem};
use choir_browser::glue::{self, Picked};
use choir_ui::{For, Icon, IconButton, Prose, Question};
use futures::StreamExt;
use icondata_lu as icons;
use leptos::ev::DragEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;

use crate::{Desktop, WorkspaceState};

const AT_ONCE: usize = 4;
/// Each batch is one entry in history.
const BATCH_FILES: usize = 200;

#[derive(Clone, Copy, Default)]
pub struct Uploads(RwSignal<Vec<Job>>);

#[derive(Clone)]
struct Job {
    /// Its workspace's API path.
    workspace: WorkspaceId,
    state: ArcRwSignal<State>,
    key: u64,
}

#[derive(Default)]
struct State {
    name: String,
    sent: f64,
    total: f64,
    failure: Option<String>,
    is_cancelled: bool,
}

impl Uploads {
    pub fn are_running(self) -> bool {
        self.0.with(|jobs| jobs.iter().any(|job| job.state.with(|state| state.failure.is_none())))
    }

    /// During the event, after which the browser no longer gives the files.
    pub fn take_dropped(
        self,
        desktop: Desktop,
        space: WorkspaceState,
        into: WsPath,
        event: &DragEvent,
    ) {
        if let Some(Ok(picked)) = event.data_transfer().map(|data| glue::pick_dropped(&data)) {
            self.start(desktop, space, into, picked);
        }
    }

    pub fn start(
        self,
        desktop: Desktop,
        space: WorkspaceState,
        into: WsPath,
        picked: js_sys::Promise,
    ) {
        let job = Job {
            workspace: space.id(),
            state: ArcRwSignal::default(),
            key: js_sys::Math::random().to_bits(),
        };
        self.0.write().push(job.clone());
        desktop.tasks.spawn(async move {
            match job.run(desktop, &into, picked).await {
                Err(problem) if !job.state.read_untracked().is_cancelled => {
                    job.state.write().failure = Some(problem.message)
                }
                _ => self.remove(job.key),
            }
        });
    }

    fn remove(self, key: u64) {
        self.0.write().retain(|job| job.key != key);
    }
}

impl Job {
    async fn run(&self, desktop: Desktop, into: &WsPath, picked: js_sys::Promise) -> Outcome<()> {
        let unreadable = |error| {
            problem(format!(
                "The browser could not read what was dropped: {}",
                glue::message_of(&error)
            ))
        };
        let all: Vec<Picked> =
            js_sys::Array::from(&JsFuture::from(picked).await.map_err(unreadable)?)
                .iter()
                .map(JsCast::unchecked_into)
                .collect();
        let name = if let [only] = &all[..] { only.path() } else { plural(all.len(), "item") };
        self.state.set(State {
            name,
            total: all.iter().filter_map(Picked::size).sum(),
            ..State::default()
        });

        let mut taken = Vec::new();
        for batch in all.chunks(BATCH_FILES) {
            let sent: Vec<Outcome<Placed>> = futures::stream::iter(batch)
                .map(|picked| self.send(picked, into))
                .buffered(AT_ONCE)
                .collect()
                .await;
            // What has arrived whole is placed even if another has failed.
            let items: Vec<Placed> = sent.iter().flatten().cloned().collect();
            let left = self.place(&items, false).await?;
            taken.extend(items.into_iter().filter(|item| left.contains(&item.encoded_path)));
            sent.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        }
        let Some(first) = taken.first() else { return Ok(()) };
        let name = if taken.len() == 1 {
            first.encoded_path.display_name()
        } else {
            plural(taken.len(), "file")
        };
        let question = Question::danger(
            format!("Replace {name}?"),
            "The name is already here. History keeps what is replaced, unless it is a cache or is in .choirignore.",
            "Replace",
        );
        if desktop.dialogs.ask(question).await.is_some() {
            for batch in taken.chunks(BATCH_FILES) {
                self.place(batch, true).await?;
            }
            return Ok(());
        }
        for upload in taken.into_iter().filter_map(|item| item.upload) {
            api::call(endpoints::drop_upload(&self.workspace, upload)).await?;
        }
        Ok(())
    }

    async fn send(&self, picked: &Picked, into: &WsPath) -> Outcome<Placed> {
        let named = |why: String| problem(format!("{}: {why}", picked.path()));
        let encoded_path =
            WsPath::parse([b".", into.as_bytes(), picked.path().as_bytes()].join(&b'/'))
                .map_err(|error| named(error.to_string()))?;
        if picked.size().is_none() {
            return Ok(Placed { upload: None, encoded_path });
        }
        let state = self.state.clone();
        // It answers whether to go on.
        let progress = wasm_bindgen::closure::Closure::<dyn Fn(f64) -> bool>::new(move |more| {
            state.write().sent += more;
            !state.read_untracked().is_cancelled
        });
        let sent = glue::send_file(
            picked,
            &endpoints::begin_upload(&self.workspace).url(),
            &encoded_path.encoded(),
            &progress.into_js_value(),
        )
        .await;
        Ok(Placed {
            upload: sent.map_err(|error| named(glue::message_of(&error)))?.as_string(),
            encoded_path,
        })
    }

    async fn place(&self, items: &[Placed], replace: bool) -> Outcome<Vec<WsPath>> {
        if items.is_empty() {
            return Ok(Vec::new());
        }
        Ok(api::submit(
            endpoints::place_uploads(&self.workspace),
            &Placing { items: items.into(), replace },
        )
        .await?
        .paths)
    }
}

#[component]
pub fn UploadProgress(desktop: Desktop, space: WorkspaceState) -> impl IntoView {
    let row = move |Job { state, key, .. }| {
        let state = RwSignal::from(state);
        let failure = Memo::new(move |_| state.with(|state| state.failure.clone()));
        move || {
            match failure.get() {
            Some(text) => view! {
                <div class="notice danger" role="alert">
                    <Icon icon=icons::LuCircleAlert /> <p><Prose text /></p>
                    <IconButton icon=icons::LuX label="Dismiss" on:click=move |_| desktop.uploads.remove(key) />
                </div>
            }
            .into_any(),
            None => view! {
                <div class="upload">
                    <span>"Uploading " {move || state.with(|state| state.name.clone())}</span>
                    <progress aria-label="Upload" value=move || state.with(|state| state.sent / state.total.max(1.0))></progress>
                    <small>{move || state.with(|state| format!("{} of {}", format::bytes(state.sent as u64), format::bytes(state.total as u64)))}</small>
                    <IconButton icon=icons::LuX label="Cancel the upload" on:click=move |_| state.write().is_cancelled = true />
                </div>
            }
            .into_any(),
        }
        }
    };
    view! { <For each=move || desktop.uploads.0.get().into_iter().filter(move |job| job.workspace == space.id()) key=|job| job.key children=row /> }
}
