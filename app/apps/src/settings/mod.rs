//! Settings. The subject is the page.

mod appearance;
mod github;
mod model_draft;
mod model_figures;
mod model_form;
mod model_test;
mod models;
mod personal;

use choir_desktop::WindowHandle;
use choir_desktop::apps::settings_page::{APPEARANCE, GITHUB, MODEL, PERSONAL, SHORTCUTS};
use leptos::prelude::*;

use crate::ui::Tabs;

const IN_APPS: [(&str, &str); 13] = [
    ("Prompt: an earlier one", "Up"),
    ("Prompt: a file, or a command", "@, /"),
    ("Prompt: a new line", "Shift+Enter"),
    ("Terminal: copy the selection", "Ctrl+C"),
    ("Terminal: paste", "Ctrl+Shift+V"),
    ("Terminal: find", "Ctrl+Shift+F"),
    ("Terminal: send Ctrl+W, T or N", "Ctrl+Alt+W"),
    ("Writer: save", "Ctrl+S"),
    ("Writer: find and replace", "Ctrl+F"),
    ("Writer: ask the agent", "Ctrl+Enter"),
    ("Writer: move the focus on", "Esc, Tab"),
    ("Files: go up a folder", "Backspace"),
    ("Files: the selection’s menu", "Shift+F10"),
];

#[component]
pub fn Settings(window: WindowHandle) -> impl IntoView {
    let page = RwSignal::new(MODEL);
    Effect::new(move || {
        page.set(
            [APPEARANCE, GITHUB, PERSONAL, SHORTCUTS]
                .into_iter()
                .find(|page| window.subject.get().as_deref() == Some(page))
                .unwrap_or(MODEL),
        )
    });
    Effect::watch(
        move || page.get(),
        move |page, _, _| window.set_subject(Some((*page).into())),
        false,
    );
    let shown = Memo::new(move |_| page.get());
    view! {
        <Tabs tabs=[(MODEL, "Models"), (PERSONAL, "Personal"), (GITHUB, "GitHub"), (APPEARANCE, "Desktop"), (SHORTCUTS, "Shortcuts")] chosen=page />
        {move || match shown.get() {
            APPEARANCE => view! { <appearance::AppearanceView desktop=window.desktop /> }.into_any(),
            PERSONAL => view! { <personal::Personal desktop=window.desktop /> }.into_any(),
            GITHUB => view! { <github::GitHub /> }.into_any(),
            SHORTCUTS => shortcuts().into_any(),
            _ => view! { <models::Models desktop=window.desktop /> }.into_any(),
        }}
    }
}

fn shortcuts() -> impl IntoView {
    let row = |name: &'static str, keys: String| view! { <div><dt>{name}</dt> <dd><kbd>{keys}</kbd></dd></div> };
    view! {
        <div class="scroll padded sections" tabindex="0">
            <section><h4>"Everywhere"</h4> <dl class="facts">{choir_desktop::SHORTCUTS.iter().map(|one| row(one.name, format!("Alt+Shift+{}", one.key))).collect_view()}</dl></section>
            <section><h4>"In apps"</h4> <dl class="facts">{IN_APPS.map(|(name, keys)| row(name, keys.into()))}</dl></section>
        </div>
    }
}
