//! What a proof found, beside the hunks that it is about.

use choir_api::{FileDiff, ProvedHunk, first_changed_line};
use choir_ui::Show;
use icondata_lu as icons;
use leptos::prelude::*;

use super::Shared;
use crate::ui::{Icon, IconButton};

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Unchecked,
    OnlyBuild,
}

fn mark(hunk: &ProvedHunk) -> Option<Mark> {
    match hunk.checked.filter(|_| !hunk.is_documentation)? {
        false => Some(Mark::Unchecked),
        true => hunk.only_breaks_build.then_some(Mark::OnlyBuild),
    }
}

pub(super) fn of_hunk(shared: Shared, diff: &FileDiff, at: usize) -> Option<Mark> {
    let (line, proved) = (first_changed_line(diff.hunks.get(at)?), shared.proved.read());
    mark(proved.iter().find(|one| one.line == line && one.encoded_path == diff.file.encoded_path)?)
}

pub fn badge(mark: Mark) -> impl IntoView {
    let (class, icon, text, title) = match mark {
        Mark::Unchecked => (
            "badge warning",
            icons::LuShieldOff,
            "Nothing checks this",
            "With this hunk reverted, every verifier still passes",
        ),
        Mark::OnlyBuild => (
            "badge neutral",
            icons::LuHammer,
            "Needed to build",
            "With this hunk reverted the code does not build, so no test ran",
        ),
    };
    view! { <span class=class title=title><Icon icon /> {text}</span> }
}

/// For the file's heading, since it may be folded or have no lines.
pub(super) fn count(shared: Shared, diff: &FileDiff) -> impl IntoView + use<> {
    let is_unchecked = |one: &&ProvedHunk| {
        one.encoded_path == diff.file.encoded_path && mark(one) == Some(Mark::Unchecked)
    };
    let count = shared.proved.read().iter().filter(is_unchecked).count();
    let label = format!("{count} unchecked");
    (count > 0).then(|| view! { <span class="badge warning" role="img" aria-label=label.clone() title=label><Icon icon=icons::LuShieldOff /> {count}</span> })
}

/// Goes to each file with an unchecked hunk in turn.
pub(super) fn stepper(shared: Shared) -> impl IntoView {
    let steps = StoredValue::new(0_usize);
    let paths = Memo::new(move |_| {
        let proved = shared.proved.read();
        let unchecked = proved.iter().filter(|one| mark(one) == Some(Mark::Unchecked));
        let mut paths: Vec<_> = unchecked.map(|one| one.encoded_path.clone()).collect();
        paths.dedup();
        paths
    });
    let step = move |_| {
        shared.wanted.set(paths.read_untracked().iter().cycle().nth(steps.get_value()).cloned());
        *steps.write_value() += 1;
    };
    view! {
        <Show when=move || !paths.read().is_empty()>
            <IconButton icon=icons::LuShieldOff label="Next file with an unchecked hunk" on:click=step />
        </Show>
    }
}
