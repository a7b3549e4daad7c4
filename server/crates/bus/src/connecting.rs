//! Connections: one for everything, or in operator mode one for each account.

use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, ServerAddr};
use choir_api::UserId;
use percent_encoding::percent_decode_str;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::operator::SAVE_ACCOUNT;
use crate::{Account, Nats, Result, failed};

const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// The last attempt at a connection, and when to make the next.
type Kept = Mutex<Option<(std::result::Result<Client, String>, Option<Instant>)>>;

pub struct Connector {
    nats: Nats,
    service: Kept,
    system: Kept,
}

pub fn is_connected(client: &Client) -> bool {
    client.connection_state() == State::Connected
}

impl Connector {
    pub fn new(nats: Nats) -> Self {
        Self { nats, service: Kept::default(), system: Kept::default() }
    }

    /// When a connection that is made now should be replaced: at half of its credential's life.
    pub fn renewal(&self) -> Option<Instant> {
        self.nats.operator.as_ref().map(|_| Instant::now() + self.nats.credential_lifetime / 2)
    }

    pub async fn service(&self) -> Result<Client> {
        self.kept(&self.service, Account::Service).await
    }

    pub async fn of_user(&self, user: &UserId) -> Result<Client> {
        if self.nats.operator.is_none() {
            return self.service().await;
        }
        // Each time, since NATS may have lost its folder, or the user have been enabled again.
        let account = Account::User(user.clone());
        self.save_account(&account, false).await?;
        self.connect(&account).await
    }

    pub async fn save_account(&self, account: &Account, is_revoked: bool) -> Result<()> {
        let Some(operator) = &self.nats.operator else { return Ok(()) };
        let (system, jwt) = (
            self.kept(&self.system, Account::System).await?,
            operator.account_jwt(account, is_revoked)?,
        );
        let reply = system.request(SAVE_ACCOUNT, jwt.into()).await.map_err(failed)?;
        let reply: serde_json::Value = serde_json::from_slice(&reply.payload).map_err(failed)?;
        reply.get("error").map_or(Ok(()), |error| Err(failed(error)))
    }

    async fn kept(&self, slot: &Kept, account: Account) -> Result<Client> {
        let mut slot = slot.lock().await;
        let was_failing = matches!(*slot, Some((Err(_), _)));
        slot.take_if(|(client, until)| {
            until.is_some_and(|until| until <= Instant::now())
                || client.as_ref().is_ok_and(|client| !is_connected(client))
        });
        let (client, _) = match &mut *slot {
            Some(kept) => kept,
            None => slot.insert(match self.connect(&account).await {
                Ok(client) => (Ok(client), self.renewal()),
                Err(error) => {
                    if !was_failing {
                        tracing::warn!(
                            "{error}. Events come through the database until it is back."
                        );
                    }
                    (Err(error.0), Some(Instant::now() + RETRY_AFTER))
                }
            }),
        };
        client.clone().map_err(failed)
    }

    async fn connect(&self, account: &Account) -> Result<Client> {
        let Nats { urls, operator, credential_lifetime } = &self.nats;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = urls.first().map(|url| (decoded(url.username()), url.password().map(decoded)));
        let options = match (operator, login) {
            (Some(operator), _) => operator.credential(account, *credential_lifetime)?.options(),
            (_, Some((name, Some(password)))) => {
                ConnectOptions::with_user_and_password(name, password)
            }
            (_, Some((token, None))) if !token.is_empty() => ConnectOptions::with_token(token),
            _ => ConnectOptions::new(),
        };
        let servers: Vec<ServerAddr> = urls
            .iter()
            .cloned()
            .map(ServerAddr::from_url)
            .collect::<std::io::Result<_>>()
            .map_err(failed)?;
        // A lost connection is replaced and not resumed, since its credential may have expired.
        let options = options
            .name("choir")
            .no_echo()
            .max_reconnects(1)
            .ping_interval(Duration::from_secs(10));
        options
            .connection_timeout(ANSWER_WITHIN)
            .request_timeout(Some(ANSWER_WITHIN))
            .connect(servers)
            .await
            .map_err(failed)
    }
}
