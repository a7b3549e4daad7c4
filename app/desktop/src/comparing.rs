//! Choosing the models and agents that get one task at once.

use choir_api::{AGENTS, Contender, NewComparison, endpoints, limits};
use choir_browser::api;
use choir_ui::Question;
use leptos::prelude::*;

use super::{Desktop, WorkspaceState};
use crate::apps;

const PLACES: [&str; limits::CONTENDERS] = ["First", "Second", "Third", "Fourth"];
const LEAST: usize = 2;

/// Whether it started. If so, Runs shows it.
pub async fn compare(desktop: Desktop, space: WorkspaceState, mut new: NewComparison) -> bool {
    let declared =
        api::call(endpoints::get_verification(space.id())).await.map(|found| found.agents);
    let agent = |name: &str| Contender { agent: Some(name.into()), ..Contender::default() };
    let models = desktop.model.get_untracked().models;
    let first = [0, 1.min(models.len().saturating_sub(1))];
    let all: Vec<(String, Contender)> = (models.into_iter())
        .map(|model| (model.model, Contender { model_id: Some(model.id), ..Contender::default() }))
        .chain(AGENTS.iter().map(|preset| (preset.title.into(), agent(preset.name))))
        .chain(declared.iter().flatten().map(|name| (name.clone(), agent(name))))
        .collect();
    let chosen = ArcRwSignal::new(std::array::from_fn::<_, { PLACES.len() }, _>(|at| {
        first.get(at).copied()
    }));
    let (names, choices): (Vec<String>, _) =
        (all.iter().map(|one| one.0.clone()).collect(), chosen.clone());
    let field = move |(place, label): (usize, &'static str)| {
        let (choices, now) = (choices.clone(), choices.read_untracked()[place]);
        let option = |(at, name): (usize, &String)| view! { <option value=at selected={now == Some(at)}>{name.clone()}</option> };
        view! {
            <label class="field">{label}
                <select on:change=move |event| choices.write()[place] = event_target_value(&event).parse().ok()>
                    {(place >= LEAST).then(|| view! { <option value="">"Nobody"</option> })}
                    {names.iter().enumerate().map(option).collect_view()}
                </select>
            </label>
        }
    };
    let body = move || {
        view! {
            <p>"Each gets the task in a copy of its own, and each is paid for. You then see their diffs, proofs and cost side by side."</p>
            <div class="field-grid">{PLACES.into_iter().enumerate().map(&field).collect_view()}</div>
        }
    };
    let question = Question {
        title: "Give this task to several".into(),
        body: body.into(),
        action: Some("Start"),
        ..Question::default()
    };
    if desktop.dialogs.ask(question).await.is_none() {
        return false;
    }
    new.contenders =
        chosen.get_untracked().into_iter().filter_map(|at| Some(all.get(at?)?.1.clone())).collect();
    let begun = desktop
        .dialogs
        .while_busy(
            "Making the copies…",
            api::submit(endpoints::start_comparison(space.id()), &new),
        )
        .await;
    let first = desktop.dialogs.report(begun).and_then(|threads| threads.items.into_iter().next());
    first.map(|thread| space.open(&apps::RUNS, Some(thread.id.0))).is_some()
}
