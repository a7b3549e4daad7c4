//! `choir daemon`: pi and git behind Protocol 0, for a machine that is already a sandbox.
//!
//! It shares nothing with the server: no database, no history and no isolation of its own.

mod access;
mod agent;
mod config;
mod credentials;
mod git;
mod log;
mod routes;
mod scrubbing;

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// How long open streams and the last commit have once the daemon is stopping.
const STOP_WITHIN: std::time::Duration = std::time::Duration::from_secs(20);

struct Daemon {
    config: Config,
    log: log::Log,
    environment: Mutex<credentials::Environment>,
    allowed_origins: Mutex<Vec<String>>,
    agent: tokio::sync::Mutex<Option<agent::Agent>>,
    /// Held for each `/init` and each pass of commits, so they go one at a time and in order.
    repositories: Arc<tokio::sync::Mutex<git::Repositories>>,
    stopping: CancellationToken,
}

pub async fn serve() -> io::Result<()> {
    let config = Config::from_environment().map_err(io::Error::other)?;
    // The agent runs as the same user, and could otherwise read the JWT secret from /proc.
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let listener = tokio::net::TcpListener::bind(config.address).await.map_err(|error| {
        io::Error::other(format!(
            "Cannot listen on {}: {error}. Choose another SANDBOX_DAEMON_PORT.",
            config.address
        ))
    })?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    println!("Protocol 0 is at http://{}", listener.local_addr()?);
    let daemon = Arc::new(Daemon {
        log: log::Log::new(config.jwt_secret.clone()),
        config,
        environment: Mutex::default(),
        allowed_origins: Mutex::default(),
        agent: Default::default(),
        repositories: Arc::default(),
        stopping: CancellationToken::new(),
    });
    let serving = axum::serve(listener, routes::router(daemon.clone()))
        .with_graceful_shutdown(daemon.stopping.clone().cancelled_owned());
    let serving = tokio::spawn(serving.into_future());
    tokio::select! {
        () = daemon.stopping.cancelled() => {}
        _ = terminate.recv() => daemon.stopping.cancel(),
        _ = interrupt.recv() => daemon.stopping.cancel(),
    }
    let wind_down = async {
        daemon.stop_agent().await;
        let _last_commit = daemon.repositories.lock().await;
        daemon.log.close();
        serving.await
    };
    let _ = tokio::time::timeout(STOP_WITHIN, wind_down).await;
    Ok(())
}
