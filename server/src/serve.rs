//! `choir serve`: wires the parts together, serves, and shuts down in order.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::serve::ListenerExt;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::admin::join_link;
use crate::data::DataFolder;
use crate::http::{self, App, Site};
use crate::settings::Settings;

const SHUT_DOWN_WITHIN: Duration = Duration::from_secs(20);

pub async fn serve(settings: Settings) -> Result<()> {
    // Only our own events: libraries log request bodies and queries at their lower levels.
    let ours = Targets::new().with_target("choir", settings.log);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(ours)
        .init();
    raise_open_file_limit();
    let listener = bind(settings.listen).await?;
    let data = DataFolder::create(&settings.data)?;
    let _lock = data.lock_for_serving()?;
    let site =
        Site::new(settings.origin(listener.local_addr()?.port())?, settings.public_url.as_ref());
    let app = Arc::new(crate::wiring::wire(settings, &data, site).await?);
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    announce(&app, listener.local_addr()?).await?;

    // Without this, a key's echo can wait for the acknowledgement of the one before.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    tokio::select! {
        served = axum::serve(listener, http::router(app.clone()).into_make_service_with_connect_info::<SocketAddr>()) => served?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopping");
    let wind_down = async {
        app.pulls.shut_down();
        app.frontends.shut_down();
        app.runs.shut_down().await;
        app.workspaces.shut_down().await;
    };
    let late =
        |_| anyhow!("Stopped before every checkpoint was taken. The next start takes the rest.");
    tokio::time::timeout(SHUT_DOWN_WITHIN, wind_down).await.map_err(late)
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use. Stop what is on that port, or choose another with --listen.")
        }
        _ => anyhow!("Cannot listen on {address}: {error}. Choose another address with --listen."),
    })
}

async fn announce(app: &App, address: SocketAddr) -> Result<()> {
    let isolation = app.workspaces.isolation().await;
    if let Some(problem) = isolation.problem {
        tracing::error!("Sandboxes cannot start, so nothing will run. {problem}");
    } else if !isolation.confined {
        tracing::warn!(
            "Host mode: commands and agents run unconfined, with all the rights of this user."
        );
    }
    if !app.site.allows_passkeys() {
        tracing::warn!(
            "Browsers make passkeys only on HTTPS or localhost. Put a TLS proxy in front of Choir."
        );
    }
    println!("Choir is listening on {address}.");
    match app.accounts.setup_link().await? {
        Some(secret) => println!(
            "Open this one-time link to make the first account:\n{}",
            join_link(&app.site.url, &secret)
        ),
        None => println!("Sign in at:\n{}", app.site.url),
    }
    Ok(())
}

/// Each connection and sandbox takes descriptors, and the usual soft limit is only 1024.
fn raise_open_file_limit() {
    const ENOUGH: u64 = 65_536;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = current.map(|current| current.max(ENOUGH.min(maximum.unwrap_or(ENOUGH))));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });
}
