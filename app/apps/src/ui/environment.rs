//! A declaration as a person reviews it, and the button that applies it.

use choir_api::{
    ApplyEnvironment, Declaration, Environment, PRESETS, RulesUpdate, Run, RunId, WorkspaceId,
    endpoints, made_visible,
};
use choir_browser::api::{self, Outcome};
use choir_browser::tasks::Fetched;
use choir_desktop::WindowHandle;
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use super::{Icon, Prose};

/// Each part's kind, and its text.
fn parts(declared: &Declaration) -> Vec<(&'static str, String)> {
    let base = match &declared.image {
        Some(image) => Some(("Image", image.clone())),
        None => declared
            .needs_root()
            .then(|| ("Base", "Debian, in place of the server’s programs".into())),
    };
    let service = |one: &choir_api::Service| {
        let check = one.ready.as_ref().map(|line| format!("\nready: {line}")).unwrap_or_default();
        ("Services", format!("{}: {}{check}", one.name, one.command.trim()))
    };
    base.into_iter()
        .chain(declared.packages.iter().map(|name| ("Packages", name.clone())))
        .chain(declared.setup.iter().map(|line| ("Set-up", line.trim().into())))
        .chain(
            declared.variables.iter().map(|(name, value)| ("Variables", format!("{name}={value}"))),
        )
        .chain(declared.services.iter().map(service))
        .chain(declared.ports.iter().map(|port| ("Ports", port.to_string())))
        .collect()
}

/// With an `earlier` one, what differs from it is marked.
#[component]
pub fn DeclarationView(declared: Declaration, earlier: Option<Declaration>) -> impl IntoView {
    let (now, before) = (parts(&declared), earlier.as_ref().map(parts));
    let row = |kind: &'static str| {
        let is_new = |part| before.as_ref().is_some_and(|before| !before.contains(part));
        let kept = now.iter().filter(|part| part.0 == kind).map(|part| match is_new(part) {
            true => view! { <ins>{made_visible(&part.1)}</ins> }.into_any(),
            false => view! { <span>{made_visible(&part.1)}</span> }.into_any(),
        });
        let gone = before.iter().flatten().filter(|part| part.0 == kind && !now.contains(part));
        let all: Vec<_> = kept
            .chain(gone.map(|part| view! { <del>{made_visible(&part.1)}</del> }.into_any()))
            .collect();
        (!all.is_empty()).then(|| view! { <div><dt>{kind}</dt> <dd>{all}</dd></div> })
    };
    let unsupported = (!declared.unsupported.is_empty()).then(|| {
        let text = declared.unsupported.join("\n");
        view! { <div class="notice warning"><Icon icon=icons::LuTriangleAlert /> <p><Prose text /></p></div> }
    });
    view! {
        <dl class="declaration">{["Image", "Base", "Packages", "Set-up", "Variables", "Services", "Ports"].map(row)}</dl>
        {unsupported}
    }
}

async fn apply(id: &WorkspaceId, presets: Vec<String>, request: ApplyEnvironment) -> Outcome<Run> {
    if !presets.is_empty() {
        let presets = Some([api::call(endpoints::get_rules(id)).await?.presets, presets].concat());
        api::submit(endpoints::set_rules(id), &RulesUpdate { presets, ..Default::default() })
            .await?;
    }
    api::submit(endpoints::apply_environment(id), &request).await
}

/// It applies exactly what is on show.
#[component]
pub fn Apply(
    window: WindowHandle,
    id: WorkspaceId,
    of: Fetched<Environment>,
    #[prop(optional)] rebuild: bool,
    on_start: Callback<RunId>,
) -> impl IntoView {
    let (id, declined, is_busy) =
        (StoredValue::new(id), RwSignal::new(Vec::<String>::new()), RwSignal::new(false));
    let wanted = Memo::new(move |_| {
        of.read(|now| now.wanted_presets.clone()).filter(|_| !rebuild).unwrap_or_default()
    });
    let start = move |_| {
        let request =
            ApplyEnvironment { digest: untrack(|| of.read(|now| now.digest.clone())), rebuild };
        let mut presets = wanted.get_untracked();
        presets.retain(|preset| !declined.read_untracked().contains(preset));
        let id = id.get_value();
        is_busy.set(true);
        window.space.tasks.spawn(async move {
            let started = apply(&id, presets, request).await;
            is_busy.try_set(false);
            if let Some(run) = window.desktop.dialogs.report(started) {
                on_start.try_run(run.id);
            }
        });
    };
    let chip = move |id: String| {
        let preset = PRESETS.iter().find(|preset| preset.id == id)?;
        let toggle = move |event| match event_target_checked(&event) {
            true => declined.write().retain(|other| other != preset.id),
            false => declined.write().push(preset.id.into()),
        };
        Some(
            view! { <label class="chip" title=preset.hosts.join("\n")><input type="checkbox" checked on:change=toggle /> {format!("Allow {}", preset.name)}</label> },
        )
    };
    let ends_programs = move || rebuild || of.read(|now| now.restarts_sandbox) == Some(true);
    view! {
        <div class="apply">
            <div class="chips"><For each=move || wanted.get() key=Clone::clone children=chip /></div>
            <small>{move || match (rebuild, ends_programs()) {
                (true, _) => "Rebuilding fetches the newest image and packages, and restarts the sandbox.",
                (_, true) => "The sandbox restarts once it is built, which ends its terminals.",
                _ => "",
            }}</small>
            <button class="button" class:primary=!rebuild disabled=is_busy on:click=start>{if rebuild { "Rebuild" } else { "Apply" }}</button>
        </div>
    }
}
