//! What a merge says when the original has changed under the copy.

use choir_api::{ProbeResult, RewindRequest, WorkspaceId, endpoints, plural};
use choir_browser::api;
use icondata_lu as icons;
use leptos::prelude::*;

use super::proof::probe_view;
use super::{Dialogs, Icon, Question};

const NAMED_FILES: usize = 8;

pub fn stale_reads(paths: Vec<String>) -> impl IntoView {
    (!paths.is_empty()).then(|| {
        let text = format!("The agent read {} that changed here afterwards:", plural(paths.len(), "file"));
        let more = (paths.len() > NAMED_FILES).then(|| format!("\nand {} more", paths.len() - NAMED_FILES));
        let named = paths.into_iter().take(NAMED_FILES).map(|path| view! { "\n" <span class="path">{path}</span> });
        view! { <div class="notice warning"><Icon icon=icons::LuEye /> <p>{text} {named.collect_view()} {more}</p></div> }
    })
}

/// `None` if the person backs out, or has the agent update the copy.
pub async fn merge_anyway(
    dialogs: Dialogs,
    copy: &WorkspaceId,
    failed: Vec<ProbeResult>,
    request: &RewindRequest,
) -> Option<()> {
    let insists = ArcRwSignal::new(false);
    let choice = insists.clone();
    let body = move || {
        let choice = choice.clone();
        view! {
            <p>"The verifiers pass in the copy, but not together with what has changed here since. Nothing was merged."</p>
            {failed.iter().map(|probe| probe_view("Merged", probe.clone(), true)).collect_view()}
            <p><button class="button" on:click=move |_| choice.set(true)>"Merge anyway"</button></p>
        }
    };
    let (title, action) =
        ("The merged files would fail".into(), Some("Have the agent update its copy"));
    dialogs
        .ask(Question { title, body: body.into(), action, is_wide: true, ..Question::default() })
        .await?;
    if insists.get_untracked() {
        return Some(());
    }
    dialogs.report(
        dialogs
            .while_busy("Updating the copy…", api::submit(endpoints::update_copy(copy), request))
            .await,
    )?;
    dialogs.tell("The copy has the newer files. Merge again when its run has ended.");
    None
}
