//! The gutter's marks for the lines that have changed.

use choir_api::{Event, endpoints, limits};
use choir_browser::api;
use choir_browser::tasks::{Fetched, effect};
use choir_desktop::WindowHandle;
use leptos::prelude::*;

use super::buffer::Buffer;
use crate::ui::codec::codec;

/// Against git's last commit or, where git has none of it, the file as it was opened.
pub fn mark_changes(window: WindowHandle, buffer: Buffer, is_shown: Signal<bool>) {
    let (space, committed, opened) = (window.space, Trigger::new(), StoredValue::new(None));
    window.desktop.live.listen(move |envelope| {
        if let Event::CheckpointCreated { workspace_id, checkpoint } = &envelope.event {
            (*workspace_id == space.id() && !checkpoint.git.is_empty()).then(|| committed.notify());
        }
    });
    let encoding = Memo::new(move |_| buffer.form.get().encoding);
    let is_wanted = Memo::new(move |_| is_shown.get() && !window.desktop.is_customised());
    let base = Fetched::new(move || {
        committed.track();
        let route =
            endpoints::git_file(space.id()).query(format!("path={}", buffer.path.get().encoded()));
        let (is_wanted, encoding) = (is_wanted.get(), encoding.get());
        async move {
            if !is_wanted {
                return Ok(None);
            }
            let (bytes, decode) =
                (api::few_bytes(&route, limits::WRITER_FILE_BYTES).await?, codec().await?.decode);
            let text = bytes
                .filter(|bytes| !bytes.is_empty())
                .and_then(|bytes| decode(&bytes, Some(encoding)));
            Ok(text.map(|(text, _)| text))
        }
    });
    effect(move || {
        let editor = is_shown.get().then(|| buffer.editor())??;
        let opened = opened.write_value().get_or_insert_with(|| buffer.saved_text()).clone();
        editor.compare_with(&base.read(Clone::clone).flatten().unwrap_or(opened));
        Some(())
    });
}
