//! The ports that the workload listens on, and connections to them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use choir_api::{OpenPort, limits};
use parking_lot::Mutex;
use tokio::net::TcpStream;

use crate::channel::Channel;
use crate::mux::splice;
use crate::processes::Job;
use crate::processes::table::{self, Entry};
use crate::protocol::{Fault, FaultKind};

/// The kernel gives no event for a new listener.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const LISTENING: &str = "0A";

pub struct Listener {
    address: SocketAddr,
    job: Option<Job>,
    command: String,
}

/// The job that was last seen on each port, for when it has died.
#[derive(Default)]
pub struct Ports(Mutex<HashMap<u16, Job>>);

/// Only those that the workload holds: not the gate's door, and in host mode none of the host's.
pub fn listeners(all: &[Entry]) -> BTreeMap<u16, Listener> {
    let mut holders = HashMap::new();
    for process in all {
        for descriptor in
            fs::read_dir(format!("/proc/{}/fd", process.pid)).into_iter().flatten().flatten()
        {
            holders.extend(fs::read_link(descriptor.path()).map(|target| (target, process)));
        }
    }
    let tables = ["tcp6", "tcp"]
        .map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default())
        .concat();
    let listener = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let socket = std::path::PathBuf::from(format!("socket:[{}]", fields.get(9)?));
        let (process, address) =
            (holders.get(&socket).filter(|_| fields[3] == LISTENING)?, reachable(fields[1])?);
        Some((address.port(), Listener { address, job: process.job(), command: process.command() }))
    };
    tables.lines().filter_map(listener).collect()
}

/// /proc gives an address as words in the machine's own byte order.
fn reachable(field: &str) -> Option<SocketAddr> {
    let (words, port) = field.split_once(':')?;
    let word =
        |at: usize| u32::from_str_radix(words.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok([0, 0, 0, 0]) => IpAddr::from(Ipv4Addr::LOCALHOST),
        Ok(four) => four.into(),
        Err(bytes) => Some(IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?))
            .filter(|address| !address.is_unspecified())
            .unwrap_or(Ipv6Addr::LOCALHOST.into()),
    };
    Some(SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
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

impl Ports {
    fn look(&self) -> BTreeMap<u16, Listener> {
        let found = listeners(&table::all());
        self.0
            .lock()
            .extend(found.iter().filter_map(|(port, listener)| Some((*port, listener.job?))));
        found
    }

    pub fn job_on(&self, port: u16) -> Option<Job> {
        self.0.lock().get(&port).copied()
    }

    /// A port counts once it has been seen twice running, which passes over a test's brief servers.
    pub async fn report(&self, channel: &mut Channel) -> Result<(), Fault> {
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
            let open = |(port, Listener { command, .. })| OpenPort { port, command };
            let earlier = std::mem::replace(
                &mut seen,
                self.look().into_iter().take(limits::OFFERED_PORTS).map(open).collect(),
            );
            let steady: Vec<OpenPort> = seen
                .iter()
                .filter(|one| earlier.iter().any(|old| old.port == one.port))
                .cloned()
                .collect();
            if steady != told {
                channel.reply(&steady).await?;
            }
            (told, unsure) = (steady, 0);
        }
    }

    pub async fn serve(&self, port: u16, mut channel: Channel) {
        match self.connect(port).await {
            Ok(connection) if channel.reply(&()).await.is_ok() => {
                splice(connection, channel.into_stream()).await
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
