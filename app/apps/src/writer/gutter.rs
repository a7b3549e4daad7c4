//! What the editor's gutters show: the lines that have changed, and who wrote each.

use choir_api::{AuthorKind, Blame, Event, LineOrigin, endpoints, limits};
use choir_browser::tasks::{Fetched, effect};
use choir_browser::{api, glue};
use choir_desktop::{WindowHandle, apps};
use leptos::prelude::*;

use super::buffer::Buffer;
use crate::ui::codec::codec;
use crate::ui::{Icon, look_of_author};

/// What the editor says of a line that is newer than the last checkpoint.
const UNRECORDED: i32 = -1;

/// Against git's last commit or, where git has none of it, the file as it was opened.
pub fn mark_changes(window: WindowHandle, buffer: Buffer, is_shown: Signal<bool>) {
    let (space, committed, opened) = (window.space, Trigger::new(), StoredValue::new(None));
    window.desktop.live.listen(move |envelope| {
        if let Event::CheckpointCreated { workspace_id, checkpoint } = &envelope.event {
            (*workspace_id == space.id() && !checkpoint.git.is_empty()).then(|| committed.notify());
        }
    });
    let encoding = Memo::new(move |_| buffer.form.get().encoding);
    let is_wanted = Memo::new(move |_| is_shown.get() && !window.desktop.is_customised());
    let base = Fetched::new(move || {
        committed.track();
        let route =
            endpoints::git_file(space.id()).query(format!("path={}", buffer.path.get().encoded()));
        let (is_wanted, encoding) = (is_wanted.get(), encoding.get());
        async move {
            if !is_wanted {
                return Ok(None);
            }
            let (bytes, decode) =
                (api::few_bytes(&route, limits::WRITER_FILE_BYTES).await?, codec().await?.decode);
            let text = bytes
                .filter(|bytes| !bytes.is_empty())
                .and_then(|bytes| decode(&bytes, Some(encoding)));
            Ok(text.map(|(text, _)| text))
        }
    });
    effect(move || {
        let editor = is_shown.get().then(|| buffer.editor())??;
        let opened = opened.write_value().get_or_insert_with(|| buffer.saved_text()).clone();
        editor.compare_with(&base.read(Clone::clone).flatten().unwrap_or(opened));
        Some(())
    });
}

fn tag(LineOrigin { checkpoint, thread_title }: &LineOrigin) -> (String, &'static str) {
    let (tone, _, author) = look_of_author(checkpoint.author.kind);
    let label = match (checkpoint.author.kind, thread_title) {
        (AuthorKind::Agent, Some(title)) => title.clone(),
        (AuthorKind::Terminal, _) => "Terminal".into(),
        (AuthorKind::User, _) if !checkpoint.label.starts_with("Saved ") => {
            checkpoint.label.clone()
        }
        _ => author.into(),
    };
    (label, tone)
}

/// While it is there, so is the gutter of authors. It tells of the line that the cursor is in.
#[component]
pub fn LineAuthor(window: WindowHandle, buffer: Buffer) -> impl IntoView {
    let (space, at_cursor) = (window.space, RwSignal::new(UNRECORDED));
    let blame = Fetched::new(move || {
        space.checkpointed.track();
        api::call(
            endpoints::blame(space.id()).query(format!("path={}", buffer.path.get().encoded())),
        )
    });
    let show = move |json: Option<String>| {
        let on_cursor = glue::callback(move |author: i32| {
            at_cursor.try_maybe_update(|old| (std::mem::replace(old, author) != author, ()));
        });
        buffer.editor().map(|editor| editor.show_authors(json, on_cursor))
    };
    effect(move || {
        // A review ends by putting back the editor as it was before.
        (buffer.under_review.get() == 0).then_some(())?;
        show(blame.read(|Blame { text, lines, origins }| {
            let tags: Vec<_> = origins.iter().map(tag).collect();
            serde_json::json!({"text": text, "lines": lines, "tags": tags}).to_string()
        }))
    });
    on_cleanup(move || _ = show(None));
    let known = move |LineOrigin { checkpoint, thread_title }: LineOrigin| {
        let (tone, icon, author) = look_of_author(checkpoint.author.kind);
        let what = match (thread_title, checkpoint.turn) {
            (Some(title), Some(turn)) => format!("Turn {turn} in “{title}”"),
            _ => checkpoint.label.clone(),
        };
        let (link, app, subject) = match (&checkpoint.run_id, checkpoint.turn) {
            (Some(run), turn) => {
                ("Show in the thread", &apps::RUNS, format!("{run}@{}", turn.unwrap_or(0)))
            }
            (None, _) => (
                "Show in History",
                &apps::HISTORY,
                format!("{}@{}", buffer.path.get().encoded(), checkpoint.id),
            ),
        };
        view! {
            <span class=format!("mark {tone}")><Icon icon /></span>
            <p><strong>{author}</strong> " · " {what} " · " <time>{glue::time(checkpoint.created_at)}</time></p>
            <button class="button" on:click=move |_| space.open(app, Some(subject.clone()))>{link}</button>
        }
        .into_any()
    };
    let content = move || {
        let at = at_cursor.get();
        let origin = blame.read(|blame| blame.origins.get(usize::try_from(at).ok()?).cloned());
        let text = match (origin, blame.value.read().as_ref().and_then(|it| it.as_ref().err())) {
            (Some(Some(origin)), _) => return known(origin),
            (_, Some(problem)) => problem.message.clone(),
            (None, _) => "Looking through History…".into(),
            _ if at == UNRECORDED => "This line is not in History yet.".into(),
            _ => "History no longer tells who wrote this line.".into(),
        };
        view! { <p class="muted">{text}</p> }.into_any()
    };
    view! { <footer class="line-author" role="group" aria-label="Who wrote this line">{content}</footer> }
}
