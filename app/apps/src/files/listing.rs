//! A folder, as a list or a grid. Only what is near the screen is fetched and drawn.

use choir_api::{Folder, SortBy, WsPath, endpoints, format};
use choir_browser::tasks::{Fetched, effect};
use choir_browser::{api, drag, glue};
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::ev::MouseEvent;
use leptos::html;
use leptos::prelude::*;

use super::item::Item;
use super::selection::Selection;
use super::{Arrangement, Browser, allow_drop};
use crate::ui::{Empty, Icon, Loaded, MenuItem};

const ROW_HEIGHT: i32 = 34;
const TOUCH_ROW_HEIGHT: i32 = 44;
const CELL: (i32, i32) = (116, 124);
/// The part that is fetched moves in steps of this many entries.
const STEP: usize = 100;

/// Where entries fall in the scrolled area.
#[derive(Clone, Copy, PartialEq)]
pub struct Grid {
    pub columns: usize,
    pub row_height: i32,
    pub rows_shown: usize,
}

#[component]
pub fn Listing(browser: Browser, folder: WsPath) -> impl IntoView {
    let (space, arrangement, scroller) =
        (browser.window.space, browser.arrangement, NodeRef::<html::Div>::new());
    let (size, scrolled, folder) =
        (RwSignal::new((700, 440)), RwSignal::new(0), StoredValue::new(folder));
    let grid = Memo::new(move |_| {
        let (width, height) = size.get();
        let (columns, row_height) = if arrangement.get().is_grid {
            ((width / CELL.0).max(1) as usize, CELL.1)
        } else {
            (1, if glue::is_touch_screen() { TOUCH_ROW_HEIGHT } else { ROW_HEIGHT })
        };
        Grid { columns, row_height, rows_shown: (height / row_height) as usize + 2 }
    });
    let shown = Memo::new(move |_| {
        let Grid { columns, row_height, rows_shown } = grid.get();
        let first = ((scrolled.get() / row_height) as usize).saturating_sub(4);
        first * columns..(first + rows_shown + 8) * columns
    });
    let route = Memo::new(move |_| {
        let Arrangement { sort, descending, .. } = arrangement.get();
        endpoints::browse(space.id()).query(format!(
            "path={}&sort={}&descending={descending}",
            folder.read_value().encoded(),
            choir_api::wire_name(&sort)
        ))
    });
    let wanted =
        Memo::new(move |_| shown.get().start / STEP * STEP..shown.get().end.next_multiple_of(STEP));
    let part = Fetched::new(move || {
        space.files_changed.track();
        let (route, wanted) = (route.get(), wanted.get());
        async move {
            Ok((
                wanted.start,
                api::call(route.query(format!("offset={}&limit={}", wanted.start, wanted.len())))
                    .await?,
            ))
        }
    });
    let total = Memo::new(move |_| part.read(|(_, folder)| folder.total).unwrap_or(0));
    let entries = move || {
        let near = |(offset, folder): &(usize, Folder)| {
            (*offset..)
                .zip(folder.items.clone())
                .filter(|(place, _)| shown.get().contains(place))
                .collect::<Vec<_>>()
        };
        part.read(near).unwrap_or_default()
    };
    let selection = Selection::new(browser, folder, route, part, grid, scroller);

    effect(move || {
        let element = scroller.get()?;
        let measured = element.clone();
        glue::on_resize(
            &element,
            glue::callback(move |_: u32| {
                _ = size.try_set((measured.client_width(), measured.client_height()))
            }),
        );
        // Going into a folder replaces the list that had the keyboard.
        let is_lost = document()
            .active_element()
            .is_none_or(|focused| focused.tag_name() == "BODY" || focused.tag_name() == "H2");
        (is_lost && browser.window.is_front.get_untracked()).then(|| element.focus().ok())
    });
    let menu = move |event: MouseEvent| {
        if event.button() != 2 && !selection.entries().is_empty() {
            return selection.open_menu(&event);
        }
        selection.clear();
        let mut items = browser.new_items(folder.get_value());
        let paste = MenuItem::new("Paste", icons::LuClipboardPaste, move || {
            browser.actions.paste(folder.get_value())
        })
        .keys("Ctrl+V")
        .apart();
        items.extend(space.clipboard.with_untracked(Option::is_some).then_some(paste));
        let zip = endpoints::zip(space.id())
            .query(format!("path={}", folder.read_value().encoded()))
            .url();
        items.push(
            MenuItem::new("Download this folder", icons::LuDownload, move || {
                glue::download(&zip, "")
            })
            .apart(),
        );
        browser.window.desktop.menus.open(&event, items);
    };
    let heading = move |(class, name, by): (&'static str, &'static str, SortBy)| {
        let arrow = move || {
            Some(arrangement.get()).filter(|now| now.sort == by).map(|now| view! { <Icon icon=if now.descending { icons::LuChevronDown } else { icons::LuChevronUp } /> })
        };
        view! { <button class=class on:click=move |_| arrangement.update(|arrangement| arrangement.sort_by(by))>{name} {arrow}</button> }
    };
    let extent = move || {
        let Grid { columns, row_height, .. } = grid.get();
        format!(
            "--columns:{columns};--row:{row_height}px;height:{}px",
            total.get().div_ceil(columns) as i32 * row_height
        )
    };
    let summary = move || match (selection.count(), format::thousands(total.get() as u64)) {
        (0, all) => format!("{all} {}", if total.get() == 1 { "item" } else { "items" }),
        (count, all) => format!("{} of {all} selected", format::thousands(count as u64)),
    };
    let is_target = RwSignal::new(false);
    view! {
        <div class="listing" class:grid=move || arrangement.get().is_grid on:contextmenu=menu class:target=is_target
            on:dragover=move |event| is_target.set(allow_drop(event)) on:dragleave=move |event| if drag::has_left(&event) { is_target.set(false) }
            on:drop:capture=move |_| is_target.set(false) on:drop=move |event| browser.take_drop(&event, folder.get_value())>
            <Loaded from=part>
                <div class="columns" hidden=move || total.get() == 0>
                    {[("name", "Name", SortBy::Name), ("size", "Size", SortBy::Size), ("when", "Modified", SortBy::Modified)].map(heading)}
                </div>
                <div class="items" role="listbox" aria-label="Files" aria-multiselectable="true" tabindex="0" data-focus node_ref=scroller
                    aria-activedescendant=move || selection.cursor.get().filter(|place| shown.get().contains(place) && *place < total.get()).map(|place| selection.element_id(place))
                    on:scroll=move |event| scrolled.set(event_target::<web_sys::Element>(&event).scroll_top())
                    on:keydown=move |event| selection.on_key(&event)
                    on:click=move |_| selection.clear()>
                    <div style=extent>
                        <For each=entries key=|(place, entry)| (*place, entry.encoded_path.clone(), entry.size, entry.modified_at) let:((place, entry))>
                            <Item browser selection grid total place entry />
                        </For>
                    </div>
                </div>
                <Show when=move || total.get() == 0>
                    <Empty icon=icons::LuFolderOpen title="This folder is empty" text="Drop files or folders here, or ask the agent to start something." />
                </Show>
                <footer class="status-bar" role="status">{summary}</footer>
            </Loaded>
        </div>
    }
}
