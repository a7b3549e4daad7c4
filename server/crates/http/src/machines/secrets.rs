//! What nodes share that the database may not hold in the clear.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use choir_base::Vault;
use choir_cluster::{Call, Cluster};
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_store::{Store, Tx};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use crate::Site;

const KEY_FACT: &str = "sealed_key_check";
const SETTINGS_FACT: &str = "sealed_settings";
const ASK_EVERY: Duration = Duration::from_millis(250);
const ASK_FOR: Duration = Duration::from_secs(20);

const LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Shared {
    settings: HashMap<String, String>,
    /// The desktop's, which a server may only have learnt from its port.
    origin: String,
}

/// Leaves what only this key opens, so that any other is noticed.
pub async fn name_the_key(tx: &mut Tx, vault: &Vault) -> Result<()> {
    Ok(tx.set_fact(KEY_FACT, &vault.seal(&"".into(), KEY_FACT)).await?)
}

/// The first node makes the key. The others are given it over the link.
pub async fn agree_on_key(cluster: &Cluster, store: &Store, data: &DataFolder) -> Result<Vault> {
    let mut tx = store.write_for_key(KEY_FACT).await?;
    let Some(check) = store.fact(KEY_FACT).await? else {
        let vault = data.vault()?;
        name_the_key(&mut tx, &vault).await?;
        return Ok(tx.commit().await.map(|()| vault)?);
    };
    drop(tx);
    let file = data.key_file();
    if !file.exists() {
        let given = tokio::time::timeout(ASK_FOR, async {
            loop {
                match cluster.ask_others::<String>(Call::Key).await.pop() {
                    Some(key) => return key,
                    None => tokio::time::sleep(ASK_EVERY).await,
                }
            }
        });
        let missing = || {
            format!(
                "No other node answered with the key to this database's secrets. Start one, or copy its secret.key to {}.",
                file.display()
            )
        };
        choir_base::write_private(&file, &hex::decode(given.await.with_context(missing)?)?)?;
    }
    let vault = data.vault()?;
    if vault.unseal(&check, KEY_FACT).is_none() {
        bail!(
            "{} is not the key to this database's secrets. Move it away, and another node will give the right one.",
            file.display()
        );
    }
    Ok(vault)
}

pub async fn share_settings(
    settings: &Settings,
    site: &Site,
    store: &Store,
    vault: &Vault,
) -> Result<()> {
    let (shared, mut tx) = (
        serde_json::to_string(&Shared {
            settings: settings.for_workers(),
            origin: site.origin.clone(),
        })?,
        store.write_for_key(SETTINGS_FACT).await?,
    );
    tx.set_fact(SETTINGS_FACT, &vault.seal(&shared.into(), SETTINGS_FACT)).await?;
    Ok(tx.commit().await?)
}

impl Shared {
    /// Those of the server that started last.
    pub async fn read(store: &Store, vault: &Vault) -> Result<Self> {
        let shared = store
            .fact(SETTINGS_FACT)
            .await?
            .and_then(|sealed| vault.unseal(&sealed, SETTINGS_FACT));
        let shared = shared.context(
            "No server has left its settings in this database. Start `choir serve` first.",
        )?;
        Ok(serde_json::from_str(shared.expose_secret())?)
    }

    pub fn over(&self, own: &Settings) -> Result<Settings> {
        let mut shared = self.settings.clone();
        shared.insert("webauthn_rp_origin".into(), self.origin.clone());
        own.adopting(shared)
    }

    /// Returns once a server has started with others.
    pub async fn outdated(&self, store: &Store, vault: &Vault) {
        while !Self::read(store, vault).await.is_ok_and(|now| now.settings != self.settings) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
