//! One search: the states that it tried, and the change that it names.

use choir_api::{
    Bisection, BisectionVerdict, ExperimentStatus, FileDiff, Suspect, TriedState, endpoints, plural,
};
use choir_browser::{api, glue};
use choir_desktop::{WindowHandle, apps};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::proof::{look_of_outcome, probe_view};
use crate::ui::{Icon, PlainLines, Prose, line_counts, look_of_author, rewind};

pub fn look_of(search: &Bisection) -> (&'static str, icondata_core::Icon, &'static str) {
    match (search.verdict, search.status) {
        (None, ExperimentStatus::Running) => ("accent", icons::LuScanSearch, "Searching"),
        (None, _) => ("neutral", icons::LuBan, "Stopped"),
        (Some(BisectionVerdict::Found), _) => ("accent", icons::LuCrosshair, "Found"),
        (Some(BisectionVerdict::Ambiguous), _) => ("warning", icons::LuLayers, "One of several"),
        (Some(BisectionVerdict::Passes), _) => ("success", icons::LuCircleCheck, "Passes"),
        (Some(BisectionVerdict::Flaky), _) => ("warning", icons::LuDices, "Flaky"),
        (Some(BisectionVerdict::NeverPassed), _) => ("warning", icons::LuCircleOff, "Never passed"),
        (Some(BisectionVerdict::OutsideHistory), _) => {
            ("warning", icons::LuGlobe, "Outside history")
        }
        (Some(BisectionVerdict::Unknown), _) => ("neutral", icons::LuInfo, "Not known"),
    }
}

#[component]
pub fn BisectionView(window: WindowHandle, search: Bisection) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, (tone, icon, _)) = (window, look_of(&search));
    let (is_running, route) =
        (search.status == ExperimentStatus::Running, endpoints::cancel_bisection(&search.id));
    let stop = move |_| {
        let route = route.clone();
        space.tasks.spawn(async move { _ = desktop.dialogs.report(api::call(route).await) });
    };
    let (subject, trail) = (search.subject().to_owned(), trail(&search));
    let can_undo = search.undo_passes == Some(true);
    let file = |FileDiff { file, hunks, note, .. }| {
        view! {
            <div class="file-diff">
                <header><span class="file-name path">{file.path.clone()}</span> {line_counts(&hunks)}</header>
                {note.map(|note| view! { <p class="diff-note">{note}</p> })} <PlainLines path=file.path hunks />
            </div>
        }
    };
    let hunks = (!search.hunks.is_empty()).then(|| view! {
        <section aria-label="The hunks that matter"><h4>"The hunks that matter"</h4> <div class="diff">{search.hunks.into_iter().map(file).collect_view()}</div></section>
    });
    let doing = if search.verdict.is_some() {
        "Narrowing it down to hunks…"
    } else {
        "Trying earlier checkpoints. You can go on working."
    };
    view! {
        <header class="detail-head">
            <h3 class="path">{subject}</h3>
            {is_running.then(|| view! { <button class="button" on:click=stop><Icon icon=icons::LuBan /> "Stop"</button> })}
        </header>
        <div class="scroll padded bisection" tabindex="0">
            {trail}
            {(!search.summary.is_empty()).then(|| view! { <div class=format!("notice {tone}") role="status"><Icon icon /> <p><Prose text=search.summary /></p></div> })}
            <ul class="records">{search.suspects.into_iter().map(|one| suspect(window, one, can_undo)).collect_view()}</ul>
            {is_running.then(|| view! { <p class="progress-note"><span class="spinner"></span> {doing}</p> })}
            {hunks}
            {search.today.map(|today| probe_view("Today", today, false))}
        </div>
    }
}

/// Each probe as a dot on the line from the oldest state to today's.
fn trail(search: &Bisection) -> impl IntoView + use<> {
    let dot = |&TriedState { state, outcome }: &TriedState| {
        let ((tone, name), along) = (
            look_of_outcome(outcome),
            100.0 * f64::from(state) / f64::from(search.states.max(2) - 1),
        );
        view! { <i class=tone style:left=format!("{along:.2}%") title=format!("State {}: {name}", state + 1)></i> }
    };
    let effort = format!(
        "{} among {}",
        plural(search.probes as usize, "probe"),
        plural(search.states as usize, "state")
    );
    (search.states > 0).then(|| view! {
        <figure class="trail">
            <div aria-hidden="true">{search.trail.iter().map(dot).collect_view()}</div>
            <figcaption><span>"Oldest"</span> <span>{effort}</span> <span>"Today"</span></figcaption>
        </figure>
    })
}

fn suspect(
    window: WindowHandle,
    Suspect { checkpoint, thread_title, .. }: Suspect,
    can_undo: bool,
) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, id) = (window, StoredValue::new(checkpoint.id));
    let (tone, icon, author) = look_of_author(checkpoint.author.kind);
    let undo = move |_| {
        let route = endpoints::undo_checkpoint(space.id(), id.get_value());
        space.tasks.spawn(async move {
            _ = rewind::offer(
                desktop.dialogs,
                "Undo this change?",
                "Undo",
                &route,
                Default::default(),
            )
            .await
        });
    };
    let place = thread_title.filter(|title| !checkpoint.label.ends_with(title));
    let place = place.map(|title| format!(" · in “{title}”"));
    let conversation = checkpoint.run_id.map(|run| {
        let subject = checkpoint.turn.map_or(run.0.clone(), |turn| format!("{run}@{turn}"));
        view! { <button class="button" on:click=move |_| space.open(&apps::RUNS, Some(subject.clone()))><Icon icon=icons::LuMessageSquare /> "Conversation"</button> }
    });
    view! {
        <li class="suspect">
            <span class=format!("mark {tone}")><Icon icon /></span>
            <span class="described"><strong>{checkpoint.label}</strong> <small>{author} " · " <time>{glue::time(checkpoint.created_at)}</time> {place}</small></span>
            <span class="row">
                {conversation}
                <button class="button" on:click=move |_| window.set_subject(Some(format!("@{}", id.get_value())))>"Whole change"</button>
                {can_undo.then(|| view! { <button class="button primary" on:click=undo><Icon icon=icons::LuUndo2 /> "Undo"</button> })}
            </span>
        </li>
    }
}
