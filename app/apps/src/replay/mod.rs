//! Replay: a run on the map, live or afterwards. The subject is the run, and then perhaps the
//! cursor of an event to start at.

mod panes;
mod reel;
mod scrubber;

use std::time::Duration;

use choir_api::{
    Envelope, Event, Moment, NewCheckpoint, Outline, RewindRequest, Run, RunId, endpoints,
};
use choir_browser::api;
use choir_browser::tasks::{Fetched, effect, sleep};
use choir_desktop::{WindowHandle, apps};
use icondata_lu as icons;
use leptos::prelude::*;

use self::reel::Reel;
use crate::ui::mindmap::{Camera, Mindmap, checkpoint_before};
use crate::ui::{Empty, Icon, IconButton, Loaded, past, rewind, transcript};

const SEEK_REST: Duration = Duration::from_millis(80);

#[component]
pub fn ReplayApp(window: WindowHandle) -> impl IntoView {
    move || {
        match window.subject.get() {
        Some(subject) => {
            let (run, cursor) = subject.split_once('/').unwrap_or((&subject, ""));
            view! { <Replay window run=RunId(run.into()) start=cursor.parse().ok() /> }.into_any()
        }
        None => view! {
            <Empty icon=apps::REPLAY.icon title="No run is open" text="Choose one in Runs, and press Replay.">
                <button class="button" on:click=move |_| window.space.open(&apps::RUNS, None)>"Open Runs"</button>
            </Empty>
        }
        .into_any(),
    }
    }
}

#[component]
fn Replay(window: WindowHandle, run: RunId, start: Option<i64>) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, run) = (window, StoredValue::new(run));
    let (camera, reel, held) =
        (Camera::new(0.9), RwSignal::new(Reel::default()), RwSignal::new(None));
    let moment = Memo::new(move |_| held.get().unwrap_or(usize::MAX).min(reel.read().events.len()));
    // How many nodes the map had when the run began. Until that is known, events wait.
    let (old_nodes, waiting) =
        (RwSignal::new(None::<usize>), RwSignal::new(Vec::<Envelope>::new()));
    let followed = transcript::follow(run.get_value(), move |envelopes| {
        waiting.write().extend_from_slice(envelopes)
    });
    let began = Memo::new(move |known: Option<&Option<i64>>| {
        let is_start = |one: &&Envelope| {
            matches!(
                one.event,
                Event::TurnStarted { .. } | Event::ToolStarted { .. } | Event::RunReported { .. }
            )
        };
        known
            .copied()
            .flatten()
            .or_else(|| waiting.read().iter().find(is_start).map(|one| one.cursor))
    });
    let drawn = Fetched::new(move || {
        let (began, followed) = (began.get(), followed.value.get());
        async move {
            followed.unwrap_or(Ok(()))?;
            let Some(cursor) = began.filter(|_| old_nodes.get_untracked().is_none()) else {
                return Ok(());
            };
            let outline = match checkpoint_before(space, Some((run.get_value(), cursor))).await? {
                Some(checkpoint) => api::call(endpoints::outline(space.id(), &checkpoint)).await?,
                None => Outline::default(),
            };
            if old_nodes.get_untracked().is_none() {
                camera.change(|atlas| {
                    atlas.apply(&outline);
                    atlas.open_a_little();
                });
                old_nodes.set(Some(camera.atlas.read_untracked().nodes.len()));
            }
            Ok(())
        }
    });
    effect(move || {
        old_nodes.get().filter(|_| !waiting.read().is_empty())?;
        let (new, is_first) = (
            std::mem::take(&mut *waiting.write_untracked()),
            reel.read_untracked().events.is_empty(),
        );
        if is_first {
            held.set(
                start
                    .map(|cursor| new.partition_point(|one| one.cursor <= cursor))
                    .filter(|moment| *moment < new.len()),
            );
        }
        // All that the run touches is laid out at once, so that nothing moves as it plays.
        camera.change(|atlas| {
            let mut reel = reel.write();
            for envelope in new {
                reel.push(envelope, |touch| {
                    Some(atlas.ensure(&touch.encoded_path))
                        .inspect(|node| atlas.open_to(*node))
                        .unwrap_or_default()
                });
            }
        });
        is_first.then(|| camera.go_home())
    });
    let about =
        Fetched::new(move || async move { api::call(endpoints::get_run(run.get_value())).await });
    effect(move || window.set_caption(about.read(Run::title)));

    let of_files = Memo::new(move |_| reel.read().moment_of_files(moment.get()));
    let lights = Memo::new(move |_| {
        reel.read().lights(of_files.get(), |node| Some(node) >= old_nodes.get_untracked())
    });
    let focus = Memo::new(move |_| reel.read().focus(moment.get()));
    effect(move || (camera.size.track(), focus.get().map(|node| camera.bring_into_view(node))));
    let cursor_at =
        move |moment: usize| reel.read().events.get(moment.saturating_sub(1)).map(|one| one.cursor);
    let cursor = Memo::new(move |_| cursor_at(of_files.get()));
    let checkpoint = Fetched::new(move || {
        let wanted = cursor.get();
        async move {
            sleep(SEEK_REST).await;
            match wanted.filter(|_| wanted == cursor.get_untracked()) {
                Some(cursor) => checkpoint_before(space, Some((run.get_value(), cursor + 1))).await,
                None => Ok(None),
            }
        }
    });
    let source = Signal::derive(move || checkpoint.read(Clone::clone).flatten());
    let at_this_moment = move |act: Box<dyn FnOnce(Moment)>| {
        let at = cursor.get_untracked().map(|cursor| (run.get_value(), cursor + 1));
        let is_unrecorded = reel.read_untracked().is_ahead_of_history(moment.get_untracked());
        space.tasks.spawn(async move {
            let found = if is_unrecorded {
                let taken = api::submit(
                    endpoints::create_checkpoint(space.id()),
                    &NewCheckpoint::default(),
                )
                .await;
                taken.map(|checkpoint| Some(checkpoint.id))
            } else {
                checkpoint_before(space, at).await
            };
            match desktop.dialogs.report(found) {
                Some(Some(checkpoint_id)) => act(Moment { checkpoint_id, before: false }),
                Some(None) => {
                    desktop.dialogs.warn("History holds nothing from before this moment.".into())
                }
                None => {}
            }
        });
    };
    let open = Callback::new(move |node| {
        let path = camera.path_of(node);
        at_this_moment(Box::new(move |at| past::show_file(desktop, space, at, path)));
    });
    let turn = Memo::new(move |_| reel.read().turn_at(moment.get()));
    let what = move || turn.get().map_or("this run".into(), |turn| format!("turn {turn}"));
    let undo = move |_| {
        let (title, route, turn) = (
            format!("Undo {}?", untrack(what)),
            endpoints::undo_run(run.get_value()),
            turn.get_untracked(),
        );
        space.tasks.spawn(async move {
            rewind::offer(
                desktop.dialogs,
                &title,
                "Undo",
                &route,
                RewindRequest { turn, ..Default::default() },
            )
            .await;
        });
    };
    let copy_link = move |_| {
        let page = leptos::prelude::window();
        let link = format!(
            "{}/#{}/{}/{}",
            window.desktop.origin.get_value(),
            space.id.get_value(),
            run.get_value(),
            untrack(|| cursor_at(moment.get())).unwrap_or(0)
        );
        let copied =
            wasm_bindgen_futures::JsFuture::from(page.navigator().clipboard().write_text(&link));
        space.tasks.spawn(async move {
            if copied.await.is_ok() {
                desktop.dialogs.tell("Copied a link to this moment.")
            } else {
                desktop.dialogs.warn(format!("Copy it from here: `{link}`"))
            }
        });
    };
    let legend =
        [("read", "Read"), ("written", "Changed"), ("made", "Made"), ("removed", "Removed")]
            .map(|(class, name)| view! { <small class=class>{name}</small> });
    view! {
        <div class="toolbar wrapping">
            <strong role="status">{move || turn.get().map(|turn| format!("Turn {turn} of {}", reel.read().turns.len()))}</strong>
            <small class="muted" hidden=move || of_files.get() == moment.get()>"Files as this turn left them"</small>
            <span class="legend" aria-hidden="true">{legend}</span>
            <span class="spacer"></span>
            <IconButton icon=icons::LuLink label="Copy a link to this moment" on:click=copy_link />
            <IconButton icon=icons::LuGitFork label="Fork from this moment" on:click=move |_| at_this_moment(Box::new(move |at| past::fork(desktop, space, &at.checkpoint_id))) />
            <button class="button" disabled=move || turn.get().is_none() && !reel.read().turns.is_empty() on:click=undo><Icon icon=icons::LuUndo2 /> {move || format!("Undo {}", what())}</button>
        </div>
        <Loaded from=drawn>
            <div class="replay"><Mindmap camera lights source open /> <panes::Panes run=run.get_value() reel moment of_files /></div>
            <scrubber::Scrubber reel held moment />
        </Loaded>
    }
}
