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
