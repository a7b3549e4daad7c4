//! The ports that the workload listens on, and connections to them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_daemon_rpc::mux::{MAX_STREAMS, Stream};
use choir_daemon_rpc::{CHUNK_BYTES, Channel, Fault, FaultKind, calls};
use choir_types::{OpenPort, limits};
use parking_lot::Mutex;
use tokio::io::{BufReader, copy_buf, sink, split};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use crate::processes::Job;
use crate::processes::table::{self, Entry};
use crate::services::Services;
use crate::sockets;

/// The kernel gives no event for a new listener.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Each request that waits for a port asks again and again.
const LOOK_HOLDS_FOR: Duration = Duration::from_millis(200);

pub struct Listener {
    address: SocketAddr,
    job: Option<Job>,
    command: String,
}

type Listeners = Arc<BTreeMap<u16, Listener>>;

pub struct Ports {
    /// The job that was last seen on each port, for when it has died.
    jobs: Mutex<HashMap<u16, Job>>,
    last_look: Mutex<Option<(Instant, Listeners)>>,
    /// The host stops counting a stream that it has given up, but one to a stuck app lingers here.
    places: Semaphore,
}

impl Default for Ports {
    fn default() -> Self {
        Self {
            jobs: Mutex::default(),
            last_look: Mutex::default(),
            places: Semaphore::new(MAX_STREAMS * 3 / 16),
        }
    }
}

/// Only those that the workload holds: not the gate's door, and in host mode none of the host's.
pub fn listeners(all: &[Entry]) -> BTreeMap<u16, Listener> {
    let holders: HashMap<_, _> =
        all.iter().flat_map(|one| sockets::links_of(one).map(move |link| (link, one))).collect();
    // The kernel takes milliseconds over the tables, however few sockets are ours.
    if !holders.keys().any(|link| link.as_os_str().as_encoded_bytes().starts_with(b"socket:")) {
        return BTreeMap::new();
    }
    let listener = |socket: sockets::Socket| {
        let process = holders.get(&socket.link).filter(|_| socket.is_listening)?;
        let mut address = socket.local;
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        Some((address.port(), Listener { address, job: process.job(), command: process.command() }))
    };
    sockets::all().into_iter().filter_map(listener).collect()
}

/// Far cheaper to read than the tables, which walk every socket on the host.
fn socket_counts() -> [u64; 2] {
    [("sockstat", "TCP: inuse "), ("sockstat6", "TCP6: inuse ")].map(|(file, label)| {
        let text = fs::read_to_string(format!("/proc/net/{file}")).unwrap_or_default();
        text.split_once(label)
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok())
            .unwrap_or(0)
    })
}

/// An app may answer an upload and close before all of it is sent. That answer must still arrive.
async fn carry(mut app: TcpStream, host: Stream) {
    let ((from_app, mut to_app), (from_host, mut to_host)) = (app.split(), split(host));
    let (mut from_app, mut from_host) = (
        BufReader::with_capacity(CHUNK_BYTES, from_app),
        BufReader::with_capacity(CHUNK_BYTES, from_host),
    );
    let inward = async {
        let _ = copy_buf(&mut from_host, &mut to_app).await;
        copy_buf(&mut from_host, &mut sink()).await
    };
    tokio::select! {
        _ = copy_buf(&mut from_app, &mut to_host) => {}
        _ = inward => {}
    }
}

impl Ports {
    fn look(&self) -> Listeners {
        let mut last = self.last_look.lock();
        if let Some((_, found)) = last.as_ref().filter(|(at, _)| at.elapsed() < LOOK_HOLDS_FOR) {
            return found.clone();
        }
        let found = Arc::new(listeners(&table::all()));
        self.jobs
            .lock()
            .extend(found.iter().filter_map(|(port, listener)| Some((*port, listener.job?))));
        *last = Some((Instant::now(), found.clone()));
        found
    }

    pub fn job_on(&self, port: u16) -> Option<Job> {
        self.jobs.lock().get(&port).copied()
    }

    /// A port counts once it has been seen twice running, which passes over a test's brief servers.
    pub async fn report(
        &self,
        services: &Services,
        channel: &mut Channel<calls::WatchPorts>,
    ) -> Result<(), Fault> {
        const SURE_EVERY: u32 = 10;
        let (mut counts, mut seen, mut told, mut unsure) = ([0; 2], Vec::new(), Vec::new(), 0);
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let now = socket_counts();
            // One port can close as another opens, and leave the counts as they were.
            unsure += u32::from(!seen.is_empty());
            if std::mem::replace(&mut counts, now) == now && seen == told && unsure < SURE_EVERY {
                continue;
            }
            // The counts have changed since an earlier look.
            self.last_look.lock().take();
            let open = |(port, listener): (&u16, &Listener)| OpenPort {
                port: *port,
                command: listener.command.clone(),
                is_service: services.owns(listener.job),
            };
            let earlier = std::mem::replace(
                &mut seen,
                self.look().iter().take(limits::OFFERED_PORTS).map(open).collect(),
            );
            let steady: Vec<OpenPort> = seen
                .iter()
                .filter(|one| earlier.iter().any(|old| old.port == one.port))
                .cloned()
                .collect();
            if steady != told {
                channel.send(&steady).await?;
            }
            (told, unsure) = (steady, 0);
        }
    }

    pub async fn serve(&self, port: u16, mut channel: Channel<calls::Connect>) {
        let Ok(_place) = self.places.try_acquire() else {
            let full = "Too many requests are waiting for an app that is stuck. Restart it.";
            return channel.finish(Err(Fault::new(FaultKind::Limit, full))).await;
        };
        let connected = tokio::select! {
            connected = self.connect(port) => connected,
            _ = channel.recv() => return,
        };
        match connected {
            Ok(connection) if channel.reply(&()).await.is_ok() => {
                carry(connection, channel.into_stream()).await
            }
            outcome => channel.finish(outcome.map(drop)).await,
        }
    }

    async fn connect(&self, port: u16) -> Result<TcpStream, Fault> {
        let closed =
            || Fault::new(FaultKind::NotFound, format!("Nothing is listening on port {port}."));
        // In a network of its own, all that answers is the sandbox's, so the usual places are tried first.
        let is_usual = rustix::process::getpid().is_init() && self.job_on(port).is_some();
        let usual = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()]
            .map(|address| SocketAddr::new(address, port));
        let connection = match TcpStream::connect(if is_usual { &usual[..] } else { &[] }).await {
            Ok(connection) => connection,
            Err(_) => TcpStream::connect(self.look().get(&port).ok_or_else(closed)?.address)
                .await
                .map_err(|_| closed())?,
        };
        connection.set_nodelay(true)?;
        Ok(connection)
    }
}
