//! Terminal. Its shells live in the sandbox, so they outlive this window's page.
//!
//! A tab is its number, a dot, and the id of its shell once it has one.

mod connection;
mod keys;
mod pane;

use std::collections::HashMap;

use choir_api::{ErrorCode, endpoints, plural};
use choir_browser::api;
use choir_browser::tasks::{Tasks, effect};
use choir_desktop::{Tab, TabSet, TabStrip, WindowHandle};
use choir_ui::For;
use leptos::prelude::*;

use crate::ui::Question;

#[derive(Clone, Copy)]
struct ShellTab {
    window: WindowHandle,
    number: u32,
}

fn number_of(tab: &str) -> u32 {
    tab.split('.').next().and_then(|number| number.parse().ok()).unwrap_or_default()
}

impl ShellTab {
    fn tab_in(self, tabs: &TabSet) -> String {
        tabs.all.iter().find(|tab| number_of(tab) == self.number).cloned().unwrap_or_default()
    }

    fn shell(self) -> Option<String> {
        self.tab_in(&untrack(|| self.window.tabs()))
            .split_once('.')
            .map(|(_, shell)| shell.to_owned())
            .filter(|shell| !shell.is_empty())
    }

    fn set_shell(self, shell: &str) {
        self.window.change_tabs(|tabs| {
            tabs.all
                .iter_mut()
                .filter(|tab| number_of(tab) == self.number)
                .for_each(|tab| *tab = format!("{}.{shell}", self.number))
        });
    }

    fn is_active(self) -> bool {
        self.window.tabs().current().is_some_and(|tab| number_of(tab) == self.number)
    }

    /// The last one takes its window with it.
    fn remove(self) {
        match untrack(|| self.window.tabs()).all.len() {
            1 => self.window.close(),
            _ => self.window.change_tabs(|tabs| tabs.close(&self.tab_in(tabs))),
        }
    }

    /// Of its shell, if that may still be running.
    fn ids(self) -> Option<(choir_api::WorkspaceId, String)> {
        let space = self.window.space;
        let is_there = self.window.subject.try_get_untracked().is_some();
        let shell = (is_there && !space.is_stopped.get_untracked()).then(|| self.shell())??;
        Some((space.id(), shell.to_string()))
    }
}

/// Asks first if that would end a program.
async fn end_shells(window: WindowHandle, shell_tabs: Vec<ShellTab>) -> bool {
    let mut programs = Vec::new();
    for (workspace, shell) in shell_tabs.iter().filter_map(|shell_tab| shell_tab.ids()) {
        let found = api::call(endpoints::terminal_programs(workspace, shell)).await;
        programs.extend(match found {
            Ok(page) => page.items,
            Err(problem) if problem.code == ErrorCode::NotFound => Vec::new(),
            Err(_) => vec!["Whatever runs there, which could not be checked".into()],
        });
    }
    if !programs.is_empty() {
        let title = format!("End {}?", plural(programs.len(), "running program"));
        let body = ViewFn::from(move || {
            view! { <p>"Closing the terminal ends:"</p> <code class="secret">{programs.join("\n")}</code> }
        });
        let question = Question { body, ..Question::danger(title, "", "End and close") };
        if window.desktop.dialogs.ask(question).await.is_none() {
            return false;
        }
    }
    for (workspace, shell) in shell_tabs.into_iter().filter_map(ShellTab::ids) {
        window.desktop.tasks.spawn(async move {
            drop(api::call(endpoints::close_terminal(workspace, shell)).await)
        });
    }
    true
}

fn add_tab(window: WindowHandle) {
    window.change_tabs(|tabs| {
        tabs.show(&format!("{}.", tabs.all.iter().map(|tab| number_of(tab)).max().unwrap_or(0) + 1))
    });
}

#[component]
pub fn TerminalApp(window: WindowHandle) -> impl IntoView {
    let numbers =
        Memo::new(move |_| window.tabs().all.iter().map(|tab| number_of(tab)).collect::<Vec<_>>());
    let (titles, tasks) = (RwSignal::new(HashMap::<u32, String>::new()), Tasks::new());
    effect(move || numbers.with_untracked(Vec::is_empty).then(|| add_tab(window)));
    window.before_close(move || {
        end_shells(
            window,
            numbers.get_untracked().into_iter().map(|number| ShellTab { window, number }).collect(),
        )
    });
    let tab = move |number: u32| {
        let shell_tab = ShellTab { window, number };
        let name = Signal::derive(move || {
            titles
                .with(|titles| titles.get(&number).cloned())
                .filter(|title| !title.is_empty())
                .unwrap_or(format!("Shell {number}"))
        });
        let close = Callback::new(move |()| {
            tasks.spawn(async move {
                if end_shells(window, vec![shell_tab]).await {
                    shell_tab.remove();
                }
            });
        });
        view! { <Tab name is_active=Signal::derive(move || shell_tab.is_active()) choose=Callback::new(move |()| window.change_tabs(|tabs| tabs.show(&shell_tab.tab_in(tabs)))) close /> }
    };
    view! {
        <TabStrip new_label="New tab" new=Callback::new(move |()| add_tab(window))>
            <For each=move || numbers.get() key=|number| *number children=tab />
        </TabStrip>
        <For each=move || numbers.get() key=|number| *number let:number>
            <pane::Pane shell_tab={ShellTab { window, number }} titles />
        </For>
    }
}
