//! The merge view, for where an undo, a copy's work or git's merge clashes with other edits.

use choir_api::{Conflict, Resolution, Settlement, plural};
use choir_browser::glue::{self, Editor};
use choir_browser::tasks::{Tasks, effect};
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};

use super::{Dialogs, Question, Segments};

/// The rest are asked about afterwards.
const AT_ONCE: usize = 20;

/// The `action` for git's conflicts.
pub const FROM_GIT: &str = "Take";

/// `None` until the person has chosen.
type Choice = Option<Settlement>;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Ours,
    Theirs,
    Both,
}

/// What is not chosen in a merge would be lost, so there each conflict must be looked at.
fn is_merge(action: &str) -> bool {
    action == "Merge" || action == FROM_GIT
}

/// `action` is the verb of what clashes.
pub async fn settle(
    dialogs: Dialogs,
    action: &'static str,
    conflicts: Vec<Conflict>,
) -> Option<Vec<Resolution>> {
    let (is_merge, later) = (is_merge(action), conflicts.len().saturating_sub(AT_ONCE));
    let all: Vec<_> = conflicts
        .into_iter()
        .take(AT_ONCE)
        .map(|conflict| (conflict, ArcRwSignal::new(Choice::None)))
        .collect();
    let (shown, choices): (_, Vec<_>) =
        (all.clone(), all.iter().map(|(_, choice)| choice.clone()).collect());
    let count = choices.len();
    let settled =
        ArcSignal::derive(move || choices.iter().filter(|choice| choice.read().is_some()).count());
    let is_blocked = ArcSignal::derive({
        let settled = settled.clone();
        move || is_merge && settled.get() < count
    });
    let body = ViewFn::from(move || {
        let each = shown
            .iter()
            .cloned()
            .map(|(conflict, choice)| view! { <Clash action conflict choice /> });
        let rest = if is_merge { "Settle each one" } else { "What you leave alone stays as it is" };
        let opening = match action {
            FROM_GIT => "Red is this branch’s, and green is what comes in. To type, cancel and open the file.".into(),
            _ => format!(
                "Later edits overlap this change. Red is there now, and green is the {}.",
                action.to_lowercase()
            ),
        };
        let (settled, more) =
            (settled.clone(), (later > 0).then(|| format!(" {later} more follow.")));
        view! {
            <p>{opening} " " {rest} ". Nothing is written yet."</p>
            <p role="status" class="settled-count"><strong>{move || format!("{} of {} settled.", settled.get(), plural(count, "conflict"))}</strong> {more}</p>
            {each.collect_view()}
        }
    });
    let title = "Settle the conflicts".into();
    dialogs
        .ask(Question {
            title,
            body,
            action: Some("Continue"),
            is_wide: true,
            is_blocked,
            ..Question::default()
        })
        .await?;
    let resolution =
        |(Conflict { encoded_path, version, .. }, choice): (_, ArcRwSignal<Choice>)| Resolution {
            encoded_path,
            version,
            choice: choice.get_untracked().unwrap_or(Settlement::Keep),
        };
    Some(all.into_iter().map(resolution).collect())
}

#[component]
fn Clash(action: &'static str, conflict: Conflict, choice: ArcRwSignal<Choice>) -> impl IntoView {
    let Conflict { path, reason, kept_text, undone_text, other_path, .. } = conflict;
    let choice = RwSignal::from(choice);
    let theirs = match action {
        "Merge" => "Take the copy’s",
        FROM_GIT => "Take what comes in",
        _ => "Undo it anyway",
    };
    let mut choices =
        vec![(Some(Side::Ours), "Keep what is there now"), (Some(Side::Theirs), theirs)];
    let can_keep_both = other_path.is_some() || (action == FROM_GIT && kept_text.is_some());
    choices.extend(can_keep_both.then_some((Some(Side::Both), "Keep both")));
    let chosen = Signal::derive(move || match choice.get()? {
        Settlement::Keep => Some(Side::Ours),
        Settlement::Undo => Some(Side::Theirs),
        Settlement::Both => Some(Side::Both),
        Settlement::Text(_) => None,
    });
    let on_choose = move |side: Option<Side>| {
        choice.set(side.map(|side| match side {
            Side::Ours => Settlement::Keep,
            Side::Theirs => Settlement::Undo,
            Side::Both => Settlement::Both,
        }))
    };
    let beside = move || {
        let name = other_path.clone().filter(|_| chosen.get() == Some(Side::Both))?;
        Some(view! { <small>"The other version becomes " <span class="path">{name}</span></small> })
    };
    let lines = kept_text
        .zip(undone_text)
        .map(|texts| view! { <Merging action name=path.clone() texts choice /> });
    view! {
        <section class="fold clash" aria-label=path.clone()>
            <header><span class="path">{path.clone()}</span> <small>{reason}</small> {move || choice.read().is_some().then(|| view! { <span class="badge success">"Settled"</span> })}</header>
            {lines}
            // Its own form owner would be the dialog's, where all the groups would be one.
            <form><Segments label="Which version" choices chosen on_choose /> {beside}</form>
        </section>
    }
}

#[component]
fn Merging(
    action: &'static str,
    name: String,
    texts: (String, String),
    choice: RwSignal<Choice>,
) -> impl IntoView {
    let (element, editor, tasks) =
        (NodeRef::<html::Div>::new(), StoredValue::new_local(None::<Editor>), Tasks::new());
    effect(move || {
        let (element, name, (kept, undone)) = (element.get()?, name.clone(), texts.clone());
        tasks.spawn(async move {
            let take_text = move || {
                editor
                    .get_value()
                    .iter()
                    .for_each(|editor| choice.set(Some(Settlement::Text(editor.text()))))
            };
            // In a merge, lines that were not looked at would be lost with the copy.
            let left = StoredValue::new(None::<f64>);
            let on_edit = glue::callback(move |_: JsValue| {
                if !is_merge(action) || left.get_value() == Some(0.0) {
                    take_text();
                }
            });
            let on_review = glue::callback(move |count: JsValue| {
                left.set_value(count.as_f64());
                if count.as_f64() == Some(0.0) {
                    take_text();
                }
            });
            let on_pause = glue::callback(|_: JsValue| ());
            if let Ok(opened) = glue::open_editor(&element, &name, on_edit, on_pause, on_review)
                .await
                .map(Editor::unchecked_from_js)
            {
                let what = if action == FROM_GIT { "theirs" } else { "this" };
                opened.name_choices(&format!("{action} {what}"), "Keep mine");
                opened.review(&kept, &undone);
                editor.set_value(Some(opened));
            }
        });
        Some(())
    });
    on_cleanup(move || editor.get_value().iter().for_each(Editor::destroy));
    view! { <div class="writer"><div class="editor" node_ref=element></div></div> }
}
