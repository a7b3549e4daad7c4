//! The settings for more than one machine.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, ensure};
use choir_bus::Nats;

use crate::table::Values;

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
    pub(super) fn of(values: &Values) -> Result<Self> {
        let (urls, operator) = (values.nats_url.clone(), values.nats_operator_key.clone());
        ensure!(
            urls.is_some() || operator.is_none(),
            "`nats_operator_key` is set, but no NATS is. Set CHOIR_NATS_URL too."
        );
        let credential_lifetime = values.nats_credential_seconds;
        Ok(Self {
            database_url: values.database_url.clone(),
            nats: urls.map(|urls| Nats { urls, operator, credential_lifetime }),
            link_listen: values.link_listen,
            node_name: values.node_name.clone(),
            node_timeout: values.node_timeout_seconds,
            drain_within: values.drain_seconds,
            worker_token: values.worker_token.clone(),
        })
    }
}
