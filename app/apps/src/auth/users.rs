//! Users, for an admin.

use std::num::NonZeroU16;

use choir_api::{Code, Invitation, Member, MemberUpdate, Quotas, endpoints, plural};
use choir_browser::api;
use choir_desktop::Desktop;
use icondata_lu as icons;
use leptos::prelude::*;

use super::{action, row};
use crate::ui::{Icon, Loaded, Question, secrets};

const LOOK_EVERY: std::time::Duration = std::time::Duration::from_secs(10);

#[component]
pub fn Users(desktop: Desktop) -> impl IntoView {
    let members = desktop.about_account(endpoints::list_users());
    // Other users' events do not come here.
    Effect::new(move || {
        let looking = set_interval_with_handle(move || members.refresh(), LOOK_EVERY).ok();
        on_cleanup(move || looking.into_iter().for_each(|interval| interval.clear()));
    });
    let member_row = move |member: &Member| {
        let Quotas { workspaces, sandboxes, agents } = member.quotas;
        let mut facts = vec![if member.user.admin { "Admin" } else { "User" }.to_owned()];
        let states = [
            (member.disabled, "disabled"),
            (!member.has_passkey, "invited"),
            (member.awaits_confirmation, "asks to recover"),
        ];
        facts.extend(states.into_iter().filter(|state| state.0).map(|state| state.1.into()));
        let quotas =
            [(workspaces, "workspace"), (sandboxes, "running workspace"), (agents, "agent")];
        facts.extend(
            quotas.into_iter().filter_map(|(most, noun)| Some(plural(most?.get().into(), noun))),
        );
        let (name, is_self) =
            (member.user.name.clone(), member.user.id == desktop.user.read_value().id);
        let member = member.clone();
        let (one, other, third) = (member.clone(), member.clone(), member.clone());
        let actions = (
            (!is_self && !member.disabled).then(|| match member.has_passkey {
                true => action(
                    desktop,
                    if member.awaits_confirmation { "Confirm" } else { "Help sign in" },
                    move || confirm(desktop, one.clone()),
                ),
                false => action(desktop, "New link", move || {
                    send_link(
                        desktop,
                        Invitation { name: one.user.name.clone(), admin: one.user.admin },
                    )
                }),
            }),
            action(desktop, "Quotas", move || set_quotas(desktop, other.clone())),
            (!is_self).then(|| {
                action(desktop, if member.disabled { "Enable" } else { "Disable" }, move || {
                    switch(desktop, third.clone())
                })
            }),
        );
        row(icons::LuCircleUser, &name, facts.join(" · "), Some(actions.into_any()))
    };
    let add =
        move |_| desktop.tasks.spawn(async move { invite(desktop).await.unwrap_or_default() });
    view! {
        <section aria-label="Users">
            <header><h3>"Users"</h3> <button class="button" on:click=add><Icon icon=icons::LuPlus /> "Invite"</button></header>
            <Loaded from=members><ul class="records">{move || members.read(|page| page.items.iter().map(member_row).collect_view())}</ul></Loaded>
        </section>
    }
}

async fn invite(desktop: Desktop) -> Option<()> {
    let admin = ArcRwSignal::new(false);
    let shown = admin.clone();
    let body = ViewFn::from(
        move || view! { <label class="check"><input type="checkbox" bind:checked=RwSignal::from(shown.clone()) /> "Make them an admin"</label> },
    );
    let name = desktop
        .dialogs
        .ask(Question { body, ..Question::name("Invite a user", "", "Invite") })
        .await?;
    send_link(desktop, Invitation { name, admin: admin.get_untracked() }).await
}

async fn send_link(desktop: Desktop, invitation: Invitation) -> Option<()> {
    let link = desktop.dialogs.report(api::submit(endpoints::invite_user(), &invitation).await)?;
    secrets::reveal_link(
        desktop.dialogs,
        "Their link",
        "It makes their first passkey. It works once, for 24 hours.",
        link,
    )
    .await;
    Some(())
}

async fn update(desktop: Desktop, member: &Member, update: MemberUpdate) -> Option<()> {
    desktop
        .dialogs
        .report(api::submit(endpoints::update_user(&member.user.id), &update).await)
        .map(drop)
}

async fn switch(desktop: Desktop, member: Member) -> Option<()> {
    if !member.disabled {
        let text =
            "Their runs and sandboxes stop, and nothing of theirs signs in. Their files stay.";
        desktop
            .dialogs
            .ask(Question::danger(format!("Disable {}?", member.user.name), text, "Disable"))
            .await?;
    }
    update(desktop, &member, MemberUpdate { disabled: Some(!member.disabled), quotas: None }).await
}

async fn set_quotas(desktop: Desktop, member: Member) -> Option<()> {
    let Quotas { workspaces, sandboxes, agents } = member.quotas;
    let typed = [workspaces, sandboxes, agents]
        .map(|most| ArcRwSignal::new(most.map(|most| most.to_string()).unwrap_or_default()));
    let shown = typed.clone();
    let body = ViewFn::from(move || {
        let field = |(label, text): (&'static str, ArcRwSignal<String>)| {
            view! {
                <label class="field">{label} <input type="number" min="1" max="65535" placeholder="The server’s limit" bind:value=RwSignal::from(text) /></label>
            }
        };
        ["Workspaces", "Running at once", "Agents at work at once"]
            .into_iter()
            .zip(shown.clone())
            .map(field)
            .collect_view()
    });
    let title = format!("Quotas for {}", member.user.name);
    desktop
        .dialogs
        .ask(Question { title, body, action: Some("Save"), ..Question::default() })
        .await?;
    let [workspaces, sandboxes, agents] =
        typed.map(|text| text.get_untracked().parse::<NonZeroU16>().ok());
    update(
        desktop,
        &member,
        MemberUpdate { disabled: None, quotas: Some(Quotas { workspaces, sandboxes, agents }) },
    )
    .await
}

async fn confirm(desktop: Desktop, member: Member) -> Option<()> {
    let text = "At sign-in they choose “Lost your passkey?” and then “Ask an admin”, which gives them a reference. Hear it from them in person or by a call, since whoever has it gets the account. Their page then says if they must wait first.";
    let question = Question::danger(format!("Is it really {}?", member.user.name), text, "Confirm");
    let code = desktop
        .dialogs
        .ask(Question { field: Some(("Their reference", String::new())), ..question })
        .await?;
    desktop
        .dialogs
        .report(api::submit(endpoints::confirm_recovery(&member.user.id), &Code { code }).await)
}
