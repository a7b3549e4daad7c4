//! What broke this? The form that starts a search, and the searches so far.

use choir_api::{Bisection, Event, NewBisection, VerifierInfo, endpoints};
use choir_browser::tasks::Fetched;
use choir_browser::{api, glue};
use choir_desktop::WindowHandle;
use choir_ui::{For, Show};
use icondata_lu as icons;
use leptos::prelude::*;

use super::bisection::{BisectionView, look_of};
use crate::ui::bisecting::{self, SUBJECT};
use crate::ui::{Empty, Icon, IconButton, Loaded};

#[component]
pub fn Bisections(window: WindowHandle) -> impl IntoView {
    let (WindowHandle { desktop, space, .. }, typed) = (window, RwSignal::new(String::new()));
    let all = Fetched::new(move || api::call(endpoints::list_bisections(space.id())));
    desktop.live.listen(move |envelope| {
        if matches!(&envelope.event, Event::BisectionChanged { workspace_id, .. } if *workspace_id == space.id()) {
            all.refresh();
        }
    });
    let declared = Fetched::new(move || api::call(endpoints::get_verification(space.id())));
    let listed = move || all.read(|page| page.items.clone()).unwrap_or_default();
    let selected = Memo::new(move |_| {
        let subject = window.subject.get()?;
        all.read(|page| page.items.iter().find(|one| subject.ends_with(one.id.as_str())).cloned())?
    });
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let command = Some(typed.get_untracked().trim().into());
        bisecting::start(desktop, space, NewBisection { command, ..NewBisection::default() });
    };
    let row = move |one: Bisection| {
        let ((tone, icon, standing), id) = (look_of(&one), StoredValue::new(one.id.clone()));
        let is_current = move || {
            selected.read().as_ref().is_some_and(|it| it.id == *id.read_value()).to_string()
        };
        view! {
            <button class="entry" aria-current=is_current on:click=move |_| window.set_subject(Some(format!("{SUBJECT}{}", id.get_value())))>
                <span class=format!("mark {tone}")><Icon icon /></span>
                <strong>{one.subject().to_owned()}</strong>
                <small>{standing} " · " <time>{glue::time(one.created_at)}</time></small>
            </button>
        }
    };
    let offer = move |VerifierInfo { name, .. }| {
        let new = NewBisection { verifier: Some(name.clone()), ..NewBisection::default() };
        view! { <button class="button" on:click=move |_| bisecting::start(desktop, space, new.clone())><Icon icon=icons::LuShieldCheck /> {name}</button> }
    };
    let nothing = move || {
        view! {
            <Empty icon=icons::LuScanSearch title="What broke this?" text="Give a command or a verifier that fails now. Choir tries it on earlier checkpoints, in throwaway sandboxes, and names the change that broke it.">
                {move || declared.read(|it| it.verifiers.clone()).into_iter().flatten().map(offer).collect_view()}
            </Empty>
        }
    };
    view! {
        <form class="toolbar bisect-form" on:submit=submit>
            <IconButton icon=icons::LuChevronLeft label="All checkpoints" on:click=move |_| window.set_subject(None) />
            <input class="input" required data-focus spellcheck="false" autocapitalize="off" aria-label="A command that fails now" placeholder="A command that fails now" bind:value=typed />
            <button class="button primary"><Icon icon=icons::LuScanSearch /> "Find the change"</button>
        </form>
        <Loaded from=all>
            <div class="split">
                <Show when=move || !listed().is_empty()>
                    <nav class="sidebar searches" aria-label="Searches"><For each=listed key=|one| (one.id.clone(), look_of(one).2) children=row /></nav>
                </Show>
                <div class="detail">{move || selected.get().map_or_else(|| nothing().into_any(), |search| view! { <BisectionView window search /> }.into_any())}</div>
            </div>
        </Loaded>
    }
}
