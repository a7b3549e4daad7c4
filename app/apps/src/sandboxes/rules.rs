//! A workspace's profile and allowlist. Each change is saved as it is made.

use choir_api::{
    Event, PRESETS, Preset, Profile, Rules, RulesUpdate, Workspace, WorkspaceId, endpoints,
};
use choir_browser::api;
use choir_browser::tasks::{Fetched, Tasks};
use choir_desktop::Desktop;
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{IconButton, Loaded, Segments};

const PROOF_SECONDS: [u32; 5] = [0, 60, 300, 1200, 3600];

#[derive(Clone, Copy)]
struct Editor {
    desktop: Desktop,
    own_id: StoredValue<WorkspaceId>,
    stored: Fetched<Rules>,
    rules: Memo<Rules>,
    /// Changes are sent one at a time, each made to the outcome of the last.
    turn: StoredValue<std::sync::Arc<futures::lock::Mutex<()>>>,
    tasks: Tasks,
}

impl Editor {
    fn save(
        self,
        change: impl FnOnce(Rules) -> RulesUpdate + 'static,
        when_saved: impl FnOnce() + 'static,
    ) {
        let turn = self.turn.get_value();
        self.tasks.spawn(async move {
            let _turn = turn.lock().await;
            let saved = api::submit(
                endpoints::set_rules(self.own_id.get_value()),
                &change(self.rules.get_untracked()),
            )
            .await;
            if let Some(rules) = self.desktop.dialogs.report(saved) {
                self.stored.value.set(Some(Ok(rules)));
                when_saved();
            }
        });
    }

    /// Puts a host on one list or on neither, and takes it off the other.
    fn place(self, host: String, is_allowed: Option<bool>, when_saved: impl FnOnce() + 'static) {
        let change = move |rules: Rules| {
            let list = |old: Vec<String>, wanted| {
                Some(
                    old.into_iter()
                        .filter(|other| *other != host)
                        .chain((is_allowed == Some(wanted)).then(|| host.clone()))
                        .collect(),
                )
            };
            RulesUpdate {
                allowed_hosts: list(rules.allowed_hosts, true),
                denied_hosts: list(rules.denied_hosts, false),
                ..Default::default()
            }
        };
        self.save(change, when_saved);
    }
}

#[component]
pub fn RulesView(desktop: Desktop, workspace: Workspace) -> impl IntoView {
    let own_id = StoredValue::new(workspace.id.clone());
    let stored =
        Fetched::new(
            move || async move { api::call(endpoints::get_rules(own_id.get_value())).await },
        );
    desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::RulesChanged { .. }) {
            stored.refresh();
        }
    });
    let rules = Memo::new(move |_| stored.read(Rules::clone).unwrap_or_default());
    let editor = Editor {
        desktop,
        own_id,
        stored,
        rules,
        turn: StoredValue::default(),
        tasks: Tasks::new(),
    };
    let profile = Memo::new(move |_| rules.with(|rules| rules.profile));
    let meaning = move || match profile.get() {
        Profile::Strict => {
            "Every command of the agent’s takes a click, and every shell line a passkey."
        }
        Profile::Balanced => "Ordinary coding asks nothing. What undo cannot reverse asks first.",
        Profile::Unattended => "Nothing is asked. What would need asking is refused.",
    };
    let preset = move |preset: &'static Preset| {
        let toggle = move |event| {
            let wanted = event_target_checked(&event).then(|| preset.id.to_owned());
            editor.save(
                |rules| RulesUpdate {
                    presets: Some(
                        rules
                            .presets
                            .into_iter()
                            .filter(|id| id != preset.id)
                            .chain(wanted)
                            .collect(),
                    ),
                    ..Default::default()
                },
                || (),
            );
        };
        let is_on = move || rules.with(|rules| rules.presets.iter().any(|id| id == preset.id));
        view! { <label class="chip" title=preset.hosts.join("\n")><input type="checkbox" prop:checked=is_on on:change=toggle /> {preset.name}</label> }
    };
    let set_model_access = move |event| {
        let model_access = Some(event_target_checked(&event));
        editor.save(move |_| RulesUpdate { model_access, ..Default::default() }, || ());
    };
    let budgets = move || {
        let now = rules.with(|rules| rules.proof_seconds);
        let all = std::collections::BTreeSet::from_iter(PROOF_SECONDS.into_iter().chain([now]));
        let name = |seconds: u32| {
            if seconds == 0 {
                "Only when I ask".into()
            } else {
                format!("For up to {}", choir_api::format::span(seconds.into()))
            }
        };
        all.into_iter().map(|seconds| view! { <option value=seconds prop:selected={seconds == now}>{name(seconds)}</option> }).collect_view()
    };
    let set_budget = move |event| {
        let proof_seconds = event_target_value(&event).parse().ok();
        editor.save(move |_| RulesUpdate { proof_seconds, ..Default::default() }, || ());
    };
    let repository = StoredValue::new(workspace.clone_url);
    view! {
        <Loaded from=stored>
            <section aria-label="Approvals">
                <h4>"Approvals"</h4>
                <Segments
                    label="Profile"
                    choices=[(Profile::Strict, "Strict"), (Profile::Balanced, "Balanced"), (Profile::Unattended, "Unattended")]
                    chosen=profile
                    on_choose=move |profile| editor.save(move |_| RulesUpdate { profile: Some(profile), ..Default::default() }, || ())
                />
                <p class="muted">{meaning}</p>
            </section>
            <section aria-label="Network">
                <h4>"Network"</h4>
                <div class="chips">{PRESETS.iter().map(preset).collect_view()}</div>
                <Hosts editor repository=repository.get_value() />
            </section>
            <section aria-label="Model">
                <h4>"Model"</h4>
                <label class="check">
                    <input type="checkbox" prop:checked=move || rules.with(|rules| rules.model_access) on:change=set_model_access />
                    <span class="described">"Programs here may call my model" <small>"They get a placeholder key, and are metered and capped."</small></span>
                </label>
            </section>
            <section aria-label="Proof">
                <h4>"Proof"</h4>
                <label class="field">
                    "Prove each change of an agent’s in the background"
                    <select on:change=set_budget>{budgets}</select>
                </label>
            </section>
        </Loaded>
    }
}

#[component]
fn Hosts(editor: Editor, repository: Option<String>) -> impl IntoView {
    let typed = RwSignal::new(String::new());
    let add = move |is_allowed| {
        editor.place(typed.get_untracked().trim().to_lowercase(), Some(is_allowed), move || {
            typed.set(String::new())
        })
    };
    let listed = move || {
        let Rules { allowed_hosts, denied_hosts, .. } = editor.rules.get();
        allowed_hosts
            .into_iter()
            .map(|host| (host, true))
            .chain(denied_hosts.into_iter().map(|host| (host, false)))
    };
    let row = move |(host, is_allowed): (String, bool)| {
        let ((class, word), label) = (
            if is_allowed { ("badge success", "Allowed") } else { ("badge danger", "Denied") },
            format!("Remove {host}"),
        );
        view! {
            <li>
                <span class="path">{host.clone()}</span> <span class=class>{word}</span>
                <IconButton icon=icons::LuX label on:click=move |_| editor.place(host.clone(), None, || ()) />
            </li>
        }
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        add(true);
    };
    let is_blank = move || typed.with(|typed| typed.trim().is_empty());
    view! {
        <ul class="records hosts">
            {repository.map(|url| view! { <li><span class="path">{url}</span> <span class="badge neutral">"Its repository"</span></li> })}
            <For each=listed key=Clone::clone children=row />
        </ul>
        <form class="row add-host" on:submit=submit>
            <input class="input" aria-label="Host" spellcheck="false" autocapitalize="off" placeholder="example.com or *.example.com" bind:value=typed />
            <button class="button" disabled=is_blank>"Allow"</button>
            <button class="button" type="button" disabled=is_blank on:click=move |_| add(false)>"Deny"</button>
        </form>
    }
}
