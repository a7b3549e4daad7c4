//! Making a workspace: empty, cloned or from a snapshot.

use choir_api::{GitHubRepository, NewWorkspace, Snapshot, SnapshotId, Tier, endpoints};
use choir_browser::api::{self, Problem};
use choir_browser::tasks::Fetched;
use choir_ui::{Alert, Question, Segments};
use leptos::prelude::*;

use super::Desktop;

#[derive(Clone, Copy, Default, PartialEq)]
enum Source {
    #[default]
    Empty,
    Clone,
    Snapshot,
}

/// Kept until a workspace has been made from it, so that a failed clone loses nothing typed.
#[derive(Clone, Copy, Default)]
pub struct Draft {
    pub name: RwSignal<String>,
    source: RwSignal<Source>,
    url: RwSignal<String>,
    token: RwSignal<String>,
    snapshot: RwSignal<String>,
    tier: RwSignal<Option<Tier>>,
    problem: RwSignal<Option<Problem>>,
}

impl Desktop {
    pub fn ask_for_workspace(self, from: Option<&Snapshot>) {
        let (draft, mut name) =
            (self.draft, from.map(|snapshot| snapshot.name.clone()).unwrap_or_default());
        draft.source.set(if from.is_some() { Source::Snapshot } else { Source::Empty });
        draft.snapshot.set(from.map(|snapshot| snapshot.id.0.clone()).unwrap_or_default());
        draft.problem.set(None);
        self.tasks.spawn(async move {
            let body = ViewFn::from(move || view! { <SourceFields draft /> });
            while let Some(given) = self
                .dialogs
                .ask(Question {
                    body: body.clone(),
                    ..Question::name("New workspace", &name, "Create")
                })
                .await
            {
                name = given;
                if self.create_workspace(name.clone()).await {
                    return;
                }
            }
        });
    }

    pub async fn create_workspace(self, name: String) -> bool {
        let Draft { source, url, token, snapshot, problem, .. } = self.draft;
        let given = |wanted, field: RwSignal<String>| {
            (source.get_untracked() == wanted).then(|| field.get_untracked())
        };
        let snapshot_id = given(Source::Snapshot, snapshot).map(SnapshotId);
        let request = NewWorkspace {
            name,
            clone_url: given(Source::Clone, url),
            clone_token: given(Source::Clone, token),
            snapshot_id,
            tier: self.draft.tier.get_untracked(),
        };
        let (created, dialogs) =
            (api::submit(endpoints::create_workspace(), &request), self.dialogs);
        let created = match source.get_untracked() {
            Source::Empty => created.await,
            Source::Clone => dialogs.while_busy("Cloning the repository…", created).await,
            Source::Snapshot => dialogs.while_busy("Copying the snapshot…", created).await,
        };
        problem.set(created.as_ref().err().cloned());
        let Ok(workspace) = created else { return false };
        [self.draft.name, url, token].into_iter().for_each(|field| field.set(String::new()));
        self.add(&workspace);
        self.choose(workspace.id);
        true
    }
}

#[component]
pub fn SourceFields(draft: Draft) -> impl IntoView {
    let Draft { source, url, token, snapshot, problem, .. } = draft;
    let choices =
        [(Source::Empty, "Empty"), (Source::Clone, "Clone"), (Source::Snapshot, "Snapshot")];
    let snapshots = move || {
        let all = Fetched::new(|| api::call(endpoints::list_snapshots()));
        let option = move |one: &Snapshot| view! { <option value=one.id.0.clone() selected=one.id.0 == snapshot.get_untracked()>{one.name.clone()}</option> };
        view! {
            <label class="field">"Start from"
                <select required on:change=move |event| snapshot.set(event_target_value(&event))>
                    <option value="">"Choose a snapshot"</option>
                    {move || all.read(|page| page.items.iter().map(option).collect_view())}
                </select>
                <small>"The Sandboxes app saves them."</small>
            </label>
        }
    };
    let fields = move || {
        match source.get() {
        Source::Empty => ().into_any(),
        Source::Snapshot => snapshots().into_any(),
        Source::Clone => view! {
            <label class="field">"Repository" <input required spellcheck="false" inputmode="url" placeholder="https://github.com/owner/name" bind:value=url /></label>
            <OwnRepositories url />
            <label class="field">"Token, if it is private"
                <input type="password" autocomplete="off" bind:value=token />
                <small>"It never enters the sandbox, and works only for this repository."</small>
            </label>
        }
        .into_any(),
    }
    };
    let offered =
        expect_context::<Desktop>().isolation.with_untracked(|isolation| isolation.tiers.clone());
    let tiers = offered.first().copied().filter(|_| offered.len() > 1).map(|default| {
        let (choices, chosen) = (offered.iter().map(|tier| (*tier, tier.title())).collect::<Vec<_>>(), Signal::derive(move || draft.tier.get().unwrap_or(default)));
        view! {
            <div class="field">"Isolation"
                <Segments label="Isolation" choices chosen on_choose=move |tier| draft.tier.set(Some(tier)) />
                <small>{move || chosen.get().summary()}</small>
            </div>
        }
    });
    view! { <Segments label="Source" choices chosen=source on_choose=move |choice| source.set(choice) /> {fields} {tiers} <Alert problem /> }
}

/// Those of the connected GitHub account, if there is one.
#[component]
fn OwnRepositories(url: RwSignal<String>) -> impl IntoView {
    let all = Fetched::new(|| api::call(endpoints::list_github_repositories()));
    let option = |one: &GitHubRepository| view! { <option value=one.clone_url.clone()>{one.name.clone()}</option> };
    let list = move |items: &[GitHubRepository]| {
        view! {
            <label class="field">"Or one of yours on GitHub"
                <select on:change=move |event| url.set(event_target_value(&event))><option value="">"Choose one"</option> {items.iter().map(option).collect_view()}</select>
            </label>
        }
    };
    let failure = Signal::derive(move || all.value.get()?.err());
    view! { {move || all.read(|page| (!page.items.is_empty()).then(|| list(&page.items)))} <Alert problem=failure /> }
}
