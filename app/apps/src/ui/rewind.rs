//! Restore and undo as the person meets them: settle any conflicts, see what will change, then agree to it.

use choir_api::endpoints::Route;
use choir_api::{ErrorCode, RewindRequest, Rewound, WorkspaceId, Writer, endpoints, plural};
use choir_browser::api::{self, Outcome};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{ChangeList, Dialogs, GitList, Icon, Prose, Question, SkippedList, conflicts, merging};

const SHOWN_WRITERS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Occasion<'a> {
    Plain,
    MayBeEmpty,
    Merge(&'a WorkspaceId),
}

/// `action` is the verb, and `route` does it.
pub async fn offer(
    dialogs: Dialogs,
    title: &str,
    action: &'static str,
    route: &Route<RewindRequest, Rewound>,
    request: RewindRequest,
) -> Option<()> {
    rewind(dialogs, title, action, route, request, Occasion::Plain).await
}

/// `None` also if the person has the copy updated instead.
pub async fn offer_merge(dialogs: Dialogs, title: &str, copy: &WorkspaceId) -> Option<()> {
    let route = endpoints::merge_copy(copy);
    rewind(dialogs, title, "Merge", &route, RewindRequest::default(), Occasion::Merge(copy)).await
}

/// An undo that is part of something larger. With nothing to undo, it asks nothing and succeeds.
pub async fn offer_if_any(
    dialogs: Dialogs,
    title: &str,
    route: &Route<RewindRequest, Rewound>,
) -> Option<()> {
    rewind(dialogs, title, "Undo", route, RewindRequest::default(), Occasion::MayBeEmpty).await
}

async fn rewind(
    dialogs: Dialogs,
    title: &str,
    action: &'static str,
    route: &Route<RewindRequest, Rewound>,
    mut request: RewindRequest,
    occasion: Occasion<'_>,
) -> Option<()> {
    request.dry_run = true;
    // The files can change again while a dialog is open, and then it starts over.
    loop {
        let doing = match occasion {
            Occasion::Merge(_) if !request.dry_run && !request.force => {
                "Checking the merged files…"
            }
            _ => "Working…",
        };
        let outcome: Outcome<Rewound> =
            dialogs.while_busy(doing, api::submit(route, &request)).await;
        if let (Err(problem), Occasion::Merge(copy)) = (&outcome, occasion)
            && problem.code == ErrorCode::MergedTreeFails
        {
            merging::merge_anyway(dialogs, copy, problem.probes.clone(), &request).await?;
            request.force = true;
            continue;
        }
        match &outcome {
            Err(problem) if !problem.conflicts.is_empty() => {
                let settled = conflicts::settle(
                    dialogs,
                    conflicts::Incoming::Rewind(action),
                    problem.conflicts.clone(),
                )
                .await?;
                request
                    .resolutions
                    .retain(|old| settled.iter().all(|new| new.encoded_path != old.encoded_path));
                request.resolutions.extend(settled);
                request.dry_run = true;
                continue;
            }
            Err(problem) if !problem.writers.is_empty() && !request.dry_run => {
                request.dry_run = true;
                continue;
            }
            _ => {}
        }
        let plan = dialogs.report(outcome)?;
        if occasion == Occasion::MayBeEmpty && plan.changes_nothing() && plan.kept.is_empty() {
            return Some(());
        }
        if !request.dry_run {
            match &plan.unverified {
                Some(why) => dialogs
                    .warn(format!("Merged, but the verifiers cannot vouch for the result: {why}")),
                None => dialogs.tell(outcome_of(&plan)),
            }
            return Some(());
        }
        let offers_git = action == "Restore" && !plan.git_kept.is_empty();
        let is_stuck = plan.writers.iter().any(|writer| writer.pid.is_none());
        let button = match action {
            // Even with nothing to write, a merge brings the copy's turns and ends it.
            _ if plan.changes_nothing() && action != "Merge" => {
                offers_git.then_some("Put git back")
            }
            _ if is_stuck => Some("Try again"),
            _ if plan.writers.is_empty() => Some(action),
            "Merge" => Some("Stop it and merge"),
            "Restore" => Some("Stop it and restore"),
            _ => Some("Stop it and undo"),
        };
        request.stop = plan.writers.iter().filter_map(|writer| writer.pid).collect();
        let with_git = ArcRwSignal::new(plan.changes_nothing());
        let choice = offers_git.then(|| with_git.clone());
        let question = Question {
            title: if button.is_some() { title } else { "Nothing would change" }.into(),
            body: ViewFn::from(move || preview(plan.clone(), choice.clone())),
            action: button,
            ..Question::default()
        };
        dialogs.ask(question).await?;
        request.git = (offers_git && with_git.get_untracked()).then_some(true).or(request.git);
        request.dry_run = is_stuck;
    }
}

fn outcome_of(done: &Rewound) -> String {
    let extent = match (done.files.len(), done.git.is_empty()) {
        (0, true) => return "Done.".into(),
        (0, false) => "the repository".into(),
        (files, false) => format!("{} and the repository", plural(files, "file")),
        (files, true) => plural(files, "file"),
    };
    format!("Changed {extent}. You can take this back in History.")
}

fn warning(text: String) -> impl IntoView {
    view! { <div class="notice warning"><Icon icon=icons::LuTriangleAlert /> <p><Prose text /></p></div> }
}

/// `with_git` is there if the person can choose to put repositories back too.
fn preview(plan: Rewound, with_git: Option<ArcRwSignal<bool>>) -> impl IntoView {
    let is_idle = plan.changes_nothing();
    let stale = merging::stale_reads(plan.stale_reads);
    let mixed = plan.mixed.then(|| {
        warning("Your own terminal or commands were active during this run, so some of these changes may be yours.".into())
    });
    let writers = plan.writers.iter().take(SHOWN_WRITERS).map(|writer| {
        let next =
            if writer.pid.is_some() { "It must be stopped first" } else { "Close it there first" };
        warning(format!(
            "{} {next}, or what it writes next would be lost.",
            Writer::describe(std::slice::from_ref(writer))
        ))
    });
    let writers = writers.collect_view();
    let changes = match plan.files.is_empty() && plan.git.is_empty() {
        true if is_idle && plan.kept.is_empty() => view! { <p>"The files are already that way."</p> }.into_any(),
        true => ().into_any(),
        false => view! { <p>"This is what will happen. What is there now stays in History."</p> <GitList changes=plan.git /> <ChangeList files=plan.files /> }.into_any(),
    };
    let git_kept = match with_git.map(RwSignal::from) {
        _ if plan.git_kept.is_empty() => ().into_any(),
        Some(with_git) => view! {
            <p>"A restore leaves git’s branches alone, so that no later commit is dropped. Putting them back too would do this:"</p>
            <GitList changes=plan.git_kept label="If git is put back" />
            {(!is_idle).then(|| view! { <label class="check"><input type="checkbox" bind:checked=with_git /> "Put git back too"</label> })}
        }
        .into_any(),
        None => view! { <p>"This stays as it is in git:"</p> <GitList changes=plan.git_kept label="Kept in git" /> }.into_any(),
    };
    let kept = (!plan.kept.is_empty()).then(|| view! { <p>"History does not hold these, so they stay as they are here:"</p> <SkippedList skipped=plan.kept /> });
    let carried = (!plan.carried.is_empty()).then(|| view! { <p>"These come too. History does not hold them, so an undo leaves them here:"</p> <ChangeList files=plan.carried /> });
    (mixed, writers, stale, changes, carried, git_kept, kept)
}
