//! Who wrote each line: a gutter, and a bar for the line that the cursor is in.

use std::collections::HashMap;

use choir_api::{AuthorKind, Blame, CommittedLines, LineOrigin, endpoints};
use choir_browser::tasks::{Fetched, effect};
use choir_browser::{api, glue};
use choir_desktop::{WindowHandle, apps};
use icondata_lu as icons;
use leptos::prelude::*;

use super::buffer::Buffer;
use crate::ui::{Icon, look_of_author};

/// What the editor says of a line that is newer than the last checkpoint.
const UNRECORDED: i32 = -1;

#[derive(Clone, PartialEq)]
enum Origin {
    Checkpoint(LineOrigin),
    Commit(CommittedLines),
}

/// As with a clone or a pull, whose lines are not the person's own.
fn came_by_git(LineOrigin { checkpoint, .. }: &LineOrigin) -> bool {
    checkpoint.run_id.is_none() && !checkpoint.git.is_empty()
}

/// For each line, a place among the origins. git's word counts only if it is of as many lines.
fn joined(blame: &Blame, ranges: &[CommittedLines]) -> (Vec<Option<usize>>, Vec<Origin>) {
    let (mut lines, mut places) = (blame.lines.clone(), HashMap::new());
    let mut origins: Vec<_> = blame.origins.iter().cloned().map(Origin::Checkpoint).collect();
    let is_whole = ranges.iter().fold(0_usize, |sum, it| sum.saturating_add(it.count))
        == blame.text.lines().count();
    for range in ranges.iter().filter(|it| is_whole && it.commit.contains(|c| c != '0')) {
        for line in lines.iter_mut().skip(range.line.saturating_sub(1)).take(range.count) {
            if line.and_then(|at| blame.origins.get(at)).is_none_or(came_by_git) {
                *line = Some(*places.entry(&range.commit).or_insert_with(|| {
                    origins.push(Origin::Commit(range.clone()));
                    origins.len() - 1
                }));
            }
        }
    }
    (lines, origins)
}

fn tag(origin: &Origin) -> (String, &'static str) {
    let LineOrigin { checkpoint, thread_title } = match origin {
        Origin::Commit(lines) => return (lines.author.clone(), "neutral"),
        Origin::Checkpoint(origin) => origin,
    };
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
    let for_git = Memo::new(move |_| {
        let needs_git = |it: &Blame| it.lines.contains(&None) || it.origins.iter().any(came_by_git);
        blame.read(|it| {
            (needs_git(it) && !window.desktop.is_customised()).then(|| it.text.clone())
        })?
    });
    let committed = Fetched::new(move || {
        let path = buffer.path.get().encoded();
        let route = for_git
            .read()
            .as_ref()
            .map(|_| endpoints::git_blame(space.id()).query(format!("path={path}")));
        async move {
            let Some(route) = route else { return Ok(Vec::new()) };
            Ok(api::call(route).await?.items)
        }
    });
    let all = Memo::new(move |_| {
        blame.read(|blame| joined(blame, &committed.read(Vec::clone).unwrap_or_default()))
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
        show(blame.read(|blame| blame.text.clone()).zip(all.get()).map(
            |(text, (lines, origins))| {
                let tags: Vec<_> = origins.iter().map(tag).collect();
                serde_json::json!({"text": text, "lines": lines, "tags": tags}).to_string()
            },
        ))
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
        let origin =
            all.read().as_ref().map(|(_, origins)| origins.get(usize::try_from(at).ok()?).cloned());
        let text = match (origin, blame.value.read().as_ref().and_then(|it| it.as_ref().err())) {
            (Some(Some(Origin::Checkpoint(origin))), _) => return known(origin),
            (Some(Some(Origin::Commit(lines))), _) => return from_commit(lines),
            (_, Some(problem)) => problem.message.clone(),
            (None, _) => "Looking through History…".into(),
            _ if at == UNRECORDED => "This line is not in History yet.".into(),
            _ => "History no longer tells who wrote this line.".into(),
        };
        view! { <p class="muted">{text}</p> }.into_any()
    };
    view! { <footer class="line-author" role="group" aria-label="Who wrote this line">{content}</footer> }
}

fn from_commit(
    CommittedLines { commit, author, subject, written_at, .. }: CommittedLines,
) -> AnyView {
    view! {
        <span class="mark neutral"><Icon icon=icons::LuGitCommitHorizontal /></span>
        <p><strong>{author}</strong> " · " {subject} " · " <time>{glue::time(written_at)}</time></p>
        <code>{commit.chars().take(7).collect::<String>()}</code>
    }
    .into_any()
}
