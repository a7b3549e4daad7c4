//! Restore and undo as the person meets them: see what will change, then agree to it.

use choir_api::{Conflict, RewindRequest, Rewound, plural};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{ChangeList, Dialogs, Icon, Question};
use crate::browser::api::{self, Outcome};

/// `action` is the verb, and `route` is the API path that does it.
pub async fn offer(dialogs: Dialogs, title: &str, action: &'static str, route: &str) -> Option<()> {
    let plan = explain(dialogs, api::post(route, &RewindRequest { dry_run: true }).await).await?;
    let action = (!plan.files.is_empty()).then_some(action);
    let title = if action.is_some() { title } else { "Nothing would change" };
    let body = ViewFn::from(move || preview(plan.clone()));
    dialogs.ask(Question { title: title.into(), body, action, ..Question::default() }).await?;
    let done = explain(dialogs, api::post(route, &RewindRequest::default()).await).await?;
    dialogs.tell(format!(
        "Changed {}. You can take this back in History.",
        plural(done.files.len(), "file")
    ));
    Some(())
}

async fn explain(dialogs: Dialogs, outcome: Outcome<Rewound>) -> Option<Rewound> {
    let Some(problem) =
        outcome.as_ref().err().filter(|problem| !problem.conflicts.is_empty()).cloned()
    else {
        return dialogs.report(outcome);
    };
    let row = |one: &Conflict| view! { <li><span class="path">{one.path.clone()}</span> <span class="muted">{one.reason.clone()}</span></li> };
    let body = ViewFn::from(move || {
        view! { <p>{problem.message.clone()}</p> <ul class="records">{problem.conflicts.iter().map(row).collect_view()}</ul> }
    });
    dialogs
        .ask(Question {
            title: "This cannot be undone cleanly".into(),
            body,
            ..Question::default()
        })
        .await;
    None
}

fn preview(plan: Rewound) -> impl IntoView {
    let mixed = plan.mixed.then(|| {
        view! {
            <div class="notice warning">
                <Icon icon=icons::LuTriangleAlert />
                <p>"Your own terminal or commands were active during this run, so some of these changes may be yours."</p>
            </div>
        }
    });
    let files = match plan.files.is_empty() {
        true => view! { <p>"The files are already that way."</p> }.into_any(),
        false => view! { <p>"This is what will happen. What is there now stays in History."</p> <ChangeList files=plan.files /> }.into_any(),
    };
    let kept = (!plan.kept.is_empty()).then(|| {
        let rows = plan.kept.into_iter().map(|one| view! { <li><span class="path">{one.path}</span> <span class="muted">{one.reason.describe()}</span></li> });
        view! { <p>"History does not hold these, so they stay as they are:"</p> <ul class="records">{rows.collect_view()}</ul> }
    });
    (mixed, files, kept)
}
