//! The settings for more than one machine.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, ensure};
use choir_bus::Nats;
use url::Url;

use super::sources::Sources;

#[derive(Clone)]
pub struct Machines {
    pub database_url: Option<String>,
    pub nats: Option<Nats>,
    pub link_listen: Option<SocketAddr>,
    pub node_name: String,
    pub node_timeout: Duration,
    pub drain_within: Duration,
    pub worker_token: Option<String>,
}

impl Machines {
    pub(super) fn read(given: &Sources) -> Result<Self> {
        let seconds = |key, least: u32, default: u32| {
            let read = |text: &str| {
                text.parse()
                    .ok()
                    .map(NonZeroU32::get)
                    .filter(|seconds| *seconds >= least)
                    .ok_or(format!("it must be a whole number, and at least {least}"))
            };
            anyhow::Ok(Duration::from_secs(given.read(key, read)?.unwrap_or(default).into()))
        };
        let (urls, operator) = (
            given.read_secret("nats_url", nats_urls)?,
            given.read_secret("nats_operator_key", str::parse)?,
        );
        ensure!(
            urls.is_some() || operator.is_none(),
            "`nats_operator_key` is set, but no NATS is. Set CHOIR_NATS_URL too."
        );
        let credential_lifetime = seconds("nats_credential_seconds", 4, 600)?;
        let host_name = || rustix::system::uname().nodename().to_string_lossy().into();
        Ok(Self {
            database_url: given.read_secret("database_url", database_url)?,
            nats: urls.map(|urls| Nats { urls, operator, credential_lifetime }),
            link_listen: given.read("link_listen", super::address)?,
            node_name: given
                .read("node_name", |text| choir_api::checked_name(text).map(String::from))?
                .unwrap_or_else(host_name),
            node_timeout: seconds("node_timeout_seconds", 5, 15)?,
            drain_within: seconds("drain_seconds", 1, 600)?,
            worker_token: given.text("worker_token"),
        })
    }
}

fn database_url(text: &str) -> Result<String, &'static str> {
    let is_postgres =
        Url::parse(text).is_ok_and(|url| ["postgres", "postgresql"].contains(&url.scheme()));
    is_postgres.then(|| text.into()).ok_or("it must be a URL such as postgres://USER:PASSWORD@HOST/DATABASE. Leave it out to use SQLite")
}

fn nats_urls(text: &str) -> Result<Vec<Url>, &'static str> {
    let one = |text: &str| {
        let url =
            Url::parse(&if text.contains("://") { text.into() } else { format!("nats://{text}") })
                .ok()?;
        (["nats", "tls"].contains(&url.scheme()) && url.has_host()).then_some(url)
    };
    text.split(',')
        .map(str::trim)
        .map(one)
        .collect::<Option<_>>()
        .ok_or("it must list URLs such as nats://HOST:4222 or tls://HOST:4222")
}
