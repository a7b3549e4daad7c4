//! Shows an app's view in its window, once its code has been fetched.

use choir_browser::tasks::Tasks;
use choir_ui::{Empty, Loading};
use futures::future::LocalBoxFuture;
use icondata_lu as icons;
use leptos::prelude::*;

use super::{App, custom};
use crate::WindowHandle;

pub type View = fn(WindowHandle) -> AnyView;

/// The wasm entry point provides it as context. It gives `None` if the code cannot be fetched.
#[derive(Clone, Copy)]
pub struct ViewLoader(pub fn(&'static App) -> LocalBoxFuture<'static, Option<View>>);

#[component]
pub fn AppBody(app: &'static App, window: WindowHandle, loaded: Callback<()>) -> impl IntoView {
    if window.desktop.is_customised() && app.is_built_in_only {
        return view! {
            <Empty icon=icons::LuLifeBuoy title="This is in the built-in desktop" text="A customised desktop can reach only the workspaces that you grant it.">
                <a class="button" href=format!("{}/safe", window.desktop.origin.get_value()) target="_blank">"Open it in a tab"</a>
            </Empty>
        }
        .into_any();
    }
    custom::view(app, window).unwrap_or_else(|| {
        let ViewLoader(view_of) = expect_context();
        once_fetched(window, move || view_of(app), move |view| view(window), loaded)
    })
}

/// Shows the function that `fetch` gives, once it has fetched its code.
pub fn once_fetched<F: Copy + Send + Sync + 'static>(
    window: WindowHandle,
    fetch: impl Fn() -> LocalBoxFuture<'static, Option<F>> + Copy + Send + Sync + 'static,
    show: impl Fn(F) -> AnyView + Copy + Send + Sync + 'static,
    loaded: Callback<()>,
) -> AnyView {
    let (found, tasks) = (RwSignal::new(None::<Option<F>>), Tasks::new());
    let load = move || {
        tasks.spawn(async move {
            found.set(Some(fetch().await));
            loaded.run(());
        });
    };
    Effect::new(move || {
        if window.desktop.live.online.get() && found.get_untracked().flatten().is_none() {
            load();
        } else if found.get_untracked().is_none() {
            found.set(Some(None));
        }
    });
    let view = Memo::new_with_compare(
        move |_| found.get(),
        |old, new| {
            old.map(|old| old.map(|view| view.is_some()))
                != new.map(|new| new.map(|view| view.is_some()))
        },
    );
    let shown = move || {
        match view.get() {
        None => view! { <Loading /> }.into_any(),
        Some(Some(view)) => untrack(|| show(view)),
        Some(None) => view! {
            <Empty icon=icons::LuCloudOff title="This app could not be loaded" text="The Choir server cannot be reached.">
                <button class="button" on:click=move |_| load()>"Try again"</button>
            </Empty>
        }
        .into_any(),
    }
    };
    shown.into_any()
}
