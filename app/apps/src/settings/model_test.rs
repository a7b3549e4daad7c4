//! Testing a model, and what each step of the test found.

use choir_api::{ModelTest, ModelTestOutcome, ModelTestStep};
use choir_browser::api::Outcome;
use choir_browser::glue;
use choir_browser::tasks::{Tasks, effect};
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use crate::ui::{Alert, Icon, Prose};

#[derive(Clone, Copy)]
pub struct Testing {
    is_running: RwSignal<bool>,
    outcome: RwSignal<Option<Outcome<ModelTest>>>,
    tasks: Tasks,
}

impl Testing {
    pub fn new() -> Self {
        Self { is_running: RwSignal::new(false), outcome: RwSignal::new(None), tasks: Tasks::new() }
    }

    pub fn start(self, test: impl Future<Output = Outcome<ModelTest>> + 'static) {
        self.is_running.set(true);
        self.clear();
        self.tasks.spawn(async move {
            self.outcome.set(Some(test.await));
            self.is_running.set(false);
        });
    }

    pub fn clear(self) {
        self.outcome.set(None);
    }
}

#[component]
pub fn TestButton(testing: Testing) -> impl IntoView {
    let icon = move || {
        if testing.is_running.get() { icons::LuLoaderCircle } else { icons::LuFlaskConical }
    };
    view! {
        <button type="button" class="button" class:spinning=testing.is_running disabled=testing.is_running>
            {move || view! { <Icon icon=icon() /> }} "Test"
        </button>
    }
}

#[component]
pub fn TestReport(testing: Testing) -> impl IntoView {
    let element = NodeRef::<html::Div>::new();
    effect(move || {
        let element = element.get().filter(|_| testing.outcome.read().is_some())?;
        request_animation_frame(move || glue::reveal_element(&element));
        Some(())
    });
    let step = |ModelTestStep { name, outcome, detail }| {
        let (tone, icon, word) = match outcome {
            ModelTestOutcome::Passed => ("success", icons::LuCircleCheck, "Passed"),
            ModelTestOutcome::Warning => ("warning", icons::LuTriangleAlert, "Warning"),
            ModelTestOutcome::Failed => ("danger", icons::LuCircleX, "Failed"),
        };
        view! {
            <div class=format!("test-step {tone}")>
                <span role="img" aria-label=word><Icon icon /></span>
                <span class="described"><strong>{name}</strong> <small><Prose text=detail /></small></span>
            </div>
        }
    };
    let report = move |outcome: Outcome<ModelTest>| match outcome {
        Err(problem) => view! { <Alert problem=Some(problem) /> }.into_any(),
        Ok(ModelTest { works, steps }) => view! {
            <div class="test-steps">
                <h4>{if works { "It works" } else { "It does not work yet" }}</h4>
                {steps.into_iter().map(step).collect_view()}
            </div>
        }
        .into_any(),
    };
    view! { <div class="test-report" aria-live="polite" node_ref=element>{move || testing.outcome.get().map(report)}</div> }
}
