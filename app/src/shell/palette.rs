//! The command palette, which is also the window switcher.

use std::sync::Arc;
use std::time::Duration;

use choir_api::{Appearance, Hits, Run, Theme, endpoints};
use choir_browser::tasks::{Fetched, effect, sleep};
use choir_browser::{api, glue};
use choir_desktop::apps::{self, App, AppTile, opening};
use choir_desktop::shortcuts::{SHORTCUTS, is_shortcut};
use choir_desktop::{Desktop, PaletteMode, WorkspaceState};
use choir_ui::{Icon, Show};
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use super::launcher::launchable;
use super::window::title_of;

const EACH_KIND: usize = 8;
const TYPING_PAUSE: Duration = Duration::from_millis(80);

#[derive(Clone)]
struct Choice {
    /// An app's tile, or a plain icon.
    look: Result<&'static App, icondata_core::Icon>,
    name: String,
    hint: String,
    kind: &'static str,
    run: Arc<dyn Fn() + Send + Sync>,
}

impl Choice {
    fn new(
        kind: &'static str,
        look: Result<&'static App, icondata_core::Icon>,
        name: impl Into<String>,
        hint: impl Into<String>,
        run: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self { look, name: name.into(), hint: hint.into(), kind, run: Arc::new(run) }
    }
}

fn windows(space: WorkspaceState) -> Vec<Choice> {
    let all = space.layout.get().windows.into_iter().rev();
    let choice = |window: choir_desktop::layout::Window| {
        Some(Choice::new(
            "Window",
            Ok(apps::find(&window.app)?),
            title_of(&window),
            if window.minimised { "Minimised" } else { "" },
            move || space.raise(window.id),
        ))
    };
    all.filter_map(choice).collect()
}

fn actions(desktop: Desktop, space: WorkspaceState) -> Vec<Choice> {
    let action = |icon, name: &str, run: Box<dyn Fn() + Send + Sync>| {
        Choice::new("Action", Err(icon), name, "", run)
    };
    let theme = |theme| {
        Box::new(move || {
            desktop.set_appearance(Appearance { theme, ..desktop.appearance.get_untracked() })
        })
    };
    let mut all = vec![action(
        icons::LuFilePlus,
        "New file",
        Box::new(move || choir_desktop::Actions::new(desktop, space).new_file(Default::default())),
    )];
    let trusted = [
        action(icons::LuPaintbrush, "Customise desktop", Box::new(move || desktop.customise())),
        action(icons::LuPlus, "New workspace", Box::new(move || desktop.ask_for_workspace(None))),
        action(icons::LuSun, "Use the light theme", theme(Theme::Light)),
        action(icons::LuMoon, "Use the dark theme", theme(Theme::Dark)),
        action(icons::LuSunMoon, "Follow the system’s theme", theme(Theme::System)),
        action(icons::LuLogOut, "Sign out", Box::new(move || desktop.sign_out())),
    ];
    all.extend(trusted.into_iter().filter(|_| !desktop.is_customised()));
    all.extend(SHORTCUTS[1..].iter().map(|one| {
        Choice::new(
            "Action",
            Err(icons::LuCommand),
            one.name,
            format!("Alt+Shift+{}", one.key),
            move || (one.run)(space),
        )
    }));
    let others = desktop
        .workspaces
        .get()
        .into_iter()
        .filter(|workspace| workspace.id != space.id.get_value());
    all.extend(others.map(|workspace| {
        Choice::new("Workspace", Err(icons::LuBox), workspace.name, "", move || {
            desktop.choose(workspace.id.clone())
        })
    }));
    all
}

#[component]
pub fn Palette(mode: PaletteMode) -> impl IntoView {
    let (desktop, space) = (expect_context::<Desktop>(), expect_context::<WorkspaceState>());
    let is_switcher = mode == PaletteMode::Windows;
    let (query, place, element) = (
        RwSignal::new(String::new()),
        RwSignal::new(usize::from(is_switcher)),
        NodeRef::<html::Dialog>::new(),
    );
    let recent =
        Fetched::new(move || async move { api::call(endpoints::list_runs(space.id())).await });
    let found = Fetched::new(move || {
        let text = query.get().trim().to_owned();
        async move {
            sleep(TYPING_PAUSE).await;
            match is_switcher || text.is_empty() || query.get_untracked().trim() != text {
                true => Ok((text, Hits::default())),
                false => api::call(
                    endpoints::search(space.id()).query(format!("q={}", api::encoded(&text))),
                )
                .await
                .map(|hits| (text, hits)),
            }
        }
    });
    let choices = Memo::new_with_compare(
        move |_| {
            let wanted = query.get().trim().to_lowercase();
            let matching = |mut all: Vec<Choice>, most: usize| {
                all.retain(|one| {
                    wanted.split(' ').all(|word| {
                        format!("{} {}", one.name, one.hint).to_lowercase().contains(word)
                    })
                });
                all.sort_by_key(|one| !one.name.to_lowercase().starts_with(&wanted));
                all.into_iter().take(most)
            };
            if is_switcher {
                return matching(windows(space), usize::MAX).collect();
            }
            let apps: Vec<_> = launchable(desktop)
                .into_iter()
                .map(|one| {
                    Choice::new(
                        "App",
                        Ok(one.app),
                        one.name.clone(),
                        one.purpose.clone(),
                        move || one.open(space),
                    )
                })
                .collect();
            let run = |Run { id, status, .. }: Run, title| {
                Choice::new("Run", Ok(&apps::RUNS), title, status.name(), move || {
                    space.open(&apps::RUNS, Some(id.0.clone()))
                })
            };
            let runs = recent
                .read(|page| page.items.iter().map(|one| run(one.clone(), one.title())).collect())
                .unwrap_or_default();
            let hits =
                found
                    .read(|(text, hits)| {
                        if text.to_lowercase() == wanted { hits.items.clone() } else { Vec::new() }
                    })
                    .unwrap_or_default();
            let files = hits.into_iter().take(EACH_KIND).map(|hit| {
                let (icon, folder) = (
                    opening::icon_of(&hit.encoded_path, hit.is_folder),
                    hit.encoded_path.parent().filter(|folder| !folder.is_root()),
                );
                Choice::new(
                    "File",
                    Err(icon),
                    hit.encoded_path.display_name(),
                    folder.map(|folder| folder.to_string()).unwrap_or_default(),
                    move || opening::open(space, &hit.encoded_path, hit.is_folder),
                )
            });
            // Files come last, because they arrive late and must not move what is under the cursor.
            let mut all: Vec<Choice> = matching(apps, EACH_KIND)
                .chain(matching(actions(desktop, space), EACH_KIND))
                .chain(matching(runs, EACH_KIND))
                .collect();
            all.sort_by_key(|one| !one.name.to_lowercase().starts_with(&wanted));
            all.into_iter().chain(files).collect::<Vec<_>>()
        },
        |_, _| true,
    );
    let active = Memo::new(move |_| place.get().min(choices.with(Vec::len).saturating_sub(1)));
    effect(move || element.get().map(|element| element.show_modal()));
    Effect::new(move || glue::reveal(&format!("choice-{}", active.get())));

    let close = move |chosen: Option<usize>| {
        let run = chosen.and_then(|place| {
            choices.with_untracked(|all| all.get(place).map(|one| one.run.clone()))
        });
        element.get_untracked().inspect(|element| element.close());
        space.palette.set(None);
        run.inspect(|run| run());
    };
    let step = move |by: isize| {
        place.set(
            (active.get_untracked() as isize + by)
                .rem_euclid(choices.with_untracked(Vec::len).max(1) as isize) as usize,
        )
    };
    let on_key = move |event: KeyboardEvent| {
        match event.key().as_str() {
            "ArrowDown" => step(1),
            "ArrowUp" => step(-1),
            "Enter" if !event.is_composing() && choices.with_untracked(|all| !all.is_empty()) => {
                close(Some(active.get_untracked()))
            }
            _ if is_shortcut(&event) && event.code() == "KeyS" => step(1),
            _ => return,
        }
        event.prevent_default();
    };
    let row = move |(number, choice): (usize, Choice)| {
        let look = match choice.look {
            Ok(app) => view! { <AppTile app /> }.into_any(),
            Err(icon) => view! { <span class="plain"><Icon icon /></span> }.into_any(),
        };
        view! {
            <li role="option" id=format!("choice-{number}") aria-selected=move || (active.get() == number).to_string() on:click=move |_| close(Some(number))>
                {look} <strong>{choice.name}</strong> <small class="hint">{choice.hint}</small> <small>{choice.kind}</small>
            </li>
        }
    };
    let (title, placeholder) = if is_switcher {
        ("Windows", "Switch to a window")
    } else {
        ("Command palette", "Find apps, files, runs and actions")
    };
    view! {
        <dialog class="dialog palette" node_ref=element aria-label=title on:cancel=move |_: leptos::ev::Event| close(None)
            on:click=move |event| if event.target() == event.current_target() { close(None) }>
            <label>
                <Icon icon=icons::LuSearch />
                <input role="combobox" aria-label=placeholder aria-expanded="true" aria-controls="choices" aria-activedescendant=move || format!("choice-{}", active.get())
                    placeholder=placeholder spellcheck="false" autocapitalize="off" bind:value=query on:input=move |_| place.set(0) on:keydown=on_key
                    on:keyup=move |event| if is_switcher && event.key() == "Alt" { close(Some(active.get_untracked())) } />
            </label>
            <ul id="choices" role="listbox" aria-label="Results">{move || choices.get().into_iter().enumerate().map(row).collect_view()}</ul>
            <Show when=move || choices.with(Vec::is_empty)><p class="muted">"Nothing matches."</p></Show>
        </dialog>
    }
}
