//! The empty, loading and error states that every app shares.

use choir_api::Page;
use choir_browser::api::Problem;
use choir_browser::tasks::Fetched;
use icondata_lu as icons;
use leptos::prelude::*;

use crate::Show;

use super::{Icon, IconButton, Prose};

#[component]
pub fn Empty(
    icon: icondata_core::Icon,
    title: &'static str,
    #[prop(into)] text: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="empty">
            <Icon icon />
            <h3>{title}</h3>
            <p><Prose text /></p>
            {children.map(|children| view! { <div class="row">{children()}</div> })}
        </div>
    }
}

#[component]
pub fn Loading() -> impl IntoView {
    view! { <div class="empty loading" role="progressbar" aria-label="Loading"><span class="spinner"></span></div> }
}

#[component]
pub fn Alert(
    #[prop(into)] problem: Signal<Option<Problem>>,
    #[prop(optional)] dismiss: Option<Callback<()>>,
) -> impl IntoView {
    let alert = move |problem: Problem| {
        view! {
            <div class="notice danger" role="alert">
                <Icon icon=icons::LuCircleAlert />
                <p><Prose text=problem.message /></p>
                {dismiss.map(|dismiss| view! { <IconButton icon=icons::LuX label="Dismiss" on:click=move |_| dismiss.run(()) /> })}
            </div>
        }
    };
    move || problem.get().map(alert)
}

/// Shows its children once the data is there, and keeps them while it changes.
#[component]
pub fn Loaded<T: PartialEq + Send + Sync + 'static>(
    from: Fetched<T>,
    children: ChildrenFn,
) -> impl IntoView {
    let state = Memo::new(move |_| {
        from.value.with(|value| {
            value
                .as_ref()
                .map(|outcome| outcome.as_ref().err().map(|problem| problem.message.clone()))
        })
    });
    by_state(state, Callback::new(move |()| from.refresh()), children)
}

fn by_state(
    state: Memo<Option<Option<String>>>,
    retry: Callback<()>,
    children: ChildrenFn,
) -> impl IntoView {
    move || match state.get() {
        None => view! { <Loading /> }.into_any(),
        Some(None) => children(),
        Some(Some(text)) => view! {
            <Empty icon=icons::LuCircleAlert title="This could not be loaded" text>
                <button class="button" on:click=move |_| retry.run(())>"Try again"</button>
            </Empty>
        }
        .into_any(),
    }
}

#[component]
pub fn ShowMore<T: PartialEq + Send + Sync + 'static>(
    of: Fetched<Page<T>>,
    pages: RwSignal<usize>,
) -> impl IntoView {
    view! {
        <Show when=move || of.read(|page| page.next.is_some()) == Some(true)>
            <button class="button show-more" on:click=move |_| *pages.write() += 1>"Show more"</button>
        </Show>
    }
}
