//! What follows the person into every workspace.

use choir_api::{Dotfile, PersonalSetup, endpoints};
use choir_browser::tasks::{Fetched, Tasks};
use choir_browser::{api, glue};
use choir_desktop::Desktop;
use choir_ui::For;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::ui::{Alert, Icon, IconButton, Loaded};

const SKILL_PATH: &str = "~/.agents/skills/NAME/SKILL.md";
const SKILL: &str = "---\ndescription: When to use it\n---\n\nWhat to do.\n";

#[derive(Clone)]
struct Draft {
    key: usize,
    path: ArcRwSignal<String>,
    content: ArcRwSignal<String>,
    is_new: bool,
}

#[component]
pub fn Personal(desktop: Desktop) -> impl IntoView {
    let stored = Fetched::new(|| api::call(endpoints::get_personal_setup()));
    view! { <Loaded from=stored>{untrack(|| stored.read(Clone::clone)).map(|setup| view! { <Form desktop setup /> })}</Loaded> }
}

#[component]
fn Form(desktop: Desktop, setup: PersonalSetup) -> impl IntoView {
    let [name, email, zone, instructions] =
        [setup.git_name, setup.git_email, setup.time_zone, setup.instructions].map(RwSignal::new);
    let (drafts, made) = (RwSignal::new(Vec::<Draft>::new()), StoredValue::new(0));
    let (failure, tasks) = (RwSignal::new(None), Tasks::new());
    let add = move |path: String, content: String, is_new| {
        *made.write_value() += 1;
        drafts.write().push(Draft {
            key: made.get_value(),
            path: ArcRwSignal::new(path),
            content: ArcRwSignal::new(content),
            is_new,
        });
    };
    setup.dotfiles.into_iter().for_each(|one| add(format!("~/{}", one.path), one.content, false));
    let save = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let dotfile = |one: &Draft| Dotfile {
            path: one.path.get_untracked(),
            content: one.content.get_untracked(),
        };
        let [git_name, git_email, time_zone, instructions] =
            [name, email, zone, instructions].map(|field| field.get_untracked());
        let setup = PersonalSetup {
            git_name,
            git_email,
            time_zone,
            instructions,
            dotfiles: drafts.read_untracked().iter().map(dotfile).collect(),
        };
        tasks.spawn(async move {
            let saved = api::submit(endpoints::set_personal_setup(), &setup).await;
            saved.is_ok().then(|| desktop.dialogs.tell("Saved. New terminals and runs get it."));
            failure.set(saved.err());
        });
    };
    let row = move |Draft { key, path, content, is_new }| {
        let (path, content) = (RwSignal::from(path), RwSignal::from(content));
        view! {
            <details class="fold dotfile" open=is_new>
                <summary><Icon icon=icons::LuFileText /> <span class="path">{path}</span></summary>
                <div class="form padded">
                    <div class="field-row">
                        <label class="field">"Path" <input spellcheck="false" autocapitalize="off" bind:value=path /></label>
                        <IconButton icon=icons::LuTrash2 label="Remove this file" on:click=move |_| drafts.write().retain(|one| one.key != key) />
                    </div>
                    <label class="field">"Content" <textarea class="path" rows="8" spellcheck="false" autocapitalize="off" bind:value=content></textarea></label>
                </div>
            </details>
        }
    };
    view! {
        <form class="scroll padded form personal" aria-label="Personal set-up" on:submit=save>
            <p class="muted">"These follow you into every workspace."</p>
            <div class="row">
                <label class="field">"Name, for git" <input autocomplete="name" bind:value=name /></label>
                <label class="field">"Email, for git" <input autocomplete="email" spellcheck="false" autocapitalize="off" bind:value=email /></label>
            </div>
            <div class="field-row">
                <label class="field">"Time zone" <input spellcheck="false" placeholder="Europe/Paris" bind:value=zone /></label>
                <button type="button" class="button" on:click=move |_| zone.set(glue::time_zone())>"Use this device’s"</button>
            </div>
            <label class="field">"Instructions for every agent" <textarea rows="4" bind:value=instructions></textarea></label>
            <div class="field" role="group" aria-label="Dotfiles and skills">
                "Dotfiles and skills" <small>"Programs and the agent can read them. For a token, name a secret, as in ${NPM_TOKEN}."</small>
                <For each=move || drafts.get() key=|one| one.key children=row />
                <div class="chips">
                    <button type="button" class="button" on:click=move |_| add("~/.bashrc".into(), String::new(), true)><Icon icon=icons::LuPlus /> "Add a dotfile"</button>
                    <button type="button" class="button" on:click=move |_| add(SKILL_PATH.into(), SKILL.into(), true)><Icon icon=icons::LuPlus /> "Add a skill"</button>
                </div>
            </div>
            <Alert problem=failure />
            <footer><button class="button primary">"Save"</button></footer>
        </form>
    }
}
