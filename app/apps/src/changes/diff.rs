//! One of git's diffs.

use choir_api::{Diff, GitScope, WsPath, endpoints, wire_name};
use choir_desktop::apps::opening;
use choir_ui::Show;
use leptos::prelude::*;

use super::state::GitState;
use crate::ui::{DiffView, Loaded, Offer, Review, fetch_diff};

pub enum Compared {
    Scope(GitScope),
    Commit(String),
}

/// If it `is_quiet`, an empty one shows nothing. `within` is a query for one path.
#[component]
pub fn GitDiff(
    git: GitState,
    review: Review,
    compared: Compared,
    #[prop(optional)] offers: Vec<Offer>,
    #[prop(optional)] within: Option<Memo<String>>,
    #[prop(optional)] is_quiet: bool,
) -> impl IntoView {
    let (space, can_change) = (git.window.space, matches!(compared, Compared::Scope(_)));
    let ends_in_the_files = can_change && !matches!(compared, Compared::Scope(GitScope::Staged));
    let query = StoredValue::new(match compared {
        Compared::Scope(scope) => format!("scope={}", wire_name(&scope)),
        Compared::Commit(id) => format!("commit={}", choir_browser::api::encoded(&id)),
    });
    let route = Callback::new(move |()| {
        can_change.then(|| space.files_changed.track());
        git.route(endpoints::git_diff)
            .query(query.get_value())
            .query(within.map(|it| it.get()).unwrap_or_default())
    });
    let versions = Callback::new(move |(path, is_after): (WsPath, bool)| {
        let own = format!("path={}&after={is_after}&{}", path.encoded(), *query.read_value());
        match is_after && ends_in_the_files {
            true => opening::file_route(space, &path),
            false => endpoints::git_file(space.id()).query(own),
        }
    });
    let fetched = fetch_diff(route);
    let diff = Memo::new(move |_| fetched.read(Diff::clone).unwrap_or_default());
    let (offers, is_shown) =
        (StoredValue::new(offers), move || !is_quiet || !diff.read().files.is_empty());
    view! { <Loaded from=fetched><Show when=is_shown><DiffView diff route versions review offers=offers.get_value() /></Show></Loaded> }
}
