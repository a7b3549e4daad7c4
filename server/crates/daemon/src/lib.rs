//! What runs inside a sandbox as its first process, and the protocol that reaches it.
//!
//! It serves one multiplexed pipe, with one stream for each request, and exits when the pipe
//! closes. The kernel then ends everything else in the sandbox.

mod blob;
pub mod channel;
mod exec;
mod files;
pub mod mux;
mod processes;
pub mod protocol;
mod terminal;

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;

use choir_api::WsPath;
use rustix::process::DumpableBehavior;
use tokio::net::UnixStream;

use crate::channel::Channel;
use crate::files::Root;
use crate::processes::Processes;
use crate::protocol::{Fault, PROTOCOL_VERSION, Request, Status};
use crate::terminal::Terminals;

struct Daemon {
    root: Root,
    processes: Arc<Processes>,
    terminals: Terminals,
}

pub fn run() -> io::Result<()> {
    // It reaps and signals every process that it can see.
    if !rustix::process::getpid().is_init() {
        return Err(io::Error::other("the daemon runs only as the first process of a sandbox"));
    }
    // Closes its memory and its pipe to the workload, which runs under the same user.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let processes = Processes::start()?;
        let daemon = Arc::new(Daemon {
            root: Root::open(WsPath::MOUNT.as_ref())?,
            terminals: Terminals::new(processes.clone()),
            processes,
        });
        let serve = move |channel| drop(tokio::spawn(serve(daemon.clone(), channel)));
        let (_opener, driver) = mux::connect(inherited_pipe()?, mux::Side::Sandbox, serve);
        let _ = tokio::spawn(driver).await;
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
    let Daemon { root, processes, terminals } = &*daemon;
    let outcome: Result<(), Fault> = match request {
        Request::Hello => channel.reply(&PROTOCOL_VERSION).await,
        Request::Status => channel.reply(&Status { processes: processes::all().count() }).await,
        Request::Exec(spec) => exec::serve(root, processes, spec, &mut channel).await,
        Request::EndJob(job) => {
            processes::end_job(&job).await;
            channel.reply(&()).await
        }
        Request::Terminal(request) => terminals.serve(request, &mut channel).await,
        Request::Files(request) => {
            let daemon = daemon.clone();
            let mut channel = channel.blocking();
            tokio::task::spawn_blocking(move || {
                let outcome = files::serve(&daemon.root, request, &mut channel);
                channel.finish(outcome);
            });
            return;
        }
    };
    channel.finish(outcome).await;
}
