//! The page for someone who has lost their passkeys.

use std::time::Duration;

use choir_api::{Code, ErrorCode, RecoveryProgress, RecoveryStart, endpoints};
use choir_browser::api::{self, Outcome};
use choir_browser::passkeys;
use choir_browser::tasks::sleep;
use choir_ui::{Icon, Show};
use icondata_lu as icons;
use leptos::ev::SubmitEvent;
use leptos::prelude::*;

use super::{Attempt, Card};

const LOOK_FOR_ADMIN_EVERY: Duration = Duration::from_secs(2);

async fn look() -> Outcome<Option<RecoveryProgress>> {
    api::call(endpoints::recovery_progress()).await
}

#[component]
pub fn Recover(origin: String) -> impl IntoView {
    let (attempt, typed) = (Attempt::new(origin), RwSignal::new(String::new()));
    let known = RwSignal::new(None::<RecoveryProgress>);
    let progress = Memo::new(move |_| known.get());
    // A link in a mail only fills the field, so a scanner that opens it uses nothing up.
    let take_link = move || {
        let code = window().location().hash().unwrap_or_default();
        (progress.get_untracked().is_some() && code.len() > 1).then(|| typed.set(code[1..].into()));
    };
    Effect::new(move || {
        window_event_listener(leptos::ev::hashchange, move |_| take_link());
        attempt.tasks.spawn(async move {
            if let Ok(Some(found)) = look().await {
                known.set(Some(found));
                take_link();
            }
            loop {
                sleep(LOOK_FOR_ADMIN_EVERY).await;
                if progress.get_untracked().is_some_and(|now| {
                    now.remaining > 0 && (now.reference.is_some() || now.ready_at.is_some())
                }) && let Ok(found) = look().await
                {
                    known.set(found);
                }
            }
        });
    });
    let show = move |progress| {
        known.set(progress);
        typed.set(String::new());
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let (text, has_begun) = (typed.get_untracked(), progress.get_untracked().is_some());
        attempt.busy.set(true);
        attempt.tasks.spawn(async move {
            let outcome = match has_begun {
                true => api::submit(endpoints::give_proof(), &Code { code: text }).await.map(Some),
                false => match api::submit(
                    endpoints::start_recovery(),
                    &RecoveryStart { identifier: text },
                )
                .await
                {
                    Ok(_) => look().await,
                    Err(problem) => Err(problem),
                },
            };
            attempt.problem.set(outcome.as_ref().err().cloned());
            match outcome {
                Err(problem) if problem.code != ErrorCode::NoRecovery => {}
                outcome => show(outcome.unwrap_or_default()),
            }
            attempt.busy.set(false);
        });
    };
    let ask_admin = move |_| {
        attempt.tasks.spawn(async move {
            let outcome = api::call(endpoints::ask_admin()).await;
            attempt.problem.set(outcome.as_ref().err().cloned());
            outcome.into_iter().map(Some).for_each(show);
        });
    };
    let form = move |label: &'static str, kind: &'static str, action: &'static str| {
        view! {
            <form on:submit=submit>
                <label class="field">{label} <input required spellcheck="false" autocapitalize="none" autocomplete=kind bind:value=typed /></label>
                <button class="button primary large" disabled=attempt.busy>{action}</button>
            </form>
        }
    };
    let step = move || {
        match progress.get() {
        None => view! { <p>"It takes two proofs: codes sent to your channels, or one of those and a recovery code."</p> {form("Your name or email", "username", "Send codes")} }.into_any(),
        Some(RecoveryProgress { remaining: 0, .. }) => view! {
            <p>"A new passkey replaces your old ones, and ends every session, token and recovery code. Make new codes in Auth afterwards."</p>
            <button class="button primary large" disabled=attempt.busy on:click=move |_| attempt.run(passkeys::recover())><Icon icon=icons::LuFingerprint /> "Create a passkey"</button>
        }.into_any(),
        Some(RecoveryProgress { ready_at: Some(at), .. }) => view! {
            <p>"An admin has confirmed that it is you. So that the account’s owner could object, you can make a new passkey from " <time>{choir_browser::glue::time(at)}</time> ". Come back here in this browser, within two days of then."</p>
        }.into_any(),
        Some(RecoveryProgress { reference: Some(reference), .. }) => view! {
            <p>"An admin must confirm that it is you. Tell one this reference, in person or by a call, within a day."</p>
            <code class="secret">{reference}</code>
        }.into_any(),
        Some(RecoveryProgress { proofs, .. }) => view! {
            <p>{if proofs.is_empty() { "If there is such an account, each of its channels was sent a code. Type one, or a recovery code." } else { "One more, of another kind." }}</p>
            {form("Code", "one-time-code", "Continue")}
            <button class="button large" disabled=attempt.busy on:click=ask_admin>"Ask an admin"</button>
        }.into_any(),
    }
    };
    let given = move || {
        progress.get().filter(|now| !now.proofs.is_empty()).map(|now| {
        let badges = now.proofs.iter().map(|proof| view! { <span class="badge success"><Icon icon=icons::LuCheck /> {proof.name()}</span> });
        view! { <div class="proofs">{badges.collect_view()}</div> }
    })
    };
    view! {
        <Card attempt>
            <h1>"Recover your account"</h1>
            {step}
            {given}
            <small>
                <a href="/">"Back to sign-in"</a>
                <Show when=move || progress.with(Option::is_some)>" · " <a href="#" on:click=move |_| show(None)>"Start again"</a></Show>
            </small>
        </Card>
    }
}
