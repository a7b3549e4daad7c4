//! What one node asks of another, apart from the requests that it passes on.

use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use choir_api::{CredentialId, ErrorReply, Host, TaskId, UserId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Cluster, ClusterError, Result};

pub const CALL: &str = "/call";
const ANSWER_BYTES: usize = 16 << 20;
/// For a call to every node, which one slow node must not hold up.
const ALL_WITHIN: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Answered with the key that seals secrets, in hex.
    Key,
    Isolation,
    /// Answered with whether a desktop or a script follows their events there.
    IsFollowed(UserId),
    /// Answered with their workspaces whose sandboxes run there.
    Running(UserId),
    /// A credential has been revoked.
    Recheck,
    /// Their model, variables or set-up have changed.
    ProvisionAnew(UserId),
    /// Answered with whether that built environment is there.
    HasRoot(String),
    /// The user has been disabled.
    StopAllOf(UserId),
    CancelTask(UserId, TaskId),
    Tool {
        credential: CredentialId,
        name: String,
        arguments: serde_json::Value,
    },
}

pub fn post(path: &'static str, body: &impl Serialize) -> Request {
    let mut request = Request::new(Body::from(serde_json::json!(body).to_string()));
    (*request.method_mut(), *request.uri_mut()) =
        (Method::POST, axum::http::Uri::from_static(path));
    request
}

pub async fn answer_in<T: DeserializeOwned>(reply: Response) -> Result<T> {
    let unreadable = |why: String| {
        ClusterError::Refused(format!(
            "Another node's answer cannot be read: {why}. Run the same version of Choir on each."
        ))
    };
    let (is_fine, body) =
        (reply.status().is_success(), axum::body::to_bytes(reply.into_body(), ANSWER_BYTES).await);
    let body = body.map_err(|error| unreadable(error.to_string()))?;
    match serde_json::from_slice::<ErrorReply>(&body) {
        Ok(ErrorReply { error }) if !is_fine => Err(ClusterError::Refused(error.message)),
        _ => serde_json::from_slice(&body).map_err(|error| unreadable(error.to_string())),
    }
}

impl Cluster {
    pub async fn ask<T: DeserializeOwned>(&self, host: &Host, call: &Call) -> Result<T> {
        self.exchange(host, post(CALL, call)).await
    }

    pub async fn exchange<T: DeserializeOwned>(&self, host: &Host, request: Request) -> Result<T> {
        answer_in(self.send(host, request).await?).await
    }

    /// Of those that answer soon.
    pub async fn ask_others<T: DeserializeOwned>(&self, call: Call) -> Vec<T> {
        let others: Vec<Host> = self
            .nodes()
            .iter()
            .filter(|node| node.id != *self.id() && self.answers(node))
            .map(|node| node.host())
            .collect();
        let answers =
            others.iter().map(|host| tokio::time::timeout(ALL_WITHIN, self.ask(host, &call)));
        futures::future::join_all(answers).await.into_iter().flatten().flatten().collect()
    }
}
