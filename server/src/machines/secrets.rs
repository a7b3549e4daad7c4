//! What nodes share that the database may not hold in the clear.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use choir_cluster::{Call, Cluster};
use choir_models::Vault;
use choir_store::Store;
use secrecy::ExposeSecret;

use crate::data::DataFolder;
use crate::http::Site;
use crate::settings::Settings;

const KEY_FACT: &str = "sealed_key_check";
const SETTINGS_FACT: &str = "sealed_settings";
const ASK_EVERY: Duration = Duration::from_millis(250);
const ASK_FOR: Duration = Duration::from_secs(20);

/// The first node makes the key. The others are given it over the link.
pub async fn agree_on_key(cluster: &Cluster, store: &Store, data: &DataFolder) -> Result<Vault> {
    let mut tx = store.write().await?;
    let Some(check) = store.fact(KEY_FACT).await? else {
        let vault = data.vault()?;
        tx.set_fact(KEY_FACT, &vault.seal(&"".into(), KEY_FACT)).await?;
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
        choir_store::write_private(&file, &hex::decode(given.await.with_context(missing)?)?)?;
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
    let (shared, mut tx) =
        (serde_json::to_string(&settings.for_workers(&site.origin))?, store.write().await?);
    tx.set_fact(SETTINGS_FACT, &vault.seal(&shared.into(), SETTINGS_FACT)).await?;
    Ok(tx.commit().await?)
}

/// Those of the server that started last.
pub async fn adopt_settings(own: &Settings, store: &Store, vault: &Vault) -> Result<Settings> {
    let shared =
        store.fact(SETTINGS_FACT).await?.and_then(|sealed| vault.unseal(&sealed, SETTINGS_FACT));
    let shared = shared
        .context("No server has left its settings in this database. Start `choir serve` first.")?;
    own.adopting(serde_json::from_str(shared.expose_secret())?)
}
