//! The trusted frame around a customised desktop. It alone holds the session: the isolation banner,
//! approvals, the account, the grants and the way back.

use choir_api::{
    CustomDesktop, DESKTOP_FRONTEND, DesktopGrants, ErrorCode, FrontendLink, FrontendRole,
    FrontendVisit, Release, ReleaseId, RollBack, Workspace, endpoints,
};
use choir_browser::api::{self, Outcome};
use choir_browser::glue;
use choir_browser::tasks::{Tasks, effect};
use choir_desktop::Desktop;
use choir_ui::{Alert, Empty, Icon, Loading, Logo, Question};
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;
use serde::Deserialize;

use super::banner::{HostModeBanner, IsolationBanner};
use super::setback::Setback;
use super::top_bar::{AccountMenu, OfflinePill};

/// No windows, dialogs, pointer lock or moving of the page: each could cover the frame or imitate it.
const SANDBOX: &str = "allow-scripts allow-same-origin allow-forms allow-downloads";
const FEATURES: &str =
    "autoplay *; clipboard-read; clipboard-write *; fullscreen 'none'; picture-in-picture 'none'";

const UNHEARD: &str = "Your desktop’s page did not reach this browser. Check that it can reach the server’s preview host names and allows cookies in frames, or use the built-in desktop.";
const UNKEPT: &str =
    "This browser has no room to keep your draft, so it will ask before you leave the page.";

/// From frontend/js/frame.ts.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum News {
    Failed { reason: String, may_pass: bool },
    Unheard,
    Unkept,
    Busy { is_busy: bool },
}

/// The hash of a link to a run. One that the framed desktop cannot see is followed in the built-in one.
fn take_link(desktop: Desktop) -> String {
    let hash = choir_browser::take_hash();
    match hash.trim_start_matches('#').split_once('/') {
        Some((workspace, _)) if !desktop.frames(&choir_api::WorkspaceId(workspace.into())) => {
            let _ = window().location().assign(&format!("/safe{hash}"));
            String::new()
        }
        _ => hash,
    }
}
fn own_workspace(desktop: Desktop) -> String {
    desktop.custom.get_untracked().map(|custom| custom.workspace_id.0).unwrap_or_default()
}

async fn roll_back(
    desktop: Desktop,
    release_id: Option<ReleaseId>,
    boot_failure: Option<String>,
) -> Outcome<Option<Release>> {
    api::submit(
        endpoints::roll_back(own_workspace(desktop), DESKTOP_FRONTEND),
        &RollBack { release_id, boot_failure },
    )
    .await
}

async fn ask_for_grants(desktop: Desktop) -> Option<()> {
    let CustomDesktop { workspace_id: own, granted, .. } = desktop.custom.get_untracked()?;
    let (chosen, own) = (ArcRwSignal::new(granted), own.clone());
    let shared = chosen.clone();
    let body = ViewFn::from(move || {
        let choice = |Workspace { id, name, .. }| {
            let (chosen, is_own) = (shared.clone(), id == own);
            let is_chosen = chosen.read_untracked().contains(&id);
            let toggle = move |event| {
                chosen.write().retain(|other| *other != id);
                chosen.write().extend(event_target_checked(&event).then(|| id.clone()));
            };
            view! { <label class="check"><input type="checkbox" checked=is_chosen disabled=is_own on:change=toggle /> {name}</label> }
        };
        view! {
            <p>"An agent may have written this desktop. It can read and change every file in these workspaces, and type in their terminals."</p>
            <div class="grants">{desktop.workspaces.get_untracked().into_iter().map(choice).collect_view()}</div>
        }
    });
    desktop
        .dialogs
        .ask(Question {
            title: "Grant workspaces".into(),
            body,
            action: Some("Grant"),
            ..Question::default()
        })
        .await?;
    let is_there = |id: &_| desktop.workspaces.read_untracked().iter().any(|one| one.id == *id);
    let granted = chosen.get_untracked().into_iter().filter(is_there).collect();
    desktop
        .dialogs
        .report(api::submit(endpoints::grant_workspaces(), &DesktopGrants { granted }).await)
        .map(drop)
}

#[component]
pub fn Frame(role: FrontendRole) -> impl IntoView {
    let desktop = expect_context::<Desktop>();
    let live = Memo::new(move |_| desktop.custom.get()?.live.map(|live| (live.id, live.number)));
    let counts = move || {
        let (custom, all) = (desktop.custom.get()?, desktop.workspaces.read());
        Some(format!(
            "Granted: {} of {}",
            all.iter().filter(|one| custom.granted.contains(&one.id)).count(),
            all.len()
        ))
    };
    let roll_back = move |_| {
        desktop.tasks.spawn(async move {
            _ = desktop
                .dialogs
                .report(roll_back(desktop, live.get_untracked().map(|live| live.0), None).await)
        })
    };
    let controls = match role {
        FrontendRole::Dev => view! { <span class="pill warning">"Dev" <span>"· sees only its own workspace"</span></span> }.into_any(),
        FrontendRole::Live => view! {
            <span class="badge accent">{move || live.get().map(|(_, number)| format!("Release {number}"))}</span>
            <button class="bar-button" aria-label="Roll back" on:click=roll_back><Icon icon=icons::LuUndo2 /> <span>"Roll back"</span></button>
            <button class="bar-button" aria-label=counts title="Choose the workspaces that this desktop can use" on:click=move |_| desktop.tasks.spawn(async move { _ = ask_for_grants(desktop).await })>
                <Icon icon=icons::LuBoxes /> <span>{counts}</span>
            </button>
        }
        .into_any(),
    };
    view! {
        <header class="top-bar trusted">
            <h1 class="brand"><Logo /> <span>"Choir"</span></h1>
            {controls}
            <a class="bar-button" href="/safe" aria-label="Built-in desktop"><Icon icon=icons::LuLifeBuoy /> <span>"Built-in desktop"</span></a>
            <span class="spacer"></span>
            <OfflinePill /> <IsolationBanner /> <AccountMenu />
        </header>
        <HostModeBanner />
        <Setback />
        <Framed role />
    }
}

#[component]
fn Framed(role: FrontendRole) -> impl IntoView {
    let (desktop, tasks, again) = (expect_context::<Desktop>(), Tasks::new(), Trigger::new());
    let (link, failure, retried) =
        (RwSignal::new(None::<Outcome<FrontendLink>>), RwSignal::new(None), StoredValue::new(None));
    // Each change of these revokes the credential, even one that comes back to the same release.
    let terms = Memo::new(move |_| {
        let custom = desktop.custom.get()?;
        if role == FrontendRole::Dev {
            Some((None, vec![custom.workspace_id]))
        } else {
            Some((Some(custom.live.map(|live| (live.id, live.changed_at))?), custom.granted))
        }
    });
    let newest = StoredValue::new(0_u32);
    effect(move || {
        again.track();
        link.set(None);
        failure.set(None);
        desktop.is_framed_busy.set(false);
        *newest.write_value() += 1;
        let (number, _) = (newest.get_value(), terms.get()?);
        let visit = FrontendVisit { role, path: Some(format!("/{}", take_link(desktop))) };
        tasks.spawn(async move {
            let asked = api::submit(
                endpoints::open_frontend(own_workspace(desktop), DESKTOP_FRONTEND),
                &visit,
            )
            .await;
            (number == newest.get_value()).then(|| link.set(Some(asked)));
        });
        Some(())
    });
    effect(move || {
        (desktop.live.online.get() && matches!(*link.read_untracked(), Some(Err(_))))
            .then(|| again.notify())
    });
    effect(move || {
        window_event_listener(leptos::ev::hashchange, move |_| glue::send_link(&take_link(desktop)))
    });

    let judge = move |release: Option<ReleaseId>, news: String| {
        let (reason, may_pass) = match serde_json::from_str(&news) {
            Ok(News::Failed { reason, may_pass }) => (reason, may_pass),
            Ok(News::Unheard) => return link.set(Some(Err(api::problem(UNHEARD)))),
            Ok(News::Unkept) => return desktop.dialogs.warn(UNKEPT.into()),
            Ok(News::Busy { is_busy }) => return desktop.is_framed_busy.set(is_busy),
            Err(_) => return,
        };
        if release.is_none() {
            return failure.set(Some(api::problem(format!("It failed to boot. {reason}"))));
        }
        tasks.spawn(async move {
            // What failed while the server was away says nothing about the release.
            if api::call(endpoints::me()).await.is_err()
                || (may_pass && retried.get_value() != release)
            {
                retried.set_value(release);
                return again.notify();
            }
            let outcome = roll_back(desktop, release, Some(reason)).await;
            failure.set(outcome.err().filter(|problem| problem.code != ErrorCode::NotLive));
        });
    };
    let body = move || {
        match link.get() {
        None => view! { <Loading /> }.into_any(),
        Some(Err(problem)) => view! {
            <Empty icon=icons::LuCircleAlert title="Your desktop could not be opened" text=problem.message>
                <button class="button" on:click=move |_| again.notify()>"Try again"</button>
                <a class="button primary" href="/safe">"Use the built-in desktop"</a>
            </Empty>
        }
        .into_any(),
        Some(Ok(FrontendLink { url, release_id })) => {
            let element = NodeRef::<html::Iframe>::new();
            let granted = terms.get_untracked().into_iter().flat_map(|(_, granted)| granted).map(|id| id.0);
            let ids = granted.chain([desktop.user.read_value().id.0.clone()]).collect();
            element.on_load(move |frame| {
                glue::host_desktop(&frame, ids, glue::callback(move |news| judge(release_id.clone(), news)));
                let _ = frame.focus();
            });
            view! { <iframe title="Your desktop" sandbox=SANDBOX allow=FEATURES referrerpolicy="origin" src=url node_ref=element></iframe> }.into_any()
        }
    }
    };
    view! { <Alert problem=failure /> <main class="framed">{body}</main> }
}
