//! What this process does as one node of several. With SQLite, none of it runs.

mod draining;
mod duties;
mod link;
mod secrets;

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use choir_cluster::{Cluster, Enrolment};
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_store::Store;
use tokio::net::TcpListener;

pub use self::duties::{come_up, go_down};
pub use self::secrets::{Shared, agree_on_key, name_the_key, share_settings};
use crate::App;

pub struct Node {
    pub cluster: Arc<Cluster>,
    link: TcpListener,
}

impl Node {
    pub async fn enrol(
        settings: &Settings,
        data: &DataFolder,
        store: &Store,
        is_worker: bool,
    ) -> Result<Self> {
        let (machines, own) = (&settings.machines, own_address(data));
        let wanted = machines.link_listen.unwrap_or(SocketAddr::new(own, 0));
        let link = TcpListener::bind(wanted).await.map_err(|error| {
            anyhow!("Cannot listen on {wanted}: {error}. Choose another `link_listen`.")
        })?;
        let address = SocketAddr::new(
            if wanted.ip().is_unspecified() { own } else { wanted.ip() },
            link.local_addr()?.port(),
        );
        let enrolment = Enrolment {
            name: machines.node_name.clone(),
            is_worker,
            address: address.to_string(),
            patience: machines.node_timeout,
        };
        Ok(Self {
            cluster: Cluster::enrol(store.clone(), Arc::new(data.identity()?), enrolment).await?,
            link,
        })
    }

    /// Returns only if this process must stop.
    pub async fn run(self, app: &Arc<App>, settings: &Settings, data: &DataFolder) -> Result<()> {
        let Self { cluster, link } = self;
        tokio::select! {
            served = choir_cluster::serve(link, &cluster.identity, link::router(app, &cluster, data)?) => Ok(served?),
            ended = duties::keep(app, &cluster) => ended,
            () = duties::relay_revocations(app, &cluster) => Ok(()),
            () = duties::take_work(app, &cluster, settings.guards.caps.free_floor_bytes) => Ok(()),
            () = draining::when_asked(app, &cluster, settings.machines.drain_within) => Ok(()),
        }
    }
}

/// A worker that has not joined yet does so now.
pub async fn join(settings: &Settings, data: &mut DataFolder) -> Result<()> {
    let (machines, had_joined) = (&settings.machines, data.joined().is_some());
    let Some(token) = &machines.worker_token else {
        return had_joined.then_some(()).context("This worker has not joined yet. Run `choir worker token` on a server, and pass what it prints with --token.");
    };
    match choir_cluster::join(&data.identity()?, token, machines.node_name.clone()).await {
        Ok(joined) => data.save_joined(joined),
        // A unit file may well go on naming the token that it used once.
        Err(_) if had_joined => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// The one from which this machine reaches the database, which the other nodes can reach too.
fn own_address(data: &DataFolder) -> IpAddr {
    let found = || {
        let url = url::Url::parse(data.database_url()?).ok()?;
        let database = (url.host_str()?.trim_matches(['[', ']']), url.port().unwrap_or(5432))
            .to_socket_addrs()
            .ok()?
            .min_by_key(SocketAddr::is_ipv6)?;
        // This sends nothing. It only has the kernel choose a route.
        let probe =
            UdpSocket::bind(if database.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
        probe.connect(database).and(probe.local_addr()).ok()
    };
    found().map_or(Ipv4Addr::LOCALHOST.into(), |address| address.ip())
}
