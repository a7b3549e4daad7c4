//! Operator mode: NATS trusts one key, which signs an account for each user.
//!
//! Each account's key is derived from the operator's, so there is nothing more to store.

use std::str::FromStr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use choir_api::UserId;
use choir_base::{new_id, now_ms};
use nkeys::{KeyPair, KeyPairType};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Result, failed, subject_of, work};

pub const SAVE_ACCOUNT: &str = "$SYS.REQ.CLAIMS.UPDATE";
const UNLIMITED: i64 = -1;

#[derive(Clone)]
pub struct Operator(KeyPair);

#[derive(Clone, PartialEq)]
pub enum Account {
    /// NATS's own, through which the others are saved.
    System,
    /// Holds the queue of work, and nothing of any user's.
    Service,
    User(UserId),
}

pub struct Credential {
    pub jwt: String,
    key: KeyPair,
}

impl FromStr for Operator {
    type Err = &'static str;

    fn from_str(seed: &str) -> std::result::Result<Self, Self::Err> {
        let key = KeyPair::from_seed(seed)
            .ok()
            .filter(|key| key.key_pair_type() == KeyPairType::Operator);
        key.map(Self).ok_or("it must be the key that `choir nats setup` wrote")
    }
}

impl Account {
    fn name(&self) -> String {
        match self {
            Self::System => "SYS".into(),
            Self::Service => "choir".into(),
            Self::User(id) => format!("user {id}"),
        }
    }

    /// What its connections may publish to, and subscribe to.
    fn subjects(&self) -> [Vec<String>; 2] {
        let inbox = || "_INBOX.>".to_owned();
        match self {
            Self::System => [vec![SAVE_ACCOUNT.into()], vec![inbox()]],
            Self::Service => [vec![work::SUBJECT.into(), "$JS.>".into(), inbox()], vec![inbox()]],
            Self::User(id) => [(); 2].map(|()| vec![format!("{}.>", subject_of(id))]),
        }
    }
}

impl Operator {
    pub fn generate() -> Self {
        Self(KeyPair::new_operator())
    }

    pub fn seed(&self) -> Result<String> {
        self.0.seed().map_err(failed)
    }

    /// For nats-server, which keeps its state beneath `folder`. It holds no secret.
    pub fn server_config(&self, folder: &str) -> Result<String> {
        let system = self.key_of(&Account::System)?.public_key();
        let operator = sign(
            &self.0,
            &self.0,
            "choir",
            None,
            json!({"type": "operator", "system_account": system}),
        )?;
        let preload = |account| {
            Ok(format!(
                "  {}: \"{}\"\n",
                self.key_of(&account)?.public_key(),
                self.account_jwt(&account, false)?
            ))
        };
        let preloaded: String =
            [Account::System, Account::Service].map(preload).into_iter().collect::<Result<_>>()?;
        let (accounts, streams) =
            (json!(format!("{folder}/accounts")), json!(format!("{folder}/streams")));
        Ok(format!(
            "operator: \"{operator}\"\nsystem_account: {system}\nresolver {{ type: full, dir: {accounts} }}\n\
             resolver_preload {{\n{preloaded}}}\njetstream {{ store_dir: {streams} }}\n"
        ))
    }

    pub fn credential(&self, account: &Account, lifetime: Duration) -> Result<Credential> {
        let (key, [publish, subscribe]) = (KeyPair::new_user(), account.subjects());
        let rights = json!({
            "type": "user", "pub": {"allow": publish}, "sub": {"allow": subscribe},
            "subs": UNLIMITED, "data": UNLIMITED, "payload": UNLIMITED,
        });
        Ok(Credential {
            jwt: sign(&self.key_of(account)?, &key, &account.name(), Some(lifetime), rights)?,
            key,
        })
    }

    /// It imports and exports nothing, so no message crosses to another account.
    pub(crate) fn account_jwt(&self, account: &Account, is_revoked: bool) -> Result<String> {
        let mut limits = json!({"subs": UNLIMITED, "data": UNLIMITED, "payload": UNLIMITED, "conn": UNLIMITED, "wildcards": true});
        if *account == Account::System {
            // The server adds some of its own.
            (limits["imports"], limits["exports"]) = (UNLIMITED.into(), UNLIMITED.into());
        }
        for limit in ["mem_storage", "disk_storage", "streams", "consumer"]
            .into_iter()
            .filter(|_| *account == Account::Service)
        {
            limits[limit] = UNLIMITED.into();
        }
        // A day ahead, for a credential from a node whose clock runs fast.
        let revocations = is_revoked.then(|| json!({"*": now_ms() / 1000 + 24 * 60 * 60}));
        sign(
            &self.0,
            &self.key_of(account)?,
            &account.name(),
            None,
            json!({"type": "account", "limits": limits, "revocations": revocations}),
        )
    }

    fn key_of(&self, account: &Account) -> Result<KeyPair> {
        let derived = Sha256::digest(format!("{} account {}", self.seed()?, account.name()));
        KeyPair::new_from_raw(KeyPairType::Account, derived.into()).map_err(failed)
    }
}

impl Credential {
    pub fn options(self) -> async_nats::ConnectOptions {
        async_nats::ConnectOptions::with_jwt(self.jwt, move |nonce| {
            std::future::ready(self.key.sign(&nonce).map_err(async_nats::AuthError::new))
        })
    }
}

fn sign(
    issuer: &KeyPair,
    subject: &KeyPair,
    name: &str,
    lifetime: Option<Duration>,
    mut nats: Value,
) -> Result<String> {
    let now = now_ms() / 1000;
    nats["version"] = 2.into();
    let claims = json!({
        "jti": new_id::<String>(), "iat": now, "exp": lifetime.map(|lifetime| now + lifetime.as_secs() as i64),
        "iss": issuer.public_key(), "sub": subject.public_key(), "name": name, "nats": nats,
    });
    let signed = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims]
        .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    Ok(format!(
        "{signed}.{}",
        URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).map_err(failed)?)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims_of(jwt: &str) -> Value {
        let (signed, signature) = jwt.rsplit_once('.').unwrap();
        let decode = |part: &str| URL_SAFE_NO_PAD.decode(part).unwrap();
        let claims: Value =
            serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap();
        let issuer = KeyPair::from_public_key(claims["iss"].as_str().unwrap()).unwrap();
        issuer.verify(signed.as_bytes(), &decode(signature)).unwrap();
        claims
    }

    #[test]
    fn a_users_credential_is_of_their_own_account_on_any_node_and_names_only_their_subjects() {
        let operator = Operator::generate();
        let elsewhere: Operator = operator.seed().unwrap().parse().unwrap();
        let [ours, theirs] = ["u", "v"].map(|id| Account::User(UserId(id.into())));
        let user = claims_of(&operator.credential(&ours, Duration::from_secs(60)).unwrap().jwt);
        let account = |account| claims_of(&elsewhere.account_jwt(account, false).unwrap());
        assert_eq!(user["iss"], account(&ours)["sub"]);
        assert_ne!(user["iss"], account(&theirs)["sub"]);
        assert_eq!(user["exp"], user["iat"].as_i64().unwrap() + 60);
        for right in ["pub", "sub"] {
            assert_eq!(user["nats"][right], json!({"allow": ["choir.user.u.>"]}));
        }
        assert!(!operator.server_config("f").unwrap().contains(&operator.seed().unwrap()));
        assert!(KeyPair::new_account().seed().unwrap().parse::<Operator>().is_err());
    }
}
