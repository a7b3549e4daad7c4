//! A window's tabs. They are kept in its subject, with spaces between and a star on the active one.

use choir_browser::glue;
use choir_browser::tasks::effect;
use choir_ui::{Icon, IconButton};
use icondata_lu as icons;
use leptos::prelude::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TabSet {
    pub all: Vec<String>,
    pub active: usize,
}

impl TabSet {
    pub fn of(subject: Option<&str>) -> Self {
        let words = || subject.unwrap_or_default().split_whitespace();
        Self {
            all: words().map(|word| word.trim_start_matches('*').into()).collect(),
            active: words().position(|word| word.starts_with('*')).unwrap_or(0),
        }
    }

    pub fn subject(&self) -> Option<String> {
        let marked =
            self.all.iter().enumerate().map(|(place, tab)| {
                if place == self.active { format!("*{tab}") } else { tab.clone() }
            });
        (!self.all.is_empty()).then(|| marked.collect::<Vec<_>>().join(" "))
    }

    pub fn current(&self) -> Option<&String> {
        self.all.get(self.active)
    }

    pub fn show(&mut self, tab: &str) {
        self.active = self.all.iter().position(|other| other == tab).unwrap_or(self.all.len());
        self.all.extend((self.active == self.all.len()).then(|| tab.into()));
    }

    pub fn close(&mut self, tab: &str) {
        if let Some(place) = self.all.iter().position(|other| other == tab) {
            self.all.remove(place);
            self.active = (self.active - usize::from(place < self.active))
                .min(self.all.len().saturating_sub(1));
        }
    }

    pub fn step(&mut self, by: isize) {
        self.active =
            (self.active as isize + by).rem_euclid(self.all.len().max(1) as isize) as usize;
    }
}

#[component]
pub fn Tab(
    name: Signal<String>,
    is_active: Signal<bool>,
    #[prop(optional)] is_edited: Signal<bool>,
    choose: Callback<()>,
    close: Callback<()>,
) -> impl IntoView {
    let element = NodeRef::<leptos::html::Div>::new();
    effect(move || {
        element.get().filter(|_| is_active.get()).inspect(|element| glue::reveal_element(element))
    });
    view! {
        <div class="file-tab" node_ref=element class:active=is_active class:edited=is_edited on:auxclick=move |event| if event.button() == 1 { close.run(()) }>
            <button aria-current=move || is_active.get().to_string() title=name on:click=move |_| choose.run(())>{name}</button>
            <button class="icon-button" aria-label=move || format!("Close {}", name.get()) on:click=move |_| close.run(())><Icon icon=icons::LuX /></button>
        </div>
    }
}

#[component]
pub fn TabStrip(new_label: &'static str, new: Callback<()>, children: Children) -> impl IntoView {
    view! { <div class="file-tabs" role="group" aria-label="Tabs">{children()} <IconButton icon=icons::LuPlus label=new_label on:click=move |_| new.run(()) /></div> }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_a_tab_keeps_the_active_one_or_its_neighbour() {
        let after = |subject, closed| {
            let mut tabs = TabSet::of(Some(subject));
            tabs.close(closed);
            tabs.subject().unwrap_or_default()
        };
        assert_eq!(
            [after("a *b c", "a"), after("a *b c", "b"), after("a *b", "b"), after("*a", "a")],
            ["*b c", "a *c", "*a", ""]
        );
    }
}
