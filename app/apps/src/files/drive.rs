//! How to mount the workspace as a drive, and the passwords that open it.

use choir_api::{DrivePassword, IssuedToken, Named, endpoints};
use choir_browser::tasks::{Fetched, Tasks};
use choir_browser::{api, glue};
use choir_desktop::{Desktop, WorkspaceState};
use leptos::prelude::*;

use crate::ui::{Alert, Prose, Question, Segments};

const SYSTEMS: [&str; 4] = ["macOS", "Windows", "GNOME", "Command line"];

pub fn show(desktop: Desktop, space: WorkspaceState) {
    space.tasks.spawn(async move {
        desktop
            .dialogs
            .ask(Question {
                title: "Open this workspace as a drive".into(),
                body: ViewFn::from(move || view! { <Drive space /> }),
                is_wide: true,
                ..Question::default()
            })
            .await;
    });
}

/// The steps, and what to paste in them.
fn directions(system: &str, url: String) -> (&'static [&'static str], String) {
    match system {
        "macOS" => (
            &[
                "In Finder, choose Go, then Connect to Server.",
                "Paste the address below.",
                "Give any name, and a drive password.",
            ],
            url,
        ),
        "Windows" => (
            &[
                "In File Explorer, right-click This PC and choose Map network drive.",
                "Paste the address below as the folder. Windows needs it to be HTTPS.",
                "Give any name, and a drive password.",
            ],
            url,
        ),
        "GNOME" => (
            &[
                "In Files, choose Other Locations.",
                "Paste the address below, and connect.",
                "Give any name, and a drive password.",
            ],
            url.replacen("http", "dav", 1),
        ),
        _ => (
            &[
                "On Linux, install `rclone` and `fuse3`, and make an empty folder `drive`.",
                "Run the line below, and give it a drive password.",
                "On any system, rclone’s own `webdav` remote takes the same address.",
            ],
            format!("choir mount {url} drive"),
        ),
    }
}

#[component]
fn Drive(space: WorkspaceState) -> impl IntoView {
    let (system, issued, failure, tasks) = (
        RwSignal::new(SYSTEMS[0]),
        RwSignal::new(None::<IssuedToken>),
        RwSignal::new(None),
        Tasks::new(),
    );
    let passwords = Fetched::new(move || async move {
        api::call(endpoints::list_drive_passwords(space.id())).await
    });
    let steps = move || {
        let (steps, pasted) = directions(
            system.get(),
            format!(
                "{}/dav/{}/",
                window().location().origin().unwrap_or_default(),
                space.id.get_value()
            ),
        );
        view! { <ol class="steps">{steps.iter().map(|step| view! { <li><Prose text=*step /></li> }).collect_view()}</ol> <code class="secret" aria-label="Address" role="note">{pasted}</code> }
    };
    let create = move |_| {
        tasks.spawn(async move {
            let made = api::submit(
                endpoints::create_drive_password(space.id()),
                &Named { name: system.get_untracked().into() },
            )
            .await;
            failure.set(made.as_ref().err().cloned());
            issued.set(made.ok());
            passwords.refresh();
        });
    };
    let row = move |DrivePassword { id, name, created_at }| {
        let revoke = move |_| {
            let id = id.clone();
            tasks.spawn(async move {
                failure
                    .set(api::call(endpoints::revoke_drive_password(space.id(), &id)).await.err());
                issued.update(|issued| drop(issued.take_if(|issued| issued.id == id)));
                passwords.refresh();
            });
        };
        view! { <li><span class="described"><strong>{name}</strong> <small><time>{glue::time(created_at)}</time></small></span> <button type="button" class="button" on:click=revoke>"Revoke"</button></li> }
    };
    view! {
        <Segments label="System" choices=SYSTEMS.map(|name| (name, name)) chosen=system on_choose=move |name| system.set(name) />
        {steps}
        <div class="row centred"><p class="muted spacer">"A drive password opens this workspace’s files, and nothing else."</p> <button type="button" class="button primary" on:click=create>"New password"</button></div>
        {move || issued.get().map(|issued| view! { <p>"Copy it now. It is not shown again."</p> <code class="secret" aria-label="Password" role="note">{issued.token}</code> })}
        <Alert problem=failure />
        <ul class="records">{move || passwords.read(|page| page.items.iter().cloned().map(row).collect_view())}</ul>
    }
}
