//! A worker's first contact. Its token names the servers by their keys, and holds a secret that
//! works once.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use choir_api::NodeId;
use choir_base::{new_id, secret_hash};
use choir_store::Store;
use serde::{Deserialize, Serialize};

use crate::calls::{answer_in, post};
use crate::{Cluster, ClusterError, Identity, Result, link};

pub const JOIN: &str = "/join";
const PREFIX: &str = "choir_worker_";
const LIFETIME: Duration = Duration::from_secs(60 * 60);
const NAMED_SERVERS: usize = 3;

#[derive(Serialize, Deserialize)]
struct Token {
    secret: String,
    /// Each with the address of its link.
    servers: Vec<(NodeId, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Joining {
    secret: String,
    name: String,
}

/// What a worker keeps. It reads all else from the database.
#[derive(Serialize, Deserialize)]
pub struct Joined {
    pub database_url: String,
}

fn refusal(why: impl ToString) -> ClusterError {
    ClusterError::Refused(why.to_string())
}

pub async fn issue_token(store: &Store) -> Result<String> {
    let mut servers = store.nodes().await?;
    servers.retain(|node| !node.is_worker && node.up);
    servers.sort_by_key(|node| node.silent_for);
    let servers: Vec<_> =
        servers.into_iter().take(NAMED_SERVERS).map(|node| (node.id, node.address)).collect();
    if servers.is_empty() {
        return Err(refusal(
            "No server is running for a worker to join. Start `choir serve` first.",
        ));
    }
    let (token, mut tx) =
        (Token { secret: new_id(), servers }, store.write_for_key("join tokens").await?);
    tx.insert_join_token(&secret_hash(&token.secret), LIFETIME).await?;
    tx.commit().await?;
    Ok(format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(serde_json::json!(token).to_string())))
}

pub async fn join(identity: &Identity, token: &str, name: String) -> Result<Joined> {
    let read =
        || serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.strip_prefix(PREFIX)?).ok()?).ok();
    let Token { secret, servers } = read().ok_or_else(|| {
        refusal("That is not a whole worker token. Copy all that `choir worker token` printed.")
    })?;
    let (joining, mut failures) = (Joining { secret, name }, Vec::new());
    for (server, address) in servers {
        let exchange = async {
            link::connect(identity, &server, &address)
                .await?
                .send_request(post(JOIN, &joining))
                .await
                .map_err(std::io::Error::other)
        };
        match exchange.await {
            Ok(reply) => return answer_in(reply.map(axum::body::Body::new)).await,
            Err(error) => failures.push(format!("{address} ({error})")),
        }
    }
    Err(refusal(format!(
        "No server can be reached at {}. Set `link_listen` there to an address that this machine reaches, then make a new token.",
        failures.join(" or ")
    )))
}

impl Cluster {
    pub async fn admit(&self, worker: &NodeId, Joining { secret, name }: Joining) -> Result<()> {
        // Anyone can get this far, so it must not take the lock that holds up every writer.
        let (name, mut tx) = (
            choir_api::checked_name(&name).map_err(refusal)?,
            self.store.write_for(&choir_api::UserId(worker.0.clone())).await?,
        );
        if !tx.use_join_token(&secret_hash(&secret)).await? {
            return Err(refusal(
                "That token was used or has expired. Make another with `choir worker token`.",
            ));
        }
        tx.enrol_node(worker, name, true, "", "").await?;
        Ok(tx.commit().await?)
    }
}
