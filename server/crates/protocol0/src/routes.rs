//! Protocol 0's routes. Some say `ok` and some `success`, as the protocol has it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, RawQuery, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use bytes::Bytes;
use choir_agents::pi::{Delivery, Prompt};
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Daemon;
use crate::access::{Expiry, guard};
use crate::credentials::Credentials;
use crate::git::{Checkpointing, Wanted};

const BODY_BYTES: usize = 16 * 1024 * 1024;
const HEARTBEAT_EVERY: Duration = Duration::from_secs(15);

type Shared = State<Arc<Daemon>>;
type Body = Result<Bytes, BytesRejection>;
type Reply = Result<Json<Value>, Refusal>;

pub struct Refusal(StatusCode, Value);

impl Refusal {
    pub fn new(status: StatusCode, error: &str, detail: impl ToString) -> Self {
        Self(status, json!({"ok": false, "error": error, "detail": detail.to_string()}))
    }

    fn of_command(self) -> Self {
        Self(
            self.0,
            json!({"success": false, "error": self.1["error"], "detail": self.1["detail"]}),
        )
    }

    fn inner(daemon: &Daemon, error: &str, detail: &str) -> Self {
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            error,
            daemon.log.secrets.lock().scrubbed(detail),
        )
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(self.1)).into_response()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Init {
    workspace: Workspace,
    git_checkpoint: Option<Checkpointing>,
    #[serde(default)]
    agent: Value,
    cors: Option<Cors>,
    prompt: Option<Prompt>,
}

#[derive(Deserialize)]
struct Workspace {
    repos: Vec<Wanted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cors {
    allowed_origins: Vec<String>,
}

pub fn router(daemon: Arc<Daemon>) -> Router {
    let refuse = |status, error| {
        async move || {
            Refusal::new(
                status,
                error,
                "The routes are POST /credentials, /init, /prompt, /abort and /shutdown, and GET /stream and /health.",
            )
        }
    };
    Router::new()
        .route("/credentials", post(credentials))
        .route("/init", post(init))
        .route("/prompt", post(prompt))
        .route("/abort", post(abort))
        .route("/shutdown", post(shutdown))
        .route("/stream", get(follow))
        .route("/health", get(Json(json!({"ok": true}))))
        .method_not_allowed_fallback(refuse(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"))
        .fallback(refuse(StatusCode::NOT_FOUND, "not_found"))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(middleware::from_fn_with_state(daemon.clone(), guard))
        .with_state(daemon)
}

/// `malformed` is the error for what is not JSON, and `unfit` for JSON of another shape.
fn read<T: DeserializeOwned>(body: Body, malformed: &str, unfit: &str) -> Result<T, Refusal> {
    let body = body.map_err(|refusal| {
        Refusal::new(
            refusal.status(),
            "unreadable_body",
            "The body was cut short, or is over 16 MiB.",
        )
    })?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    let refuse = |error, detail| Refusal::new(StatusCode::BAD_REQUEST, error, detail);
    let value: Value = serde_json::from_slice(body)
        .map_err(|error| refuse(malformed, format!("The body is not valid JSON: {error}.")))?;
    if !value.is_object() {
        return Err(refuse(unfit, "The body must be a JSON object.".into()));
    }
    serde_json::from_value(value).map_err(|error| {
        // It quotes a value of the wrong type, which may be a key.
        let why = error.to_string();
        let why = why
            .rsplit_once(", expected ")
            .map_or(why.clone(), |(_, expected)| format!("a field must be {expected}"));
        refuse(unfit, format!("The body does not fit this route: {why}."))
    })
}

async fn credentials(State(daemon): Shared, body: Body) -> Reply {
    const UNFIT: &str = "invalid_credentials_payload";
    let given: Credentials = read(body, "invalid_json", UNFIT)?;
    let environment = given
        .into_environment()
        .map_err(|why| Refusal::new(StatusCode::BAD_REQUEST, UNFIT, why))?;
    daemon.log.secrets.lock().add(environment.secrets());
    *daemon.environment.lock() = environment;
    daemon.stop_agent().await;
    daemon.log.daemon_event("sandbox_ready", json!({}));
    Ok(Json(json!({"ok": true})))
}

async fn init(State(daemon): Shared, body: Body) -> Reply {
    const UNFIT: &str = "invalid_init_payload";
    let init: Init = read(body, "invalid_json", UNFIT)?;
    let (checkpointing, unfit) = (init.git_checkpoint.unwrap_or_default(), |why| {
        Refusal::new(StatusCode::BAD_REQUEST, UNFIT, why)
    });
    checkpointing.check().map_err(unfit)?;
    if init.agent["mode"].as_str().is_some_and(|mode| mode != "pi-rpc") {
        return Err(unfit("Choir has no mock mode. Use `pi-rpc` for `agent.mode`."));
    }
    // On its own task, so that a caller who hangs up leaves no half-made clone.
    let work = tokio::spawn(async move {
        let (mut repositories, mut states) = (daemon.repositories.lock().await, Vec::new());
        repositories.checkpointing = checkpointing;
        init.cors
            .into_iter()
            .for_each(|cors| *daemon.allowed_origins.lock() = cors.allowed_origins);
        for wanted in &init.workspace.repos {
            states.push(daemon.clone_repository(&mut repositories, wanted).await.map_err(
                |why| {
                    daemon.log.daemon_event(
                        "repo_clone_error",
                        json!({"repoId": wanted.id, "error": why}),
                    );
                    let mut refusal = Refusal::inner(&daemon, "repo_clone_error", &why);
                    refusal.1["repoId"] = json!(wanted.id);
                    refusal
                },
            )?);
        }
        drop(repositories);
        daemon.log.daemon_event("init_complete", json!({}));
        if let Some(first) = init.prompt {
            let first = Prompt {
                streaming_behavior: first.streaming_behavior.or(Some(Delivery::FollowUp)),
                ..first
            };
            daemon
                .prompt(first)
                .await
                .map_err(|why| Refusal::inner(&daemon, "provider_error", &why))?;
        }
        Ok(Json(json!({"ok": true, "workspace": {"repos": states}})))
    });
    work.await.unwrap_or_else(|panic| {
        Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", panic))
    })
}

async fn prompt(State(daemon): Shared, body: Body) -> Reply {
    const UNFIT: &str = "invalid_prompt_payload";
    let prompt = read(body, UNFIT, UNFIT).map_err(Refusal::of_command)?;
    answer(&daemon, "prompt", daemon.prompt(prompt).await)
}

async fn abort(State(daemon): Shared) -> Reply {
    // On its own task, so that a hung agent is ended even if the caller gives up first.
    let aborting = daemon.clone();
    let outcome = tokio::spawn(async move { aborting.abort().await }).await;
    answer(&daemon, "abort", outcome.unwrap_or_else(|panic| Err(panic.to_string())))
}

fn answer(daemon: &Daemon, command: &str, outcome: Result<(), String>) -> Reply {
    outcome
        .map(|()| Json(json!({"success": true, "command": command})))
        .map_err(|why| Refusal::inner(daemon, "provider_error", &why).of_command())
}

async fn shutdown(State(daemon): Shared) -> Json<Value> {
    daemon.stopping.cancel();
    Json(json!({"ok": true}))
}

async fn follow(
    State(daemon): Shared,
    Extension(Expiry(expiry)): Extension<Expiry>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> impl IntoResponse {
    let given = |name: &str| {
        query.as_deref()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    };
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok());
    let cursor: u64 =
        resumed.or(given("cursor")).and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
    let entries = daemon.log.subscribe();
    let last = if matches!(given("follow"), Some("1" | "true")) {
        u64::MAX
    } else {
        entries.borrow().last_cursor
    };
    let beats =
        tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT_EVERY, HEARTBEAT_EVERY);
    let events = stream::unfold(
        (entries, cursor, beats),
        move |(mut entries, cursor, mut beats)| async move {
            if cursor >= last {
                return None;
            }
            let next = async {
                entries
                    .wait_for(|all| all.last_cursor > cursor || all.is_closed)
                    .await
                    .ok()?
                    .after(cursor)
            };
            let (cursor, event) = tokio::select! {
                biased;
                _ = beats.tick() => (cursor, Event::default().event("heartbeat").data(json!({"cursor": cursor}).to_string())),
                next = next => next.map(|(cursor, data)| (cursor, Event::default().id(cursor.to_string()).data(data)))?,
            };
            Some((Ok::<_, Infallible>(event), (entries, cursor, beats)))
        },
    );
    let lasts = Duration::try_from_secs_f64(
        (expiry - jsonwebtoken::get_current_timestamp() as f64).max(0.0),
    )
    .unwrap_or(Duration::MAX);
    ([("x-accel-buffering", "no")], Sse::new(events.take_until(tokio::time::sleep(lasts))))
}
