//! Destroying a workspace, once the person has seen the work in copies that would go with it.

use choir_api::{UnmergedCopy, WorkspaceId, endpoints};
use choir_browser::api::{self, Outcome};
use leptos::prelude::*;

use super::{ChangeList, Dialogs, GitList, Question};

pub async fn destroy(dialogs: Dialogs, workspace: WorkspaceId, question: Question) -> Option<()> {
    let (unmerged, destroy) =
        (endpoints::unmerged_work(&workspace), endpoints::destroy_workspace(&workspace));
    let look = async || api::call(&unmerged).await.map(|page| page.items);
    let names = |found: &Outcome<Vec<UnmergedCopy>>| {
        found.iter().flatten().map(|copy| copy.workspace.id.clone()).collect::<Vec<_>>()
    };
    let (mut found, mut shown) = (look().await, None);
    // Another copy can come to hold work while the dialog is open.
    while shown != Some(names(&found)) {
        shown = Some(names(&found));
        let text = question.body.clone();
        let body = ViewFn::from(move || (text.run(), work(found.clone())));
        dialogs.ask(Question { body, ..question.clone() }).await?;
        found = look().await;
    }
    // With nothing shown, the server still refuses to discard a copy's work.
    dialogs.report(
        api::call(destroy.query(format!("discard_copies={}", !names(&found).is_empty()))).await,
    )
}

fn work(found: Outcome<Vec<UnmergedCopy>>) -> AnyView {
    let each = |UnmergedCopy { workspace, files, more_files, git }| {
        let more = (more_files > 0)
            .then(|| view! { <p class="muted">{format!("and {more_files} more")}</p> });
        view! { <p><strong>{workspace.name}</strong> " holds this, which was never merged:"</p> <GitList changes=git /> <ChangeList files /> {more} }
    };
    match found {
        Ok(copies) => copies.into_iter().map(each).collect_view().into_any(),
        Err(problem) => view! { <p class="muted">"Unmerged work could not be looked for. " {problem.message}</p> }.into_any(),
    }
}
