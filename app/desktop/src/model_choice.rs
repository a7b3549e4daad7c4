//! The model and the effort that a thread's next run gets.

use choir_api::{Effort, ModelId, ModelInfo, NewRun};
use leptos::prelude::*;

use super::Desktop;

#[derive(Clone, Copy)]
pub struct ModelChoice {
    desktop: Desktop,
    /// What the run that is followed had.
    inherited: Signal<(Option<ModelId>, Option<Effort>)>,
    model: RwSignal<Option<ModelId>>,
    effort: RwSignal<Option<Effort>>,
}

impl ModelChoice {
    pub fn new(desktop: Desktop, inherited: Signal<(Option<ModelId>, Option<Effort>)>) -> Self {
        Self { desktop, inherited, model: RwSignal::new(None), effort: RwSignal::new(None) }
    }

    /// One that has been removed gives way to the default.
    pub fn model(self) -> Option<ModelInfo> {
        let (id, settings) =
            (self.model.get().or(self.inherited.get().0), self.desktop.model.read());
        let chosen = settings.models.iter().find(|model| Some(&model.id) == id.as_ref());
        chosen.or(settings.current.as_ref()).cloned()
    }

    fn effort(self) -> Option<Effort> {
        self.effort.get().or(self.inherited.get().1)
    }

    /// Asks for what the person sees chosen.
    pub fn applied_to(self, request: NewRun) -> NewRun {
        untrack(|| {
            let is_chosen = self.model.get().or(self.inherited.get().0).is_some();
            let model_id = self.model().filter(|_| is_chosen).map(|model| model.id);
            NewRun { model_id, effort: self.effort(), ..request }
        })
    }
}

#[component]
pub fn ModelSelect(choice: ModelChoice) -> impl IntoView {
    let model = Memo::new(move |_| choice.model());
    let models = move || {
        let all = choice.desktop.model.get().models;
        let option = |one: &ModelInfo| {
            let (id, host) = (one.id.clone(), one.url.split('/').nth(2).unwrap_or_default());
            let name = match all.iter().any(|other| other.model == one.model && other.id != id) {
                true => format!("{} ({host})", one.model),
                false => one.model.clone(),
            };
            view! { <option value=id.0.clone() prop:selected=move || model.get().is_some_and(|model| model.id == id)>{name}</option> }
        };
        all.iter().map(option).collect_view()
    };
    let levels = move || model.get().map(|model| model.efforts).unwrap_or_default();
    let efforts = move || {
        // A follow-up inherits a level, so there is no way back to none.
        let unset = choice.inherited.get().1.is_none().then_some(None);
        let offered = |one: &Effort| levels().contains(one) || choice.effort() == Some(*one);
        let option = |effort: Option<Effort>| {
            let name = effort.map_or("Default", Effort::name);
            view! { <option value=name prop:selected=move || choice.effort() == effort>{name} " effort"</option> }
        };
        let all = unset.into_iter().chain(Effort::ALL.into_iter().filter(offered).map(Some));
        all.map(option).collect_view()
    };
    let choose_effort = move |event| {
        let name = event_target_value(&event);
        choice.effort.set(Effort::ALL.into_iter().find(|effort| effort.name() == name));
    };
    view! {
        <span class="model-choice">
            <select aria-label="Model" hidden=move || model.read().is_none() on:change=move |event| choice.model.set(Some(ModelId(event_target_value(&event))))>{models}</select>
            <select aria-label="Effort" hidden=move || levels().is_empty() on:change=choose_effort>{efforts}</select>
        </span>
    }
}
