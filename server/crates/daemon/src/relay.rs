//! The gate's door inside the sandbox: each connection to it becomes a stream to the host.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use choir_base::splice;
use choir_daemon_rpc::GateCaller;
use choir_daemon_rpc::mux::{GATE_STREAMS, Opener, stream_id};
use parking_lot::Mutex;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::Daemon;
use crate::processes::{Job, table};

const LINGER: Duration = Duration::from_secs(1);

/// Where each open stream's connection came from.
pub type Peers = Arc<Mutex<HashMap<u32, SocketAddr>>>;

pub fn start(listener: std::net::TcpListener, opener: Opener, peers: Peers) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    // Fewer than the host allows, because it counts a stream for a moment longer than we do.
    let places = Arc::new(Semaphore::new(GATE_STREAMS * 3 / 4));
    tokio::spawn(async move {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((mut connection, peer)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let Some(stream) = opener.open().await else { return };
            let (id, peers) = (stream_id(&stream), peers.clone());
            {
                // After a reset, another program can have the same address.
                let mut peers = peers.lock();
                peers.retain(|_, earlier| *earlier != peer);
                peers.insert(id, peer);
            }
            tokio::spawn(async move {
                let _place = place;
                let _ = connection.set_nodelay(true);
                splice(&mut connection, stream).await;
                peers.lock().remove(&id);
                // A program that is cut off while it sends never reads why.
                let _ = connection.shutdown().await;
                tokio::time::timeout(LINGER, copy(&mut connection, &mut sink())).await
            });
        }
    });
    Ok(())
}

/// A connection whose holder has gone, or hides its descriptors, is nobody's.
pub fn caller(daemon: &Daemon, stream: u32, permitted: &[String]) -> GateCaller {
    let (peer, all) = (daemon.peers.lock().get(&stream).copied(), table::all());
    let holders = peer.map(|peer| crate::sockets::holders(&all, peer, daemon.gate));
    let holders = holders.unwrap_or_default();
    let mut jobs: Vec<Job> = permitted.iter().map(|name| Job::named(name, false)).collect();
    jobs.extend(daemon.terminals.jobs());
    let is_permitted = |job: Job| {
        (job.is_agents() || daemon.processes.keeps_agents_apart())
            && jobs.iter().any(|one| one.includes(job))
    };
    GateCaller {
        is_permitted: !holders.is_empty()
            && holders.iter().all(|holder| holder.job().is_some_and(is_permitted)),
        by_agent: holders.iter().any(|holder| holder.job().is_some_and(Job::is_agents)),
    }
}
