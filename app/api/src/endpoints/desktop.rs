//! The caller's session, settings, feeds and logs.

use crate::*;

endpoints! {
    /// All that a desktop needs to start.
    get get_session() "/session" => OK, json Session;
    get get_appearance() "/settings/appearance" => OK, json Appearance;
    put set_appearance() "/settings/appearance", json Appearance => OK, json Appearance;
    /// The windows as they were on this size of screen, or else on the one used last.
    get get_layout(id) "/workspaces/{id}/layout"
        ? { "screen": Option<String> } => OK, json SavedLayout;
    put set_layout(id) "/workspaces/{id}/layout"
        ? { "screen": Option<String> }, json SavedLayout => NO_CONTENT;
    get get_push() "/push" => OK, json PushStatus;
    /// Pushes go to this browser until its session ends.
    put subscribe() "/push", json PushTarget => NO_CONTENT;
    delete unsubscribe() "/push" => NO_CONTENT;

    get list_feeds() "/feeds" => OK, json Page<Feed>;
    /// Subscribe to an RSS, Atom or JSON feed, or to the one that a page links to.
    post add_feed() "/feeds", json WebAddress => CREATED, json Feed;
    delete remove_feed(feed) "/feeds/{feed}" => NO_CONTENT;
    /// If this fails, the items stay as they were.
    post refresh_feed(feed) "/feeds/{feed}/refresh" => OK, json Feed;
    get list_items(feed) "/feeds/{feed}/items" => OK, json Page<FeedItem>;
    /// Remember that an item was read, and how far it was played.
    put mark_item(feed) "/feeds/{feed}/marks", json FeedMark => NO_CONTENT;
    /// A browser does not tell a page that its frame was refused, so the server reads the site's headers.
    post check_framing() "/framing", json WebAddress => OK, json Framing;

    /// The default model, and all that a thread can choose. Keys are never returned.
    get get_model() "/settings/model" => OK, json ModelSettings;
    /// Set the default model, in place of the caller's own default if they have one.
    put set_model() "/settings/model", json ModelUpdate => OK, json ModelSettings;
    /// Forget the caller's own default model and its key, and go back to the server's.
    delete clear_model() "/settings/model" => OK, json ModelSettings;
    /// The models that the server at this URL offers. Nothing is saved.
    post list_provider_models() "/settings/model/list",
        json ModelUpdate => OK, json Page<ListedModel>;
    /// Make a real round trip with a tool. Nothing is saved.
    post test_model() "/settings/model/test", json ModelUpdate => OK, json ModelTest;
    /// Keep one more model. It becomes the default only if there is none.
    post add_model() "/settings/models", json ModelUpdate => OK, json ModelSettings;
    put change_saved_model(model) "/settings/models/{model}",
        json ModelUpdate => OK, json ModelSettings;
    delete remove_saved_model(model) "/settings/models/{model}" => OK, json ModelSettings;
    /// The id `server` is the server's own model.
    post make_default_model(model) "/settings/models/{model}/default" => OK, json ModelSettings;
    /// Make a real round trip with a tool.
    post test_saved_model(model) "/settings/models/{model}/test" => OK, json ModelTest;

    /// The events after `cursor` or `Last-Event-ID`. Each has its cursor as `id` and an Envelope as
    /// `data`. With `follow=1` the stream stays open, and sends `heartbeat` when it is quiet. With
    /// `files=true` too, it sends `files` with a workspace's id when a watched folder there changes.
    /// A cursor that is older than what is kept is a 410.
    get stream_events() "/events"
        ? { "cursor": Option<i64>, "follow": Option<String>, "files": Option<bool> }
        => OK, bytes "text/event-stream";

    /// Newest first.
    /// `q` is text to find, in any case.
    get list_audit() "/audit"
        ? { "kind": inline(Option<AuditKind>), "workspace": Option<String>, "run": Option<String>,
        "q": Option<String>, "since": Option<i64>, "until": Option<i64>, "cursor": Option<String> }
        => OK, json Page<AuditEntry>;
    /// Every entry that fits the filter. `format` is `csv`, the default, or `jsonl`.
    get export_audit() "/audit/export"
        ? { "kind": inline(Option<AuditKind>), "workspace": Option<String>, "run": Option<String>,
        "q": Option<String>, "since": Option<i64>, "until": Option<i64>, "format": Option<String> }
        => OK, bytes "text/csv";
}
