//! What stands beside the map, each as it was at the moment.

use choir_api::{
    Approval, ApprovalStatus, Contact, ContactOutcome, Diff, RunId, Transcript, endpoints,
    wire_name,
};
use choir_browser::api;
use choir_browser::tasks::Fetched;
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use super::reel::Reel;
use crate::ui::transcript::{Standing, step_view};
use crate::ui::{DiffView, Icon, Loaded};

const SHOWN_STEPS: usize = 12;

#[component]
pub fn Panes(
    run: RunId,
    reel: RwSignal<Reel>,
    moment: Memo<usize>,
    of_files: Memo<usize>,
) -> impl IntoView {
    let transcript = Memo::new(move |_| {
        let mut transcript = Transcript::of(
            reel.read().events[..moment.get()].iter().map(|envelope| &envelope.event),
        );
        let earlier =
            transcript.steps.drain(..transcript.steps.len().saturating_sub(SHOWN_STEPS)).count();
        (earlier, transcript)
    });
    let step = move |place: usize| {
        let step = Memo::new(move |_| {
            transcript.with(|(earlier, transcript)| {
                transcript.steps.get(place.checked_sub(*earlier)?).cloned()
            })
        });
        move || step.get().map(|step| step_view(step, Standing::default()))
    };
    let chip = |tone: &str, icon, text: String| view! { <li class=format!("badge {tone}")><Icon icon /> <span>{text}</span></li> };
    let host = move |Contact { host, outcome, .. }: &Contact| {
        chip(
            if matches!(outcome, ContactOutcome::Blocked | ContactOutcome::Denied) {
                "danger"
            } else {
                "neutral"
            },
            icons::LuGlobe,
            format!("{host} · {}", wire_name(outcome)),
        )
    };
    let approval = move |Approval { subject, status, .. }: &Approval| {
        let tone = if *status == ApprovalStatus::Pending {
            "warning"
        } else if status.allows() {
            "success"
        } else {
            "danger"
        };
        chip(
            tone,
            icons::LuHand,
            format!("{} · {}", choir_api::headline(subject), wire_name(status)),
        )
    };
    let outside = Memo::new(move |_| {
        transcript.with(|(_, transcript)| (transcript.hosts.clone(), transcript.approvals.clone()))
    });

    let changed = Memo::new(move |_| {
        reel.with(|reel| Some((reel.turns_checkpoint(of_files.get())?, reel.turn_at(moment.get()))))
    });
    let route = Callback::new(move |()| {
        let turn = changed.get().and_then(|(_, turn)| turn);
        endpoints::run_diff(&run).query(turn.map(|turn| format!("turn={turn}")).unwrap_or_default())
    });
    let diff = Fetched::new(move || {
        let route = changed.get().map(|_| route.run(()).query("brief=true"));
        async move { if let Some(route) = route { api::call(&route).await.map(Some) } else { Ok(None) } }
    });
    view! {
        <div class="replay-panes">
            <div class="scroll padded from-end" tabindex="0">
                <div class="transcript" role="log" aria-label="Transcript" aria-live="off">
                    {move || Some(transcript.read().0).filter(|earlier| *earlier > 0).map(|earlier| view! { <small>{choir_api::plural(earlier, "earlier step")}</small> })}
                    <For each=move || transcript.with(|(earlier, transcript)| *earlier..earlier + transcript.steps.len()) key=|place| *place children=step />
                </div>
            </div>
            <ul class="outside" aria-label="Hosts and approvals" tabindex="0">{move || outside.with(|(hosts, approvals)| hosts.iter().map(host).chain(approvals.iter().map(approval)).collect_view())}</ul>
            <section class="scroll padded turn-changes" aria-label="This turn’s changes" tabindex="0">
                <Loaded from=diff>
                    {move || match diff.read(Clone::clone).flatten() {
                        Some(diff) => view! { <DiffView diff={Diff { skipped: Vec::new(), ..diff }} route /> }.into_any(),
                        None => view! { <p class="muted">"No changes in this turn so far."</p> }.into_any(),
                    }}
                </Loaded>
            </section>
        </div>
    }
}
