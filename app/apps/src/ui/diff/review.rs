//! A review under way: comments that are not sent yet, and the files that were seen. This browser keeps them.

use choir_api::{DiffLine, LineComment, WsPath, plural};
use choir_browser::storage;
use choir_browser::tasks::{Tasks, effect};
use choir_desktop::apps::opening;
use choir_desktop::{Desktop, WorkspaceState};
use icondata_lu as icons;
use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;

use crate::ui::{Icon, IconButton, Question};

const SEEN_FILES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Review {
    comments: RwSignal<Vec<LineComment>>,
    /// The same without their text, so that typing wakes no other line.
    places: Memo<Vec<LineComment>>,
    seen: RwSignal<Vec<u64>>,
    /// The comment whose field is to get the keyboard.
    wanted: RwSignal<Option<LineComment>>,
}

fn place_of(path: &WsPath, line: &DiffLine) -> LineComment {
    LineComment {
        path: path.to_string(),
        line: line.new.or(line.old).unwrap_or(0),
        text: String::new(),
        quote: Some(line.text.clone()),
        is_removed: line.new.is_none(),
    }
}

fn without_text(comment: &LineComment) -> LineComment {
    LineComment { text: String::new(), ..comment.clone() }
}

impl Review {
    pub fn new(space: WorkspaceState, subject: &str) -> Self {
        let key = format!("choir.review.{}.{subject}", space.id());
        let (comments, seen): (Vec<LineComment>, Vec<u64>) =
            storage::recall(&key).unwrap_or_default();
        let (comments, seen) = (RwSignal::new(comments), RwSignal::new(seen));
        effect(move || match (&*comments.read(), &*seen.read()) {
            (comments, seen) if comments.is_empty() && seen.is_empty() => storage::forget(&key),
            both => _ = storage::remember(&key, &both),
        });
        let places = Memo::new(move |_| comments.read().iter().map(without_text).collect());
        Self { comments, places, seen, wanted: RwSignal::new(None) }
    }

    pub(super) fn has_seen(self, print: u64) -> bool {
        self.seen.read().contains(&print)
    }

    pub(super) fn set_seen(self, print: u64, is_seen: bool) {
        let mut all = self.seen.write();
        all.retain(|other| *other != print);
        all.splice(..0, is_seen.then_some(print));
        all.truncate(SEEN_FILES);
    }

    pub(super) fn begin(self, path: &WsPath, line: &DiffLine) {
        let place = place_of(path, line);
        if !self.places.read_untracked().contains(&place) {
            self.comments.write().push(place.clone());
        }
        self.wanted.set(Some(place));
    }

    fn written(self) -> Vec<LineComment> {
        self.comments.read().iter().filter(|one| !one.text.trim().is_empty()).cloned().collect()
    }
}

#[component]
pub(super) fn CommentRow(
    review: Review,
    path: StoredValue<WsPath>,
    line: DiffLine,
) -> impl IntoView {
    let place = StoredValue::new(place_of(&path.read_value(), &line));
    let is_there = Memo::new(move |_| review.places.read().contains(&place.read_value()));
    move || is_there.get().then(|| comment_field(review, path, place))
}

fn comment_field(
    review: Review,
    path: StoredValue<WsPath>,
    place: StoredValue<LineComment>,
) -> AnyView {
    let (space, field) = (expect_context::<WorkspaceState>(), NodeRef::<html::Textarea>::new());
    let is_own = move |one: &LineComment| without_text(one) == *place.read_value();
    let text = move || {
        review
            .comments
            .read()
            .iter()
            .find(|one| is_own(one))
            .map(|one| one.text.clone())
            .unwrap_or_default()
    };
    effect(move || {
        let field = field.get().filter(|_| review.wanted.read().as_ref().is_some_and(is_own))?;
        review.wanted.set(None);
        field.focus().ok()
    });
    let back_to_line = move || {
        let row = field.get_untracked()?.closest("tr").ok()??.previous_element_sibling()?;
        let button = row.query_selector(".line-number").ok()??;
        wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(button).focus().ok()
    };
    let remove = move || {
        back_to_line();
        review.comments.write().retain(|one| !is_own(one));
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Escape" {
            event.stop_propagation();
            if untrack(text).trim().is_empty() { remove() } else { _ = back_to_line() }
        }
    };
    let on_input = move |event| {
        let typed = event_target_value(&event);
        review
            .comments
            .write()
            .iter_mut()
            .filter(|one| is_own(one))
            .for_each(|one| one.text = typed.clone());
    };
    let LineComment { line, is_removed, .. } = place.get_value();
    let open = move |_| opening::open_at_line(space, &path.get_value(), line as u64);
    view! {
        <tr class="comment"><td colspan="6"><div>
            <textarea class="input" rows="2" aria-label=format!("Your comment on line {line}") placeholder="What should change here?" node_ref=field
                prop:value=untrack(text) on:input=on_input on:keydown=on_key></textarea>
            {(!is_removed).then(|| view! { <IconButton icon=icons::LuPenLine label=format!("Open line {line} in Writer") on:click=open /> })}
            <IconButton icon=icons::LuTrash2 label="Delete the comment" on:click=move |_| remove() />
        </div></td></tr>
    }
    .into_any()
}

/// `send` says whether the comments were taken.
#[component]
pub fn ReviewBar<F: Future<Output = bool> + 'static>(
    review: Review,
    send: impl Fn(Vec<LineComment>) -> F + Copy + Send + Sync + 'static,
) -> impl IntoView {
    let (dialogs, tasks, is_busy) =
        (expect_context::<Desktop>().dialogs, Tasks::new(), RwSignal::new(false));
    let count = Memo::new(move |_| review.written().len());
    let send_all = move |_| {
        is_busy.set(true);
        tasks.spawn(async move {
            let sent = untrack(|| review.written());
            if send(sent.clone()).await {
                review
                    .comments
                    .write()
                    .retain(|one| !sent.contains(one) && !one.text.trim().is_empty());
            }
            is_busy.set(false);
        });
    };
    let discard = move |_| {
        tasks.spawn(async move {
            let title = format!("Discard {}?", plural(count.get_untracked(), "comment"));
            if dialogs
                .ask(Question::danger(title, "They have not been sent.", "Discard"))
                .await
                .is_some()
            {
                review.comments.set(Vec::new());
            }
        })
    };
    view! {
        <div class="review-bar" hidden=move || count.get() == 0>
            <Icon icon=icons::LuMessageSquare /> <span class="spacer">{move || plural(count.get(), "comment")}</span>
            <IconButton icon=icons::LuTrash2 label="Discard the comments" on:click=discard />
            <button class="button primary" disabled=is_busy on:click=send_all>"Send to the agent"</button>
        </div>
    }
}
