//! Restore and undo as the person meets them: settle any conflicts, see what will change, then agree to it.

use choir_api::{RewindRequest, Rewound, plural};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{ChangeList, Dialogs, Icon, Question, SkippedList, conflicts};
use crate::browser::api::{self, Outcome};

/// `action` is the verb, and `route` is the API path that does it.
pub async fn offer(
    dialogs: Dialogs,
    title: &str,
    action: &'static str,
    route: &str,
    request: RewindRequest,
) -> Option<()> {
    rewind(dialogs, title, action, route, request, false).await
}

/// An undo that is part of something larger. With nothing to undo, it asks nothing and succeeds.
pub async fn offer_if_any(dialogs: Dialogs, title: &str, route: &str) -> Option<()> {
    rewind(dialogs, title, "Undo", route, RewindRequest::default(), true).await
}

async fn rewind(
    dialogs: Dialogs,
    title: &str,
    action: &'static str,
    route: &str,
    mut request: RewindRequest,
    may_be_empty: bool,
) -> Option<()> {
    request.dry_run = true;
    // The files can change again while a dialog is open, and then it starts over.
    loop {
        let outcome: Outcome<Rewound> = api::post(route, &request).await;
        if let Some(problem) =
            outcome.as_ref().err().filter(|problem| !problem.conflicts.is_empty())
        {
            request
                .resolutions
                .extend(conflicts::settle(dialogs, action, problem.conflicts.clone()).await?);
            request.dry_run = true;
            continue;
        }
        let plan = dialogs.report(outcome)?;
        if may_be_empty && plan.files.is_empty() {
            return Some(());
        }
        if !request.dry_run {
            dialogs.tell(format!(
                "Changed {}. You can take this back in History.",
                plural(plan.files.len(), "file")
            ));
            return Some(());
        }
        let action = (!plan.files.is_empty()).then_some(action);
        let title = if action.is_some() { title } else { "Nothing would change" };
        dialogs
            .ask(Question {
                title: title.into(),
                body: ViewFn::from(move || preview(plan.clone())),
                action,
                ..Question::default()
            })
            .await?;
        request.dry_run = false;
    }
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
    let kept = (!plan.kept.is_empty()).then(|| view! { <p>"History does not hold these, so they stay as they are here:"</p> <SkippedList skipped=plan.kept /> });
    (mixed, files, kept)
}
