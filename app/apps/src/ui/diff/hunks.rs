//! A file's hunks, with the lines between them that were asked for.

use std::collections::BTreeMap;

use choir_api::{Change, DiffLine, FileDiff, WsPath, plural};
use choir_browser::api;
use choir_browser::tasks::Tasks;
use choir_desktop::{Desktop, WorkspaceState};
use choir_ui::For;
use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;

use super::colours::colours;
use super::file::{LINE_PIXELS, version};
use super::lines::{LineActions, digits, row_count, rows};
use super::{Chosen, Offer, Shared, context, marks};
use crate::ui::{Icon, once_near};

const EXPANDED_BYTES: usize = 512 * 1024;
/// Few enough to draw within a frame.
const ROWS_AT_ONCE: usize = 16;
const NEAR_PIXELS: u32 = 500;

/// Its first `at_once` lines do not wait until they are near.
#[component]
pub(super) fn Hunks(shared: Shared, diff: StoredValue<FileDiff>, at_once: usize) -> impl IntoView {
    let (desktop, space, tasks) =
        (expect_context::<Desktop>(), expect_context::<WorkspaceState>(), Tasks::new());
    let path: StoredValue<WsPath> = StoredValue::new(diff.read_value().file.encoded_path.clone());
    let (count, is_plain) = diff
        .with_value(|it| (it.hunks.len(), it.note.is_none() && it.file.change == Change::Modified));
    let gaps = RwSignal::new(BTreeMap::<usize, Vec<DiffLine>>::new());
    // Each hunk with the gap before it, and then the last gap.
    let blocks = Memo::new(move |_| {
        let block = |at| {
            gaps.read()
                .get(&at)
                .into_iter()
                .chain(diff.read_value().hunks.get(at))
                .flatten()
                .cloned()
                .collect()
        };
        (0..=count).map(block).collect::<Vec<Vec<DiffLine>>>()
    });
    let colours =
        colours(path.read_value().display_name(), move || (count > 0).then(|| blocks.get()));
    let source = move || untrack(|| version(shared, space, &diff.read_value(), true));
    let expand = move |at: usize| {
        tasks.spawn(async move {
            let Some(route) = source() else { return };
            let Some(bytes) = desktop.dialogs.report(api::few_bytes(&route, EXPANDED_BYTES).await)
            else {
                return;
            };
            match bytes.and_then(|bytes| {
                context::lines_in_gap(
                    &diff.read_value().hunks,
                    at,
                    &String::from_utf8_lossy(&bytes),
                )
            }) {
                Some(lines) => _ = gaps.write().insert(at, lines),
                None => desktop.dialogs.warn(
                    "That file is over 512 KiB, or has other changes too. Open it to see more."
                        .into(),
                ),
            }
        })
    };
    let head = move |at: usize| {
        let (hidden, is_gone) =
            diff.with_value(|it| (context::gap(&it.hunks, at), it.gone.contains(&at)));
        let text = if at == count {
            "Show the rest".into()
        } else {
            format!("Show {}", plural(hidden.len(), "more line"))
        };
        let can_expand = !hidden.is_empty() && source().is_some() && !gaps.read().contains_key(&at);
        let offer = move |Offer { verb, icon, run }| {
            let line = diff.read_value().hunks[at]
                .iter()
                .find(|line| !line.is_context())
                .and_then(|line| line.new.or(line.old));
            let label =
                format!("{verb} hunk at line {} of {}", line.unwrap_or(1), *path.read_value());
            let choose = move |_| {
                let (file, hunk) =
                    diff.with_value(|it| (it.file.clone(), Some(it.hunks[at].clone())));
                run.run(Chosen { file, moved_from: None, hunk })
            };
            view! { <button aria-label=label on:click=choose><Icon icon /> {verb} <span class="noun">" hunk"</span></button> }
        };
        let offers: Vec<_> = shared
            .offers
            .get_value()
            .into_iter()
            .filter(|_| is_plain && at < count && !is_gone)
            .map(offer)
            .collect();
        let mark = marks::of_hunk(shared, &diff.read_value(), at);
        (can_expand || is_gone || mark.is_some() || !offers.is_empty()).then(|| view! {
            <tr class="hunk-head"><td colspan="6"><div>
                {can_expand.then(|| view! { <button on:click=move |_| expand(at)><Icon icon=icons::LuUnfoldVertical /> {text}</button> })}
                <span class="spacer"></span>
                {mark.map(marks::badge)}
                {is_gone.then(|| view! { <span class="badge warning">"No longer in the file"</span> })}
                {offers}
            </div></td></tr>
        })
    };
    let actions = LineActions { space, path, review: shared.review };
    let block = move |at: usize| {
        let before: usize = diff.read_value().hunks.iter().take(at).map(Vec::len).sum();
        let length = Memo::new(move |_| row_count(&blocks.read()[at], shared.side_by_side.get()));
        let is_unchecked =
            move || marks::of_hunk(shared, &diff.read_value(), at) == Some(marks::Mark::Unchecked);
        let slice = move |from: usize| {
            let element = NodeRef::<html::Tbody>::new();
            let is_early = before + from < at_once;
            let is_drawn = once_near(move || element.get().map(Into::into), NEAR_PIXELS, is_early);
            let content = move || {
                let range = from..length.get().min(from + ROWS_AT_ONCE);
                if !is_drawn.get() {
                    let height = format!("{}px", LINE_PIXELS * range.len());
                    return (!range.is_empty())
                        .then(|| view! { <tr style:height=height></tr> })
                        .into_any();
                }
                let (blocks, colours) = (blocks.read(), colours.read());
                let own =
                    colours.get(at).filter(|own| own.len() == blocks[at].len()).map(Vec::as_slice);
                rows(&blocks[at], range, own, shared.side_by_side.get(), Some(actions)).into_any()
            };
            view! { <tbody class:continued={from > 0} class:unchecked=is_unchecked node_ref=element>{(from == 0).then_some(move || head(at))} {content}</tbody> }
        };
        view! { <For each=move || (0..length.get().max(1)).step_by(ROWS_AT_ONCE) key=|from| *from children=slice /> }
    };
    (count > 0).then(|| view! { <table class="diff-lines" class:side-by-side=shared.side_by_side style:--digits=move || digits(&blocks.read())>{(0..=count).map(block).collect_view()}</table> })
}
