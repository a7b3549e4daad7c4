//! The merge view, for where an undo or a copy's work clashes with later edits.

use choir_api::{Conflict, Resolution, Settlement};
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};

use super::{Dialogs, Question, Segments};
use crate::browser::glue::{self, Editor};
use crate::browser::tasks::{Tasks, effect};

/// The rest are asked about afterwards.
const AT_ONCE: usize = 20;

/// `action` is the verb of what clashes.
pub async fn settle(
    dialogs: Dialogs,
    action: &'static str,
    conflicts: Vec<Conflict>,
) -> Option<Vec<Resolution>> {
    let all: Vec<_> = conflicts
        .into_iter()
        .take(AT_ONCE)
        .map(|conflict| (conflict, ArcRwSignal::new(Settlement::Keep)))
        .collect();
    let shown = all.clone();
    let body = ViewFn::from(move || {
        let each = shown
            .iter()
            .cloned()
            .map(|(conflict, choice)| view! { <Clash action conflict choice /> });
        view! { <p>"Later edits overlap this change. Red is there now, and green is the " {action.to_lowercase()} ". What you leave alone stays as it is, and nothing is written yet."</p> {each.collect_view()} }
    });
    dialogs
        .ask(Question {
            title: "Settle the conflicts".into(),
            body,
            action: Some("Continue"),
            is_wide: true,
            ..Question::default()
        })
        .await?;
    Some(
        all.into_iter()
            .map(|(Conflict { encoded_path, version, .. }, choice)| Resolution {
                encoded_path,
                version,
                choice: choice.get_untracked(),
            })
            .collect(),
    )
}

#[component]
fn Clash(
    action: &'static str,
    conflict: Conflict,
    choice: ArcRwSignal<Settlement>,
) -> impl IntoView {
    let Conflict { path, reason, kept_text, undone_text, .. } = conflict;
    let choice = RwSignal::from(choice);
    let chooser = match kept_text.zip(undone_text) {
        Some(texts) => view! { <Merging action name=path.clone() texts choice /> }.into_any(),
        None => view! {
            // Its own form owner would be the dialog's, where all the groups would be one.
            <form>
                <Segments label="Which version" choices=[(false, "Keep what is there now"), (true, if action == "Merge" { "Take the copy’s" } else { "Undo it anyway" })] chosen=Signal::derive(move || choice.get() == Settlement::Undo)
                    on_choose=move |undoes| choice.set(if undoes { Settlement::Undo } else { Settlement::Keep }) />
            </form>
        }
        .into_any(),
    };
    view! { <section class="fold clash" aria-label=path.clone()><header><span class="path">{path.clone()}</span> <small>{reason}</small></header> {chooser}</section> }
}

#[component]
fn Merging(
    action: &'static str,
    name: String,
    texts: (String, String),
    choice: RwSignal<Settlement>,
) -> impl IntoView {
    let (element, editor, tasks) =
        (NodeRef::<html::Div>::new(), StoredValue::new_local(None::<Editor>), Tasks::new());
    effect(move || {
        let (element, name, (kept, undone)) = (element.get()?, name.clone(), texts.clone());
        tasks.spawn(async move {
            let on_edit = glue::callback(move |_: JsValue| {
                editor
                    .get_value()
                    .iter()
                    .for_each(|editor| choice.set(Settlement::Text(editor.text())))
            });
            let [on_pause, on_review] = [(); 2].map(|()| glue::callback(|_: JsValue| ()));
            if let Ok(opened) = glue::open_editor(&element, &name, on_edit, on_pause, on_review)
                .await
                .map(Editor::unchecked_from_js)
            {
                opened.name_choices(&format!("{action} this"), "Keep mine");
                opened.review(&kept, &undone);
                editor.set_value(Some(opened));
            }
        });
        Some(())
    });
    on_cleanup(move || editor.get_value().iter().for_each(Editor::destroy));
    view! { <div class="writer"><div class="editor" node_ref=element></div></div> }
}
