//! Hunks as the rows of a table.

use std::ops::Range;

use choir_api::{DiffLine, WsPath};
use choir_desktop::WorkspaceState;
use choir_desktop::apps::opening;
use leptos::prelude::*;

use super::colours::{Parts, colours};
use super::review::{CommentRow, Review};
use crate::ui::once_near;

/// A line's number starts a comment on it or, with no review, opens it.
#[derive(Clone, Copy)]
pub struct LineActions {
    pub space: WorkspaceState,
    pub path: StoredValue<WsPath>,
    pub review: Option<Review>,
}

/// Lines that were removed stand beside those that took their place.
fn paired(hunk: &[DiffLine]) -> Vec<[Option<usize>; 2]> {
    let (places, mut rows): (Vec<usize>, _) = ((0..hunk.len()).collect(), Vec::new());
    for run in places.chunk_by(|line, next| !hunk[*line].is_context() && !hunk[*next].is_context())
    {
        let mut old = run.iter().copied().filter(|at| hunk[*at].old.is_some());
        let mut new = run.iter().copied().filter(|at| hunk[*at].new.is_some());
        rows.extend(std::iter::from_fn(|| {
            Some([old.next(), new.next()]).filter(|row| *row != [None, None])
        }));
    }
    rows
}

fn look_of(line: &DiffLine) -> (&'static str, &'static str) {
    match (line.old, line.new) {
        (None, _) => ("added", "+"),
        (_, None) => ("removed", "−"),
        _ => ("", ""),
    }
}

impl LineActions {
    /// Tab stops at one line of a hunk, and the arrows reach the rest.
    fn button(self, line: &DiffLine, number: usize, is_stop: bool) -> Option<AnyView> {
        let label = match (self.review, line.new) {
            (Some(_), Some(_)) => format!("Comment on line {number}"),
            (Some(_), None) => format!("Comment on removed line {number}"),
            (None, Some(_)) => format!("Open line {number}"),
            (None, None) => return None,
        };
        let line = line.clone();
        let choose = move |_| match self.review {
            Some(review) => review.begin(&self.path.read_value(), &line),
            None => opening::open_at_line(self.space, &self.path.get_value(), number as u64),
        };
        Some(view! { <button class="line-number" aria-label=label tabindex=if is_stop { "0" } else { "-1" } on:click=choose>{number}</button> }.into_any())
    }
}

/// Of the highest line number.
pub fn digits(hunks: &[Vec<DiffLine>]) -> String {
    let highest = hunks.iter().flatten().filter_map(|line| line.old.max(line.new)).max();
    highest.unwrap_or(0).to_string().len().to_string()
}

pub fn row_count(hunk: &[DiffLine], side_by_side: bool) -> usize {
    if side_by_side { paired(hunk).len() } else { hunk.len() }
}

pub fn rows(
    hunk: &[DiffLine],
    range: Range<usize>,
    colours: Option<&[Parts]>,
    side_by_side: bool,
    actions: Option<LineActions>,
) -> Vec<AnyView> {
    let stop = hunk
        .iter()
        .position(|line| line.old.is_none())
        .or(hunk.iter().position(|line| line.new.is_none()));
    let number = |at: usize, is_new: bool| {
        let number = if is_new { hunk[at].new } else { hunk[at].old }?;
        let own = actions.filter(|_| is_new || hunk[at].new.is_none());
        let button = own.and_then(|actions| actions.button(&hunk[at], number, stop == Some(at)));
        Some(button.unwrap_or_else(|| number.into_any()))
    };
    let text = |at: usize| match colours {
        Some(all) => all[at]
            .iter()
            .cloned()
            .map(|(text, class)| view! { <span class=class>{text}</span> })
            .collect_view()
            .into_any(),
        None => hunk[at].text.clone().into_any(),
    };
    let comment = |at: usize| {
        let LineActions { path, review, .. } = actions?;
        let (review, line) = (review?, hunk[at].clone());
        Some(view! { <CommentRow review path line /> })
    };
    let half = |at: Option<usize>, is_new: bool| {
        let (class, sign) = at.map_or(("absent", ""), |at| look_of(&hunk[at]));
        view! { <td class=class>{at.and_then(|at| number(at, is_new))}</td> <td class=format!("sign {class}")>{sign}</td> <td class=format!("text {class}")>{at.map(text)}</td> }
    };
    let pair = |[old, new]: [Option<usize>; 2]| {
        let (left, right) = (old.filter(|_| old != new).and_then(comment), new.and_then(comment));
        view! { <tr>{half(old, false)} {half(new, true)}</tr> {left} {right} }.into_any()
    };
    let whole = |at: usize| {
        let (class, sign) = look_of(&hunk[at]);
        view! { <tr class=class><td>{number(at, false)}</td> <td>{number(at, true)}</td> <td class="sign">{sign}</td> <td class="text">{text(at)}</td></tr> {comment(at)} }.into_any()
    };
    match side_by_side {
        true => paired(hunk).into_iter().take(range.end).skip(range.start).map(pair).collect(),
        false => (range.start..range.end.min(hunk.len())).map(whole).collect(),
    }
}

/// With nothing to click.
#[component]
pub fn PlainLines(path: String, hunks: Vec<Vec<DiffLine>>) -> impl IntoView {
    let (hunks, element) = (StoredValue::new(hunks), NodeRef::<leptos::html::Table>::new());
    let is_near = once_near(move || element.get().map(Into::into), 300, false);
    let name = path.rsplit('/').next().unwrap_or_default().into();
    let colours = colours(name, move || is_near.get().then(|| hunks.get_value()));
    let block = move |(at, hunk): (usize, &Vec<DiffLine>)| {
        let rows =
            rows(hunk, 0..hunk.len(), colours.read().get(at).map(Vec::as_slice), false, None);
        view! { <tbody>{rows}</tbody> }
    };
    view! { <table class="diff-lines" style:--digits=digits(&hunks.read_value()) node_ref=element>{move || hunks.read_value().iter().enumerate().map(block).collect_view()}</table> }
}

/// How many lines were added and removed.
pub fn line_counts(hunks: &[Vec<DiffLine>]) -> AnyView {
    counts(hunks.iter().flatten())
}

pub fn counts<'a>(all: impl Iterator<Item = &'a DiffLine> + Clone) -> AnyView {
    let count = |class: &str, sign: &str| {
        let lines = all.clone().filter(|line| look_of(line).0 == class).count();
        (lines > 0).then(
            || view! { <span class=format!("count {class}")>{format!("{sign}{lines}")}</span> },
        )
    };
    (count("added", "+"), count("removed", "−")).into_any()
}
