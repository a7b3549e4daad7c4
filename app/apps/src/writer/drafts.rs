//! Unsaved text, in the browser's storage. Each open editor has a draft of its own, so another tab
//! never touches it. One that a closed page left is taken up by the next editor of its file.

use choir_api::WsPath;
use choir_browser::{glue, storage};
use choir_desktop::WorkspaceState;
use choir_desktop::apps::opening::file_route;
use choir_text::Form;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Version {
    pub etag: String,
    pub text: String,
    pub form: Form,
}

#[derive(Serialize, Deserialize)]
pub struct Draft {
    /// The file that the text began as.
    pub base: Version,
    pub text: String,
    /// A save whose answer never came, and which may have been written.
    #[serde(default)]
    pub sent: Option<String>,
}

/// One editor's place in the storage.
pub struct Slot {
    key: String,
    release: js_sys::Function,
}

fn prefix(space: WorkspaceState, path: &WsPath) -> String {
    format!("choir.draft.{}", file_route(space, path))
}

async fn orphans(prefix: &str) -> Vec<String> {
    let keys = js_sys::Array::from(&glue::orphaned_drafts(prefix).await);
    keys.iter().filter_map(|key| key.as_string()).collect()
}

/// Without its editor's mark.
fn file_of(key: &str) -> &str {
    key.split('#').next().unwrap_or_default()
}

/// The files that have a draft which no editor shows.
pub async fn files_with_orphans(space: WorkspaceState) -> Vec<WsPath> {
    let prefix = prefix(space, &WsPath::root());
    let path = |key: &String| WsPath::decode(file_of(key).strip_prefix(&prefix)?).ok();
    orphans(&prefix).await.iter().filter_map(path).collect()
}

/// They leave the storage, so the caller must keep them at once.
pub async fn take_orphans(space: WorkspaceState, path: &WsPath) -> Vec<Draft> {
    let prefix = prefix(space, path);
    let take = |key: &String| storage::recall(key).inspect(|_| storage::forget(key));
    orphans(&prefix).await.iter().filter(|key| file_of(key) == prefix).filter_map(take).collect()
}

impl Slot {
    pub fn new(space: WorkspaceState, path: &WsPath) -> Self {
        let mark = (js_sys::Math::random() * js_sys::Number::MAX_SAFE_INTEGER) as u64;
        let key = format!("{}#{mark:x}", prefix(space, path));
        Self { release: glue::hold_draft(&key), key }
    }

    /// Whether there was room.
    pub fn keep(&self, draft: &Draft) -> bool {
        // Without what was sent, the worst is a conflict with that very save.
        let shorter = || Draft { base: draft.base.clone(), text: draft.text.clone(), sent: None };
        storage::remember(&self.key, draft) || (draft.sent.is_some() && self.keep(&shorter()))
    }

    pub fn clear(&self) {
        storage::forget(&self.key);
    }

    pub fn release(&self) {
        let _ = self.release.call0(&wasm_bindgen::JsValue::NULL);
    }
}
