//! What runs inside a sandbox as its first process, and the protocol that reaches it.
//!
//! It serves one multiplexed pipe, with one stream for each request, and exits when the pipe
//! closes. The kernel then ends everything else in the sandbox.

mod background;
pub mod backstop;
mod capability;
pub mod channel;
pub mod chunks;
mod exec;
mod files;
mod git_guard;
pub mod mux;
mod ports;
mod processes;
pub mod protocol;
mod relay;
mod sockets;
mod tail;
mod terminal;
mod unchecked;
mod usage;
mod warden;
mod watcher;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::AsFd;
use std::sync::Arc;

use choir_api::WsPath;
use rustix::process::DumpableBehavior;
use tokio::net::UnixStream;

use crate::channel::Channel;
use crate::files::{Root, Tracker};
use crate::git_guard::GitGuard;
use crate::processes::{Job, Processes, table};
use crate::protocol::{
    Fault, GATE_ADDRESS, PROTOCOL_VERSION, Request, START_VARIABLE, Start, Status,
};
pub use crate::tail::Tail;
use crate::terminal::Terminals;
pub use crate::usage::free_bytes;
use crate::warden::Warden;

struct Daemon {
    root: Root,
    processes: Arc<Processes>,
    terminals: Terminals,
    warden: Arc<Warden>,
    gate: SocketAddr,
    peers: relay::Peers,
    git_guard: Option<GitGuard>,
    watcher: watcher::Watcher,
    tracker: Tracker,
    ports: ports::Ports,
    background: background::Background,
    outputs: files::Outputs,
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
    if start.unconfined_in.is_none() {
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
            warden: Warden::start(&start, &root, processes.clone())?,
            watcher: watcher::Watcher::default(),
            tracker: Tracker::new(&root),
            ports: ports::Ports::default(),
            background: Default::default(),
            outputs: Default::default(),
            gate: listener.local_addr()?,
            peers: Default::default(),
            git_guard,
            root,
            processes,
        });
        let (outputs, peers) = (daemon.outputs.clone(), daemon.peers.clone());
        let serve = move |stream| drop(tokio::spawn(serve(daemon.clone(), Channel::new(stream))));
        let (opener, driver) = mux::connect(inherited_pipe()?, mux::Side::Sandbox, serve);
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

/// The socket that a provider passes as standard input.
pub fn inherited_pipe() -> io::Result<UnixStream> {
    let pipe = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    pipe.set_nonblocking(true)?;
    UnixStream::from_std(pipe)
}

async fn serve(daemon: Arc<Daemon>, mut channel: Channel) {
    let Ok(request) = channel.recv::<Request>().await else { return };
    daemon.root.keep_accessible();
    let Daemon { processes, terminals, warden, gate, .. } = &*daemon;
    let outcome: Result<(), Fault> = match request {
        Request::Hello => channel.reply(&PROTOCOL_VERSION).await,
        Request::Status => channel.reply(&Status { processes: table::all().len() }).await,
        Request::GateCaller { stream, permitted } => {
            channel.reply(&relay::caller(&daemon, stream, &permitted)).await
        }
        Request::WatchGitGuard => match &daemon.git_guard {
            Some(guard) => guard.relay_questions(&mut channel).await,
            None => Ok(()),
        },
        Request::Usage => channel.reply(&usage::measure(warden).await).await,
        Request::SetEnvironment(variables) => {
            let filled = |(name, value): (String, String)| {
                (name, value.replace(GATE_ADDRESS, &gate.to_string()))
            };
            processes.set_environment(variables.into_iter().map(filled).collect());
            channel.reply(&()).await
        }
        Request::Notify(notice) => {
            let _ = warden.notices.send(notice);
            channel.reply(&()).await
        }
        Request::WatchFolders => daemon.watcher.report(&mut channel).await,
        Request::WatchWrites => daemon.tracker.report_quiet(&mut channel).await,
        Request::WatchPorts => daemon.ports.report(&mut channel).await,
        Request::Connect(port) => return daemon.ports.serve(port, channel).await,
        Request::LastOutput(port) => {
            channel
                .reply(&terminal::last_lines(&processes.tails.of(daemon.ports.job_on(port))))
                .await
        }
        Request::WatchLimits => warden.watch(&mut channel).await,
        Request::Exec(spec) => exec::serve(&daemon, spec, &mut channel).await,
        Request::EndJob(job) => {
            Job::named(&job, false).end().await;
            channel.reply(&()).await
        }
        Request::EndProcesses(pids) => {
            processes::end_gently(&pids).await;
            channel.reply(&()).await
        }
        Request::Background(request) => background::serve(&daemon, request, &mut channel).await,
        Request::Terminal(request) => terminals.serve(request, &mut channel).await,
        Request::Download(path) => {
            let (daemon, channel) = (daemon.clone(), channel.blocking());
            tokio::task::spawn_blocking(move || {
                files::download::serve(&daemon.root, &path, channel)
            });
            return;
        }
        Request::Files(request) => {
            let guard = daemon.git_guard.as_ref().filter(|_| request.makes_changes());
            let (daemon, mut channel) = (daemon.clone(), channel.blocking());
            let work = move || {
                let outcome = files::serve(&daemon, request, &mut channel);
                channel.finish(outcome);
            };
            match guard {
                // An agent's file tools and a merge come this way, so it is held to the same rules.
                Some(guard) => drop(guard.spawner.run(|| std::thread::Builder::new().spawn(work))),
                None => drop(tokio::task::spawn_blocking(work)),
            }
            return;
        }
    };
    channel.finish(outcome).await;
}
