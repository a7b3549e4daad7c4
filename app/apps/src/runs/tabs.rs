//! The tabs of a thread beside its conversation. Their code is fetched when the first is shown.

use choir_desktop::apps::once_fetched;
use futures::FutureExt;
use leptos::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use super::changes::Changes;
use super::comparison::{Comparison, Contenders};
use super::receipt::Receipts;
use super::state::{Tab, ThreadState};
use crate::ui::Review;

type TabView = fn(Tab, ThreadState, Review, Contenders) -> AnyView;

pub fn view_of(tab: Tab, state: ThreadState, review: Review, contenders: Contenders) -> AnyView {
    let fetch = || tab_view().map(Result::ok).boxed_local();
    let show = move |view: TabView| view(tab, state, review, contenders);
    once_fetched(state.window, fetch, show, Callback::new(drop))
}

#[wasm_split(editing, fallible)]
fn tab_view() -> Result<TabView, SplitLoaderError> {
    Ok(|tab, state, review, contenders| match tab {
        Tab::Conversation => ().into_any(),
        Tab::Changes => view! { <Changes state review /> }.into_any(),
        Tab::Receipt => view! { <Receipts state /> }.into_any(),
        Tab::Compare => view! { <Comparison state contenders /> }.into_any(),
    })
}
