//! What runs inside a sandbox as its first process.
//!
//! It serves one multiplexed pipe, with one stream for each request, and exits when the pipe
//! closes. The kernel then ends everything else in the sandbox.

mod background;
pub mod backstop;
mod capability;
mod dispatch;
mod exec;
mod files;
mod git_guard;
mod limits;
mod ports;
mod processes;
mod relay;
mod services;
mod sockets;
mod terminal;
mod unchecked;
mod usage;
mod variables;
mod watcher;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use choir_daemon_rpc::{START_VARIABLE, Start, descriptors, mux};
use choir_types::WsPath;
use rustix::process::DumpableBehavior;

use crate::files::{Root, Tracker};
use crate::git_guard::GitGuard;
use crate::limits::LimitMonitor;
use crate::processes::Processes;
use crate::terminal::Terminals;

struct Daemon {
    root: Root,
    is_probe: bool,
    processes: Arc<Processes>,
    terminals: Terminals,
    monitor: Arc<LimitMonitor>,
    gate: SocketAddr,
    peers: relay::Peers,
    git_guard: Option<GitGuard>,
    watcher: watcher::Watcher,
    tracker: Tracker,
    ports: ports::Ports,
    background: background::Background,
    outputs: files::Outputs,
    services: services::Services,
    /// For the files that variables name.
    passing_files: std::path::PathBuf,
}

pub fn run() -> io::Result<()> {
    let start: Start =
        serde_json::from_str(&std::env::var(START_VARIABLE).map_err(io::Error::other)?)?;
    match start.unconfined_in {
        // Orphans stay its descendants, which is how it tells its own processes from the host's.
        Some(_) => rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?,
        None if rustix::process::getpid().is_init() => {}
        None => {
            return Err(io::Error::other("the daemon runs only as the first process of a sandbox"));
        }
    }
    if start.unconfined_in.is_none() && !start.is_builder {
        capability::keep_from_workload()?;
    }
    // Closes its memory and its pipe to the workload, which runs under the same user.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let root = Root::open(start.unconfined_in.as_deref().unwrap_or(WsPath::MOUNT.as_ref()))?;
        let git_guard = start.linked.clone().map(GitGuard::start).transpose()?;
        let spawner = git_guard.as_ref().map(|guard| guard.spawner.clone()).unwrap_or_default();
        let (processes, listener) =
            (Processes::start(&start, spawner)?, TcpListener::bind("127.0.0.1:0")?);
        let daemon = Arc::new(Daemon {
            terminals: Terminals::new(processes.clone(), root.path()),
            monitor: LimitMonitor::start(&start, &root, processes.clone())?,
            watcher: watcher::Watcher::default(),
            tracker: Tracker::new(&root),
            ports: ports::Ports::default(),
            background: Default::default(),
            outputs: Default::default(),
            services: Default::default(),
            passing_files: match start.unconfined_in {
                Some(_) => root.home.join(".local/state/choir/run"),
                None => "/run/sandbox".into(),
            },
            gate: listener.local_addr()?,
            peers: Default::default(),
            is_probe: start.is_probe,
            git_guard,
            root,
            processes,
        });
        let (outputs, peers) = (daemon.outputs.clone(), daemon.peers.clone());
        let serve = move |stream| drop(tokio::spawn(dispatch::serve(daemon.clone(), stream)));
        if start.has_side_socket {
            tokio::spawn(descriptors::accept(serve.clone()));
        }
        let (opener, driver) = mux::connect(mux::inherited_pipe()?, mux::Side::Sandbox, serve);
        relay::start(listener, opener, peers)?;
        let _ = tokio::spawn(driver).await;
        if start.unconfined_in.is_some() {
            processes::end_where(|_| true).await;
            outputs.clear();
        }
        // Dropping the runtime would wait for file threads that may never return.
        std::process::exit(0)
    })
}
