//! The questions that wait for the person, on every open device, whichever workspace it shows.

use choir_api::{
    Approval, ApprovalAnswer, ApprovalKind, Choice, Event, Level, endpoints, limits, made_visible,
};
use choir_browser::tasks::{Fetched, Tasks};
use choir_browser::{api, glue, passkeys};
use choir_desktop::Desktop;
use choir_ui::{Alert, For, Icon, Prose, Show};
use icondata_lu as icons;
use leptos::prelude::*;

#[component]
pub fn Approvals() -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let pending = Fetched::new(|| api::call(endpoints::list_approvals()));
    desktop.live.listen(move |envelope| {
        if matches!(envelope.event, Event::ApprovalChanged { .. }) {
            pending.refresh();
        }
    });
    view! {
        <aside class="approvals" class:odd=move || pending.read(|page| page.items.len() % 2) == Some(1) aria-label="Approvals" aria-live="polite">
            <super::guarding::RecoveryWarnings desktop />
            <For each=move || pending.read(|page| page.items.clone()).unwrap_or_default() key=|approval| approval.id.clone() let:approval>
                <Card desktop approval />
            </For>
        </aside>
    }
}

#[component]
fn Card(desktop: Desktop, approval: Approval) -> impl IntoView {
    let Approval {
        id,
        workspace_id,
        run_id,
        kind,
        subject,
        level,
        reason,
        held_until,
        created_at,
        expires_at,
        ..
    } = approval;
    let (tasks, busy, problem) = (Tasks::new(), RwSignal::new(false), RwSignal::new(None));
    let own_id = StoredValue::new(id.clone());
    let is_held = RwSignal::new(held_until.is_none_or(|until| until > created_at));
    if let Some(until) = held_until {
        let left = (until - js_sys::Date::now() as i64).clamp(0, until - created_at);
        set_timeout(
            move || _ = is_held.try_set(false),
            std::time::Duration::from_millis(left as u64),
        );
    }
    let of_run = run_id.is_some();
    let deadline = move || match (held_until, of_run) {
        (Some(until), _) if is_held.get() => format!(
            "the program waits for {}",
            choir_api::format::span((until - created_at) as u64 / 1000)
        ),
        (Some(_), true) => "ends with its run".into(),
        _ => format!("expires at {}", glue::time(expires_at)),
    };
    let late = if of_run {
        "The program has stopped waiting. Your answer counts if this run tries again."
    } else {
        "The program has stopped waiting. Answer, then run it again."
    };
    let refusal = RwSignal::new(String::new());
    let answer = move |choice: Choice| {
        let reason = Some(refusal.get_untracked().trim().to_owned())
            .filter(|reason| choice == Choice::Refuse && !reason.is_empty());
        busy.set(true);
        tasks.spawn(async move {
            let answered = async {
                let proof = match (level, choice) {
                    (Level::C, Choice::Once) => {
                        Some(passkeys::prove(endpoints::start_proof(own_id.get_value())).await?)
                    }
                    _ => None,
                };
                api::submit(
                    endpoints::answer_approval(own_id.get_value()),
                    &ApprovalAnswer { choice, proof, reason },
                )
                .await
            };
            problem.set(answered.await.err());
            busy.set(problem.with_untracked(Option::is_none));
        });
    };
    let button = move |(choice, class, icon, name): (
        Choice,
        &'static str,
        Option<icondata_core::Icon>,
        &'static str,
    )| {
        view! { <button class=class disabled=busy on:click=move |_| answer(choice)>{icon.map(|icon| view! { <Icon icon /> })} {name}</button> }
    };
    let refuse = (Choice::Refuse, "button", None, "Refuse");
    let (icon, title, buttons) = match (kind, level) {
        (ApprovalKind::Host, _) => {
            let buttons = vec![
                (Choice::Never, "button", None, "Never"),
                (Choice::Once, "button", None, "Once"),
                (Choice::Always, "button primary", None, "Always"),
            ];
            (icons::LuGlobe, "Allow this host?", buttons)
        }
        (_, Level::C) => {
            let approve = (
                Choice::Once,
                "button primary danger",
                Some(icons::LuFingerprint),
                "Approve with passkey",
            );
            let title = if kind == ApprovalKind::Promotion {
                "Make this your desktop?"
            } else {
                "Approve this risky action?"
            };
            (icons::LuShieldAlert, title, vec![refuse, approve])
        }
        (ApprovalKind::McpServer, _) => (
            icons::LuPlug,
            "Start this MCP server?",
            vec![refuse, (Choice::Once, "button primary", None, "Accept")],
        ),
        (ApprovalKind::Action | ApprovalKind::Push | ApprovalKind::Promotion, _) => (
            icons::LuHand,
            "Approve this action?",
            vec![refuse, (Choice::Once, "button primary", None, "Approve")],
        ),
    };
    let tone = if level == Level::C { "danger" } else { "warning" };
    let can_explain = run_id.is_some() && matches!(kind, ApprovalKind::Action | ApprovalKind::Push);
    let on_key = move |event: leptos::ev::KeyboardEvent| {
        if event.key() == "Enter" && !event.is_composing() && !busy.get_untracked() {
            answer(Choice::Refuse);
        }
    };
    view! {
        <section class=format!("approval {tone}") aria-label=title>
            <header>
                <span class="mark"><Icon icon /></span>
                <span class="described">
                    <strong>{title}</strong>
                    <small>{move || desktop.name_of(&workspace_id)} " · " <time>{deadline}</time></small>
                </span>
                <span class="badge">{level.name()}</span>
            </header>
            <pre tabindex="0">{made_visible(&subject)}</pre>
            <p><Prose text=made_visible(&reason) /></p>
            <Show when=move || !is_held.get()><p class="muted">{late}</p></Show>
            {can_explain.then(|| view! {
                <input class="input" aria-label="Reason for refusing" placeholder="To refuse, you can say what to do instead" maxlength={limits::REFUSAL_BYTES / 4} bind:value=refusal on:keydown=on_key />
            })}
            <Alert problem />
            <footer>{buttons.into_iter().map(button).collect_view()}</footer>
        </section>
    }
}
