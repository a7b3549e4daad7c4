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

/// What clashes with the files, which decides what each side is called.
#[derive(Clone, Copy, PartialEq)]
pub enum Incoming {
    /// An undo, a restore or a copy's merge, by its verb.
    Rewind(&'static str),
    Merge,
    /// The person's own commit, on top of the others'.
    Rebase,
    Stash,
}

struct Words {
    opening: String,
    /// To keep what is there, and to take what comes in.
    of_lines: [String; 2],
    of_file: [&'static str; 2],
}

impl Incoming {
    fn is_gits(self) -> bool {
        !matches!(self, Self::Rewind(_))
    }

    /// What is not chosen in a merge would be lost, so there each conflict must be looked at.
    fn is_merge(self) -> bool {
        self.is_gits() || self == Self::Rewind("Merge")
    }

    fn words(self) -> Words {
        let (opening, choices) = match self {
            Self::Merge => {
                ("Red is this branch’s, and green is what comes in", ["Keep mine", "Take theirs"])
            }
            Self::Rebase => (
                "Red is the branch that you build on, and green is your commit",
                ["Keep theirs", "Take mine"],
            ),
            Self::Stash => (
                "Red is this branch’s, and green is what you stashed",
                ["Keep the branch’s", "Take the stash’s"],
            ),
            Self::Rewind(verb) => {
                return Words {
                    opening: format!(
                        "Later edits overlap this change. Red is there now, and green is the {}.",
                        verb.to_lowercase()
                    ),
                    of_lines: ["Keep mine".into(), format!("{verb} this")],
                    of_file: [
                        "Keep what is there now",
                        if verb == "Merge" { "Take the copy’s" } else { "Undo it anyway" },
                    ],
                };
            }
        };
        let opening = format!("{opening}. To type, cancel and open the file.");
        Words { opening, of_lines: choices.map(String::from), of_file: choices }
    }
}

/// `None` until the person has chosen.
type Choice = Option<Settlement>;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Ours,
    Theirs,
    Both,
}

pub async fn settle(
    dialogs: Dialogs,
    incoming: Incoming,
    conflicts: Vec<Conflict>,
) -> Option<Vec<Resolution>> {
    let (is_merge, later) = (incoming.is_merge(), conflicts.len().saturating_sub(AT_ONCE));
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
            .map(|(conflict, choice)| view! { <Clash incoming conflict choice /> });
        let rest = if is_merge { "Settle each one" } else { "What you leave alone stays as it is" };
        let opening = incoming.words().opening;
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
fn Clash(incoming: Incoming, conflict: Conflict, choice: ArcRwSignal<Choice>) -> impl IntoView {
    let Conflict { path, reason, kept_text, undone_text, other_path, .. } = conflict;
    let choice = RwSignal::from(choice);
    let [ours, theirs] = incoming.words().of_file;
    let mut choices = vec![(Some(Side::Ours), ours), (Some(Side::Theirs), theirs)];
    let can_keep_both = other_path.is_some() || (incoming.is_gits() && kept_text.is_some());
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
        .map(|texts| view! { <Merging incoming name=path.clone() texts choice /> });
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
    incoming: Incoming,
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
                if !incoming.is_merge() || left.get_value() == Some(0.0) {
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
                let [keep, take] = incoming.words().of_lines;
                opened.name_choices(&take, &keep);
                opened.review(&kept, &undone);
                editor.set_value(Some(opened));
            }
        });
        Some(())
    });
    on_cleanup(move || editor.get_value().iter().for_each(Editor::destroy));
    view! { <div class="writer"><div class="editor" node_ref=element></div></div> }
}
