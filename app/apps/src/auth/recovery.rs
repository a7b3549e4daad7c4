//! Recovery codes and channels, and what each chat may do.

use choir_api::{
    Binding, Channel, ChannelKind, ChatGrant, Code, NewChannel, RecoveryMeans, endpoints, plural,
};
use choir_browser::{api, glue};
use choir_desktop::Desktop;
use icondata_lu as icons;
use leptos::prelude::*;

use super::issuing::check;
use super::{action, removal, row};
use crate::ui::{Loaded, Question, secrets};

#[component]
pub fn Recovery(desktop: Desktop) -> impl IntoView {
    let means = desktop.about_account(endpoints::recovery_means());
    let codes = move |left: u32| {
        let make =
            action(desktop, if left == 0 { "Make codes" } else { "Replace" }, move || async move {
                if left > 0 {
                    desktop
                        .dialogs
                        .ask(Question::danger(
                            "Replace your recovery codes?".into(),
                            "The old ones stop working.",
                            "Replace",
                        ))
                        .await?;
                }
                secrets::issue_codes(desktop.dialogs).await
            });
        row(
            icons::LuLifeBuoy,
            "Recovery codes",
            format!("{} left", plural(left as usize, "code")),
            Some(make),
        )
    };
    let channel = move |kind: ChannelKind, found: Option<&Channel>| {
        let icon = match kind {
            ChannelKind::Email => icons::LuMail,
            ChannelKind::Telegram => icons::LuSend,
            ChannelKind::Whatsapp => icons::LuMessageCircle,
        };
        let problem =
            found.and_then(|one| Some(format!(" · {}", one.problem.as_ref()?))).unwrap_or_default();
        let Some((channel, counts_from)) =
            found.and_then(|one| Some((one.clone(), one.counts_from?)))
        else {
            return row(
                icon,
                kind.name(),
                format!("Not bound{problem}"),
                Some(action(desktop, "Add", move || bind(desktop, kind))),
            );
        };
        let mut facts = channel.address.clone();
        if counts_from as f64 > js_sys::Date::now() {
            facts += &format!(" · counts from {}", glue::time(counts_from));
        }
        let question = Question::danger(
            format!("Remove {}?", kind.name()),
            "It will get no codes, and give no commands.",
            "Remove",
        );
        let remove = removal(desktop, question, endpoints::remove_channel(&channel.id), || ());
        let grant = (kind != ChannelKind::Email).then(|| {
            facts += &format!(" · commands in {}", plural(channel.workspaces.len(), "workspace"));
            action(desktop, "Commands", move || grant(desktop, channel.clone()))
        });
        row(icon, kind.name(), facts + &problem, Some((grant, remove).into_any()))
    };
    let rows = move |means: &RecoveryMeans| {
        let found = |kind| means.channels.iter().find(|one| one.kind == kind);
        let kinds = ChannelKind::ALL
            .into_iter()
            .filter(|kind| means.offered.contains(kind) || found(*kind).is_some());
        (codes(means.codes_left), kinds.map(|kind| channel(kind, found(kind))).collect_view())
    };
    view! {
        <section aria-label="Recovery">
            <header><h3>"Recovery and chat"</h3></header>
            <Loaded from=means><ul class="records">{move || means.read(rows)}</ul></Loaded>
            <p class="muted">"Recovery takes any two of these. With no channel, it takes a code and an admin’s word."</p>
        </section>
    }
}

async fn bind(desktop: Desktop, kind: ChannelKind) -> Option<()> {
    let (dialogs, mut address) = (desktop.dialogs, String::new());
    let asking = |title: &str, label, first: &str, action| Question {
        field: Some((label, first.into())),
        ..Question::name(title, "", action)
    };
    let Binding { id, link } = loop {
        match kind {
            ChannelKind::Email => {
                address =
                    dialogs.ask(asking("Add email", "Address", &address, "Send a code")).await?
            }
            ChannelKind::Whatsapp => {
                address = dialogs
                    .ask(asking(
                        "Add WhatsApp",
                        "Number, with its country code",
                        &address,
                        "Send a code",
                    ))
                    .await?
            }
            ChannelKind::Telegram => {}
        }
        match dialogs.report(
            api::submit(endpoints::bind_channel(), &NewChannel { kind, address: address.clone() })
                .await,
        ) {
            Some(binding) => break binding,
            None if kind == ChannelKind::Telegram => return None,
            None => {}
        }
    };
    if let Some(link) = link {
        secrets::reveal_link(dialogs, "Add Telegram", "Scan this or open the link, then press Start in Telegram. It works once, for 15 minutes.", link).await;
        return Some(());
    }
    loop {
        let code = dialogs.ask(asking("Type the code that was sent", "Code", "", "Verify")).await?;
        if dialogs
            .report(api::submit(endpoints::verify_channel(&id), &Code { code }).await)
            .is_some()
        {
            return Some(());
        }
    }
}

async fn grant(desktop: Desktop, channel: Channel) -> Option<()> {
    let chosen = ArcRwSignal::new(channel.workspaces);
    let shown = chosen.clone();
    let body = ViewFn::from(move || {
        let cloned = desktop
            .workspaces
            .get()
            .into_iter()
            .filter(|one| one.clone_url.is_some() && one.copy_of.is_none());
        let each: Vec<_> =
            cloned.map(|one| check(shown.clone().into(), one.id, one.name)).collect();
        let text = if each.is_empty() {
            "None of your workspaces was cloned from a repository."
        } else {
            "Whoever holds this chat can start tasks in these projects, and approve what takes one click."
        };
        view! { <p>{text}</p> <div class="grants">{each}</div> }
    });
    let title = format!("Commands from {}", channel.kind.name());
    desktop
        .dialogs
        .ask(Question { title, body, action: Some("Save"), ..Question::default() })
        .await?;
    desktop.dialogs.report(
        api::submit(
            endpoints::grant_chat(&channel.id),
            &ChatGrant { workspaces: chosen.get_untracked() },
        )
        .await,
    )
}
