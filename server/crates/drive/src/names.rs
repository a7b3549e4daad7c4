//! One file to a name, in whichever Unicode form a client spells it.

use axum::http::Uri;
use choir_api::WsPath;
use dav_server::davpath::DavPath;
use dav_server::fs::{FsError, FsResult};
use unicode_normalization::UnicodeNormalization;

use crate::fs::WorkspaceFs;

impl WorkspaceFs {
    /// What `uri` names, and its address as it is spelt on disk, so that one lock covers every spelling.
    pub async fn respell(&self, uri: &Uri, prefix: &str) -> Option<(WsPath, Uri)> {
        let asked = crate::path_in(uri.path(), prefix)?;
        let path = self.locate(&asked).await.ok()?;
        if path == crate::workspace_path(&asked).ok()? {
            return Some((path, uri.clone()));
        }
        let uri =
            format!("{prefix}/{}{}", path.encoded(), if asked.is_collection() { "/" } else { "" });
        Some((path, uri.parse().ok()?))
    }
    /// The path as it is spelt on disk, as far as it exists.
    pub async fn locate(&self, path: &DavPath) -> FsResult<WsPath> {
        let mut found = WsPath::root();
        for name in crate::workspace_path(path)?.names() {
            let mut chosen = found.join(name).or(Err(FsError::PathTooLong))?;
            if let Some(text) = str::from_utf8(name).ok().filter(|text| !text.is_ascii()) {
                let forms = [text.into(), text.nfc().collect(), text.nfd().collect::<String>()]
                    .map(|form| found.join(form.as_bytes()));
                // Finder takes accents apart, and nobody types a name that way.
                if let (true, Ok(composed)) = (self.is_finder, &forms[1]) {
                    chosen = composed.clone();
                }
                for form in forms.into_iter().flatten() {
                    if self.stat(&form, false).await.is_ok() {
                        chosen = form;
                        break;
                    }
                }
            }
            found = chosen;
        }
        Ok(found)
    }
}
