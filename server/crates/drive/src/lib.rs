//! A workspace over WebDAV. dav-server speaks the protocol, and the daemon has the files.

mod file;
mod fs;
mod memory;
mod names;
mod replacing;
mod xml;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use choir_api::{WorkspaceId, WsPath};
use choir_daemon_rpc::Sandbox;
use choir_workspaces::{Result, Workspace};
use dav_server::davpath::DavPath;
use dav_server::{DavHandler, DavMethodSet};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::fs::WorkspaceFs;
use crate::memory::Memory;
use crate::replacing::Replacing;

/// Of any request but a PUT. It is read before history is locked, so a slow client holds nothing up.
const REQUEST_BYTES: usize = 64 * 1024;
/// Some clients leave spaces, and all that is not ASCII, as they are in a destination.
const SENT_RAW: &AsciiSet = &CONTROLS.add(b' ');
const TOO_COMPLEX: &str = "The XML has a DOCTYPE, or too many levels or namespaces.";

type Mounted = (Weak<Workspace>, Arc<Memory>);

#[derive(Default)]
pub struct Drives(Mutex<HashMap<WorkspaceId, Mounted>>);

impl Drives {
    fn memory_of(&self, workspace: &Arc<Workspace>) -> Arc<Memory> {
        let mut all = self.0.lock();
        all.retain(|_, (workspace, _)| workspace.strong_count() > 0);
        let (known, memory) = all.entry(workspace.info.id.clone()).or_default();
        *known = Arc::downgrade(workspace);
        memory.clone()
    }

    pub async fn serve(&self, workspace: Arc<Workspace>, request: Request) -> Result<Response> {
        let memory = self.memory_of(&workspace);
        let (prefix, (mut head, mut body)) =
            (format!("/dav/{}", workspace.info.id), request.into_parts());
        let method = head.method.to_string();
        let mut has_xml = false;
        if method != "PUT" {
            let Ok(bytes) = axum::body::to_bytes(body, REQUEST_BYTES).await else {
                return Ok((StatusCode::PAYLOAD_TOO_LARGE, "Only a PUT can be over 64 KiB.")
                    .into_response());
            };
            if !xml::is_modest(&bytes) {
                return Ok((StatusCode::BAD_REQUEST, TOO_COMPLEX).into_response());
            }
            (has_xml, body) = (!bytes.is_empty(), bytes.into());
        }
        // With this, the library lists a whole tree at once.
        head.headers.remove("x-litmus");

        let agent = head.headers.get(header::USER_AGENT).map_or(&b""[..], HeaderValue::as_bytes);
        let lease = workspace.sandbox().await?;
        let fs = WorkspaceFs {
            sandbox: lease.client(),
            workspace: workspace.clone(),
            memory,
            is_finder: agent.starts_with(b"WebDAVFS"),
            is_locking: method == "LOCK",
            replacing: None,
            is_conditional: head.headers.contains_key(header::IF_MATCH),
        };
        let mut paths = Vec::new();
        if let Some((path, uri)) = fs.respell(&head.uri, &prefix).await {
            paths.push(path);
            // A listing must answer under the name that was asked for.
            if method != "PROPFIND" {
                head.uri = uri;
            }
        }
        if matches!(method.as_str(), "COPY" | "MOVE")
            && let Some(given) = head.headers.get_mut("destination")
            && let Ok(uri) = Uri::try_from(percent_encode(given.as_bytes(), SENT_RAW).to_string())
            && let Some((path, uri)) = fs.respell(&uri, &prefix).await
            && let Ok(respelt) = uri.to_string().parse()
        {
            paths.push(path);
            *given = respelt;
        }
        let held = fs.memory.expire_locks().await;
        if method == "LOCK" {
            // With no body, it renews a lock.
            if (has_xml && held >= memory::LOCKS) || !fs.memory.note_lock(head.uri.path(), &prefix)
            {
                return Ok((
                    StatusCode::INSUFFICIENT_STORAGE,
                    "Too many files are locked. Close some.",
                )
                    .into_response());
            }
            // The library caps only a number of seconds.
            if !head
                .headers
                .get("timeout")
                .is_some_and(|time| time.as_bytes().starts_with(b"Second-"))
            {
                head.headers.insert("timeout", HeaderValue::from_static("Second-600"));
            }
        }
        let request = Request::from_parts(head, body);
        let label = match (method.as_str(), &paths[..]) {
            // The destination is cleared first, which must never take the source with it.
            ("MOVE" | "COPY", [from, to])
                if from.is_within(to) || (method == "MOVE" && to.is_within(from)) =>
            {
                return Ok(StatusCode::FORBIDDEN.into_response());
            }
            ("DELETE", [path]) if path.is_root() => {
                return Ok(StatusCode::FORBIDDEN.into_response());
            }
            ("MOVE", [from, to]) => format!("Moved {from} to {to}"),
            ("COPY", [from, to]) => format!("Copied {from} to {to}"),
            ("MOVE" | "COPY", _) => {
                return Ok(
                    (StatusCode::BAD_REQUEST, "Give a Destination in this drive.").into_response()
                );
            }
            ("DELETE", [path]) => format!("Deleted {path}"),
            ("MKCOL", [path]) => format!("Made the folder {path}"),
            ("LOCK", [path]) => format!("Made {path}"),
            _ => return Ok(answer(fs, prefix, request).await),
        };
        let replacing = match (method.as_str(), &paths[..]) {
            ("MOVE" | "COPY", [from, to]) => Some(Arc::new(Replacing::new(from, to)?)),
            _ => None,
        };
        let change = async |sandbox: Arc<Sandbox>| {
            let fs = WorkspaceFs { sandbox, replacing, ..fs };
            // The work goes on while the answer is written, so that is awaited too.
            let (head, body) = answer(fs.clone(), prefix, request).await.into_parts();
            let body = body.collect().await.map(|whole| whole.to_bytes()).unwrap_or_default();
            if let Some(replacing) = &fs.replacing {
                replacing
                    .finish(
                        &fs,
                        matches!(head.status, StatusCode::CREATED | StatusCode::NO_CONTENT),
                    )
                    .await;
            }
            Response::from_parts(head, body.into())
        };
        workspace.files.change_from_drive(&label, paths, change).await
    }
}

fn path_in(uri_path: &str, prefix: &str) -> Option<DavPath> {
    let mut path = DavPath::new(uri_path).ok()?;
    path.set_prefix(prefix).ok().map(|()| path)
}

fn workspace_path(path: &DavPath) -> dav_server::fs::FsResult<WsPath> {
    WsPath::parse([b".", path.as_bytes()].concat()).or(Err(dav_server::fs::FsError::PathTooLong))
}

async fn answer(fs: WorkspaceFs, prefix: String, request: Request) -> Response {
    let is_download = request.method() == "GET" || request.method() == "HEAD";
    let handler = DavHandler::builder()
        .strip_prefix(prefix)
        .locksystem(fs.memory.locks.clone())
        .filesystem(Box::new(fs));
    let mut response = handler
        .methods(DavMethodSet::WEBDAV_RW)
        .hide_symlinks(false)
        .build_handler()
        .handle(request)
        .await
        .map(Body::new);
    // A browser remembers the password, and must never run a workspace's script as ours.
    if is_download
        && !response
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"))
    {
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
    }
    response
}
