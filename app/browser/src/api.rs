//! Calls to the public API.

use std::cell::Cell;
use std::time::Duration;

use choir_api::endpoints::{self, Raw, Route};
use choir_api::http::API;
use choir_api::{Envelope, ErrorCode, ErrorDetail, ErrorReply, Page, RunId};
use futures::future::LocalBoxFuture;
use gloo_net::http::{Request, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The workspace's machine is down, or is handing it over. Asking again will work in time.
pub const AWAY: [ErrorCode; 2] = [ErrorCode::HostDown, ErrorCode::Moving];

thread_local! {
    static UNDER_WAY: Cell<usize> = const { Cell::new(0) };
    /// While set, no request is sent: it would only be refused, and each refusal would begin the
    /// way to the sign-in page anew.
    static IS_LEAVING: Cell<bool> = const { Cell::new(false) };
}
const LOOK_EVERY: Duration = Duration::from_millis(50);
const LOOKS_BEFORE_SIGNING_OUT: usize = 40;

struct UnderWay;

impl Drop for UnderWay {
    fn drop(&mut self) {
        UNDER_WAY.set(UNDER_WAY.get() - 1);
    }
}

pub type Problem = ErrorDetail;
pub type Outcome<T> = Result<T, Problem>;

/// A problem that arose in the browser.
pub fn problem(message: impl Into<String>) -> Problem {
    Problem {
        code: ErrorCode::Unknown,
        message: message.into(),
        conflicts: Vec::new(),
        writers: Vec::new(),
        probes: Vec::new(),
    }
}

pub fn unreachable<E>(_: E) -> Problem {
    Problem {
        code: ErrorCode::Unreachable,
        ..problem("The Choir server cannot be reached. Check your connection, then try again.")
    }
}

/// Text as the value of a query's parameter.
pub fn encoded(text: &str) -> String {
    js_sys::encode_uri_component(text).into()
}

pub fn request<Q, R>(route: impl AsRef<Route<Q, R>>) -> RequestBuilder {
    builder(&route.as_ref().method(), route.as_ref().path())
}

fn builder(method: &str, path: &str) -> RequestBuilder {
    RequestBuilder::new(&format!("{API}{}", if stays_in_place(path) { path } else { "/" }))
        .method(method.parse().unwrap_or_default())
}

/// A saved window's subject goes into paths, and a customised desktop can write any subject.
fn stays_in_place(path: &str) -> bool {
    let before_query = path.split('?').next().unwrap_or_default();
    !before_query.contains(|c: char| c == '\\' || c.is_ascii_control() || c == ' ')
        && before_query.split('/').all(|part| part.to_ascii_lowercase().replace("%2e", ".") != "..")
}

/// Once what is under way has been answered.
pub async fn sign_out() -> Outcome<()> {
    IS_LEAVING.set(true);
    for _ in (0..LOOKS_BEFORE_SIGNING_OUT).take_while(|_| UNDER_WAY.get() > 0) {
        super::tasks::sleep(LOOK_EVERY).await;
    }
    let outcome = exchange(request(endpoints::sign_out()).build()).await;
    IS_LEAVING.set(outcome.is_ok());
    outcome.map(|_| super::go_home())
}

pub async fn send(request: Result<Request, gloo_net::Error>) -> Outcome<Response> {
    while IS_LEAVING.get() {
        super::tasks::sleep(LOOK_EVERY).await;
    }
    UNDER_WAY.set(UNDER_WAY.get() + 1);
    let _counted = UnderWay;
    exchange(request).await
}

async fn exchange(request: Result<Request, gloo_net::Error>) -> Outcome<Response> {
    let response = request.map_err(unreachable)?.send().await.map_err(unreachable)?;
    if response.ok() {
        return Ok(response);
    }
    let status = response.status();
    let reply: ErrorReply = read(response).await.map_err(|_| {
        problem(format!(
            "Something between you and Choir answered {status}. Check the proxy, then try again."
        ))
    })?;
    if reply.error.code == ErrorCode::Unauthenticated && !IS_LEAVING.replace(true) {
        super::go_home();
    }
    Err(reply.error)
}

/// For an endpoint that takes no body.
pub async fn call<R: DeserializeOwned>(route: impl AsRef<Route<(), R>>) -> Outcome<R> {
    let route = route.as_ref();
    read(with_touch(&route.method(), route.path(), None).await?).await
}

pub async fn submit<Q: Serialize, R: DeserializeOwned>(
    route: impl AsRef<Route<Q, R>>,
    body: &Q,
) -> Outcome<R> {
    let (route, json) = (route.as_ref(), serde_json::to_string(body).ok());
    read(with_touch(&route.method(), route.path(), json).await?).await
}

pub async fn bytes(route: &Route<(), Raw>) -> Outcome<Vec<u8>> {
    send(request(route).build()).await?.binary().await.map_err(unreachable)
}

/// `None` if there are more than `most`, which are then not fetched.
pub async fn few_bytes(route: &Route<(), Raw>, most: usize) -> Outcome<Option<Vec<u8>>> {
    let response = send(request(route).build()).await?;
    if response.headers().get("content-length").and_then(|size| size.parse().ok())
        > Some(most as u64)
    {
        response.body().inspect(|body| drop(body.cancel()));
        return Ok(None);
    }
    response.binary().await.map(Some).map_err(unreachable)
}

/// Up to `pages` pages of a list, as one.
pub async fn list<T: DeserializeOwned>(
    route: impl AsRef<Route<(), Page<T>>>,
    pages: usize,
) -> Outcome<Page<T>> {
    let mut all = call(&route).await?;
    for _ in 1..pages {
        let Some(cursor) = &all.next else { break };
        let page = call(route.as_ref().clone().query(format!("cursor={cursor}"))).await?;
        all.items.extend(page.items);
        all.next = page.next;
    }
    Ok(all)
}

/// Not through [`list`] in each crate, which would put another copy of every event's parser in the wasm.
pub fn run_events(run: &RunId) -> LocalBoxFuture<'static, Outcome<Vec<Envelope>>> {
    let route = endpoints::run_events(run);
    Box::pin(async move { Ok(list(route, usize::MAX).await?.items) })
}

/// If the route wants a fresh passkey touch, the person is asked for one.
async fn with_touch(method: &str, path: &str, json: Option<String>) -> Outcome<Response> {
    let attempt = || {
        let request = builder(method, path);
        send(match &json {
            Some(json) => request.header("content-type", "application/json").body(json),
            None => request.build(),
        })
    };
    match attempt().await {
        Err(problem) if problem.code == ErrorCode::TouchRequired => {
            futures::FutureExt::boxed_local(super::passkeys::touch()).await?;
            attempt().await
        }
        outcome => outcome,
    }
}

/// No content reads as `()`.
pub async fn read<T: DeserializeOwned>(response: Response) -> Outcome<T> {
    let text = response.text().await.map_err(unreachable)?;
    serde_json::from_str(if text.is_empty() { "null" } else { &text }).map_err(|_| {
        problem(
            "The server's answer could not be read. Choir may have been updated; reload the page.",
        )
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_subject_can_lead_a_request_to_another_route() {
        for path in [
            "/runs/../sign-out",
            "/runs/..\\sign-out?",
            "/runs/.%2E/x",
            "/runs/.\t./x",
            "/runs/.. ",
        ] {
            assert!(!super::stays_in_place(path), "{path}");
        }
        assert!(super::stays_in_place("/workspaces/a/files/a..b/...?q=../ x"));
    }
}
