//! Icons, small buttons and inline text.

use leptos::prelude::*;

#[component]
pub fn Icon(icon: icondata_core::Icon) -> impl IntoView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true" inner_html=icon.data></svg> }
}

#[component]
pub fn IconButton(icon: icondata_core::Icon, #[prop(into)] label: String) -> impl IntoView {
    view! {
        <button type="button" class="icon-button" aria-label=label.clone() title=label>
            <Icon icon />
        </button>
    }
}

#[component]
pub fn Logo() -> impl IntoView {
    view! { <span class="logo" aria-hidden="true"></span> }
}

/// A message in which `backticks` mark code.
#[component]
pub fn Prose(#[prop(into)] text: String) -> impl IntoView {
    let part = |(number, part): (usize, &str)| match number % 2 {
        0 => part.to_owned().into_any(),
        _ => view! { <code>{part.to_owned()}</code> }.into_any(),
    };
    text.split('`').enumerate().map(part).collect_view()
}

#[component]
pub fn Log(text: String) -> impl IntoView {
    (!text.is_empty()).then(
        || view! { <div class="output console from-end" tabindex="0"><pre>{text}</pre></div> },
    )
}

/// One choice out of a few.
#[component]
pub fn Segments<T: Copy + PartialEq + Send + Sync + 'static>(
    label: &'static str,
    #[prop(into)] choices: Vec<(T, &'static str)>,
    #[prop(into)] chosen: Signal<T>,
    on_choose: impl Fn(T) + Copy + 'static,
) -> impl IntoView {
    let choice = move |(which, name): (T, &'static str)| {
        view! { <label><input type="radio" name=label prop:checked=move || chosen.get() == which on:change=move |_| on_choose(which) /> {name}</label> }
    };
    view! { <fieldset class="segments" aria-label=label>{choices.into_iter().map(choice).collect_view()}</fieldset> }
}

#[component]
pub fn Tabs<T: Copy + PartialEq + Send + Sync + 'static>(
    #[prop(into)] tabs: Vec<(T, &'static str)>,
    chosen: RwSignal<T>,
) -> impl IntoView {
    let tab = move |(which, name): (T, &'static str)| {
        view! { <button role="tab" aria-selected=move || (chosen.get() == which).to_string() on:click=move |_| chosen.set(which)>{name}</button> }
    };
    view! { <div class="tabs" role="tablist">{tabs.into_iter().map(tab).collect_view()}</div> }
}
