//! Context menus.

use std::sync::Arc;

use choir_browser::glue;
use choir_browser::tasks::effect;
use leptos::ev::MouseEvent;
use leptos::html;
use leptos::prelude::*;

use super::Icon;

#[derive(Clone)]
pub struct MenuItem {
    label: String,
    icon: icondata_core::Icon,
    keys: &'static str,
    starts_group: bool,
    run: Arc<dyn Fn() + Send + Sync>,
}

impl MenuItem {
    pub fn new(
        label: impl Into<String>,
        icon: icondata_core::Icon,
        run: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self { label: label.into(), icon, keys: "", starts_group: false, run: Arc::new(run) }
    }

    /// With a line above it.
    pub fn apart(self) -> Self {
        Self { starts_group: true, ..self }
    }

    pub fn keys(self, keys: &'static str) -> Self {
        Self { keys, ..self }
    }
}

#[derive(Clone)]
struct Menu {
    at: (i32, i32),
    items: Vec<MenuItem>,
}

#[derive(Clone, Copy, Default)]
pub struct Menus(RwSignal<Option<Menu>>);

impl Menus {
    /// At the pointer, or beneath the element if a key asked for it.
    pub fn open(self, event: &MouseEvent, items: Vec<MenuItem>) {
        event.prevent_default();
        event.stop_propagation();
        let bounds = event_target::<web_sys::Element>(event).get_bounding_client_rect();
        let at = Some((event.client_x(), event.client_y())).filter(|at| *at != (0, 0));
        self.0.set(Some(Menu {
            at: at.unwrap_or((bounds.left() as i32, bounds.bottom() as i32)),
            items,
        }));
    }
}

#[component]
pub fn MenuHost(menus: Menus) -> impl IntoView {
    move || {
        let Menu { at: (x, y), items } = menus.0.get()?;
        let element = NodeRef::<html::Dialog>::new();
        effect(move || element.get().inspect(|element| glue::show_menu(element, x, y)));
        let close = move || {
            element.get_untracked().inspect(|element| element.close());
            menus.0.set(None);
        };
        let row = move |MenuItem { label, icon, keys, starts_group, run }| {
            let choose = move |_| {
                close();
                run();
            };
            view! {
                {starts_group.then(|| view! { <hr /> })}
                <button role="menuitem" on:click=choose><Icon icon /> <span>{label}</span> <small aria-hidden="true">{keys}</small></button>
            }
        };
        Some(view! {
            <dialog class="popover menu context" aria-label="Menu" node_ref=element on:cancel=move |_: leptos::ev::Event| close()
                on:pointerdown=move |event| if event.target() == event.current_target() { close() }
                on:contextmenu=|event| event.prevent_default()>
                <div role="menu">{items.into_iter().map(row).collect_view()}</div>
            </dialog>
        })
    }
}
