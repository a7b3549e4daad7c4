//! Questions and passing messages, in place of the browser's own.

use std::time::Duration;

use choir_browser::api::Outcome;
use futures::channel::oneshot;
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::{Icon, IconButton, Prose};

const TOAST_FOR: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Question {
    pub title: String,
    pub body: ViewFn,
    /// The label and first value of a text field.
    pub field: Option<(&'static str, String)>,
    /// The button that says yes. With none, the dialog only informs.
    pub action: Option<&'static str>,
    pub danger: bool,
    /// Whether the deed is already done, so that there is nothing to cancel.
    pub is_done: bool,
    pub is_wide: bool,
    /// While this is true, the button that says yes is disabled.
    pub is_blocked: ArcSignal<bool>,
}

impl Question {
    pub fn name(title: &str, first: &str, action: &'static str) -> Self {
        Self {
            title: title.into(),
            field: Some(("Name", first.into())),
            action: Some(action),
            ..Self::default()
        }
    }

    pub fn danger(title: String, text: &'static str, action: &'static str) -> Self {
        let body = ViewFn::from(move || view! { <p>{text}</p> });
        Self { title, body, action: Some(action), danger: true, ..Self::default() }
    }
}

#[derive(Clone)]
struct Toast {
    text: String,
    mood: Mood,
    undo: Option<Undo>,
}

type Undo = std::sync::Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
enum Mood {
    Done,
    Busy,
    Failed,
}

#[derive(Clone, Copy)]
pub struct Dialogs {
    question: RwSignal<Option<Question>>,
    answer: StoredValue<Option<oneshot::Sender<String>>>,
    toast: RwSignal<Option<Toast>>,
}

impl Default for Dialogs {
    fn default() -> Self {
        Self {
            question: RwSignal::new(None),
            answer: StoredValue::new(None),
            toast: RwSignal::new(None),
        }
    }
}

impl Dialogs {
    /// The field's text, or `None` if the person backs out.
    pub async fn ask(self, question: Question) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        self.answer.set_value(Some(answer));
        self.question.set(Some(question));
        answered.await.ok()
    }

    pub fn is_asking(self) -> bool {
        self.question.with(Option::is_some)
    }

    pub fn tell(self, text: impl Into<String>) {
        self.show_briefly(text.into(), None);
    }

    pub fn offer_undo(self, text: String, undo: impl Fn() + Send + Sync + 'static) {
        self.show_briefly(text, Some(std::sync::Arc::new(undo)));
    }

    fn show_briefly(self, text: String, undo: Option<Undo>) {
        let lasts = if undo.is_some() { 2 * TOAST_FOR } else { TOAST_FOR };
        self.toast.set(Some(Toast { text: text.clone(), mood: Mood::Done, undo }));
        set_timeout(
            move || {
                self.toast.maybe_update(|toast| toast.take_if(|toast| toast.text == text).is_some())
            },
            lasts,
        );
    }

    pub async fn while_busy<T>(self, text: &str, work: impl Future<Output = T>) -> T {
        self.toast.set(Some(Toast { text: text.into(), mood: Mood::Busy, undo: None }));
        let outcome = work.await;
        self.toast.update(|toast| drop(toast.take_if(|toast| toast.mood == Mood::Busy)));
        outcome
    }

    pub fn warn(self, text: String) {
        self.toast.set(Some(Toast { text, mood: Mood::Failed, undo: None }));
    }

    /// A failure stays on screen until it is dismissed or the next action succeeds.
    pub fn report<T>(self, outcome: Outcome<T>) -> Option<T> {
        match &outcome {
            Ok(_) => {
                self.toast.update(|toast| drop(toast.take_if(|toast| toast.mood == Mood::Failed)))
            }
            Err(problem) => self.warn(problem.message.clone()),
        }
        outcome.ok()
    }
}

#[component]
pub fn DialogHost(dialogs: Dialogs) -> impl IntoView {
    let toast = move |toast: Toast| {
        let icon = match toast.mood {
            Mood::Done => icons::LuCircleCheck,
            Mood::Busy => icons::LuLoaderCircle,
            Mood::Failed => icons::LuCircleAlert,
        };
        view! {
            <div class="toast" class:failed=toast.mood == Mood::Failed class:spinning=toast.mood == Mood::Busy>
                <Icon icon />
                <p><Prose text=toast.text /></p>
                {toast.undo.map(|undo| view! { <button class="button" on:click=move |_| { dialogs.toast.set(None); undo() }>"Undo"</button> })}
                <IconButton icon=icons::LuX label="Dismiss" on:click=move |_| dialogs.toast.set(None) />
            </div>
        }
    };
    view! {
        {move || dialogs.question.get().map(|question| view! { <Dialog dialogs question /> })}
        <div class="toasts" role="status">{move || dialogs.toast.get().map(toast)}</div>
    }
}

#[component]
fn Dialog(dialogs: Dialogs, question: Question) -> impl IntoView {
    let Question { title, body, field, action, danger, is_done, is_wide, is_blocked } = question;
    let (element, input) = (NodeRef::<html::Dialog>::new(), NodeRef::<html::Input>::new());
    Effect::new(move || {
        element.get().map(|element| element.show_modal());
        input.get().inspect(|input| input.select());
    });
    let close = move |accepted: bool| {
        // Closing it properly gives the focus back to where it was.
        element.get_untracked().inspect(|element| element.close());
        if let Some(answer) = dialogs.answer.write_value().take().filter(|_| accepted) {
            let _ =
                answer.send(input.get_untracked().map(|input| input.value()).unwrap_or_default());
        }
        dialogs.question.set(None);
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        close(true);
    };
    view! {
        <dialog class="dialog" class:wide=is_wide node_ref=element aria-label=title.clone() on:cancel=move |_: leptos::ev::Event| close(false)>
            <form on:submit=submit>
                <h2>{title.clone()}</h2>
                <div class="dialog-body">

                    {field.map(|(label, first)| view! {
                        <label class="field">{label} <input required spellcheck="false" node_ref=input prop:value=first /></label>
                    })}
                    {body.run()}
                </div>
                <footer>
                    <button type="button" class="button" on:click=move |_| close(false)>
                        {if action.is_some() && !is_done { "Cancel" } else { "Close" }}
                    </button>
                    {action.map(|action| view! { <button class="button primary" class:danger=danger disabled=move || is_blocked.get()>{action}</button> })}
                </footer>
            </form>
        </dialog>
    }
}
