//! `choir serve` and `choir worker`: each wires the parts together, serves, and shuts down in order.

use std::io::{ErrorKind, Write};
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use choir_config::Settings;
use choir_config::data::DataFolder;
use futures::future::LocalBoxFuture;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::machines::{self, Node};
use crate::wiring::{Foundation, wire};
use crate::{App, Site, join_link};

const DRAIN_WITHIN: Duration = Duration::from_secs(10);
const SHUT_DOWN_WITHIN: Duration = Duration::from_secs(20);

/// Boxed, so that the server's loops are compiled here and not in `cli`, which is optimised less.
pub fn serve(settings: Settings) -> LocalBoxFuture<'static, Result<()>> {
    Box::pin(run_server(settings))
}

/// A worker is a server that answers only on the link.
pub fn work(own: Settings) -> LocalBoxFuture<'static, Result<()>> {
    Box::pin(run_worker(own))
}

async fn run_server(settings: Settings) -> Result<()> {
    prepare_process(&settings);
    let listener = bind(settings.listen).await?;
    let (data, address) = (DataFolder::create(&settings)?, listener.local_addr()?);
    anyhow::ensure!(
        data.joined().is_none(),
        "{} is a worker's. Run `choir worker`, or choose another --data.",
        data.path.display()
    );
    let _lock = data.lock_for_serving()?;
    let site = Site::new(settings.origin(address.port())?, settings.public_url.as_ref());
    let (foundation, node) = found(&settings, &data, false).await?;
    if node.is_some() {
        machines::share_settings(&settings, &site, &foundation.store, &foundation.vault).await?;
    }
    let app = Arc::new(wire(settings.clone(), &data, site, foundation).await?);
    let serving = async {
        announce(&app, address).await?;
        crate::listen(listener, crate::router(app.clone())).await
    };
    run(&app, node, &settings, &data, serving).await
}

async fn run_worker(own: Settings) -> Result<()> {
    prepare_process(&own);
    let mut data = DataFolder::create(&own)?;
    let _lock = data.lock_for_serving()?;
    machines::join(&own, &mut data).await?;
    let (foundation, node) = found(&own, &data, true).await?;
    let (shared, vault) =
        (machines::Shared::read(&foundation.store, &foundation.vault).await?, data.vault()?);
    let (settings, mut is_outdated) = (shared.over(&own)?, false);
    let site = Site::new(settings.origin(settings.listen.port())?, settings.public_url.as_ref());
    let app = Arc::new(wire(settings.clone(), &data, site, foundation).await?);
    let working = async {
        warn_of(app.workspaces.isolation_here().await);
        if let Some(me) = app.cluster.as_ref().and_then(|cluster| cluster.me()) {
            // Whoever read the first start's output may have gone.
            let _ = writeln!(
                std::io::stdout(),
                "The worker {} is listening on {}.",
                me.name,
                me.address
            );
        }
        shared.outdated(&app.store, &vault).await;
        tracing::info!("The servers' settings have changed, so this worker starts again.");
        is_outdated = true;
        Ok(())
    };
    let outcome = run(&app, node, &settings, &data, working).await;
    if is_outdated {
        let mut words = std::env::args_os();
        return Err(std::process::Command::new(words.next().unwrap_or_default())
            .args(words)
            .exec()
            .into());
    }
    outcome
}

fn prepare_process(settings: &Settings) {
    // Only our own events: libraries log request bodies and queries at their lower levels.
    let ours = Targets::new().with_target("choir", settings.log);
    // A span says how long it took as it closes.
    let spans = if settings.log >= tracing::Level::DEBUG { FmtSpan::CLOSE } else { FmtSpan::NONE };
    let lines =
        tracing_subscriber::fmt::layer().with_span_events(spans).with_writer(std::io::stderr);
    let lines =
        if settings.logs_json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(lines).with(ours).init();
    raise_open_file_limit();
}

async fn found(
    settings: &Settings,
    data: &DataFolder,
    is_worker: bool,
) -> Result<(Foundation, Option<Node>)> {
    let store = data.store().await?;
    if !store.is_shared() {
        data.check(&store).await?;
        return Ok((Foundation { store, vault: data.vault()?, cluster: None }, None));
    }
    let node = Node::enrol(settings, data, &store, is_worker).await?;
    let vault = machines::agree_on_key(&node.cluster, &store, data).await?;
    Ok((Foundation { store, vault, cluster: Some(node.cluster.clone()) }, Some(node)))
}

async fn run(
    app: &Arc<App>,
    node: Option<Node>,
    settings: &Settings,
    data: &DataFolder,
    serving: impl Future<Output = Result<()>>,
) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    if let Some(node) = &node {
        machines::come_up(app, &node.cluster).await?;
    }
    let as_node = async {
        match node {
            Some(node) => node.run(app, settings, data).await,
            None => std::future::pending().await,
        }
    };
    let until_drained = async {
        tokio::select! {
            served = serving => return served,
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!(requests = app.under_way.len(), "stopping");
        app.under_way.close();
        // A second Ctrl-C is from someone who will not wait.
        tokio::select! {
            _ = tokio::time::timeout(DRAIN_WITHIN, app.under_way.wait()) => {}
            _ = interrupt.recv() => {}
        }
        Ok(())
    };
    let outcome = tokio::select! {
        served = until_drained => served,
        ended = as_node => ended,
    };
    let wind_down = async {
        app.tasks.shut_down();
        app.frontends.shut_down();
        app.runs.shut_down().await;
        app.workspaces.shut_down().await;
        match &app.cluster {
            Some(cluster) => outcome.and(machines::go_down(app, cluster).await),
            None => outcome,
        }
    };
    let late =
        |_| anyhow!("Stopped before every checkpoint was taken. The next start takes the rest.");
    tokio::time::timeout(SHUT_DOWN_WITHIN, wind_down).await.map_err(late)?
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use. Stop what is on that port, or choose another with --listen.")
        }
        _ => anyhow!("Cannot listen on {address}: {error}. Choose another address with --listen."),
    })
}

fn warn_of(isolation: choir_api::Isolation) {
    if let Some(problem) = isolation.problem {
        tracing::error!("Sandboxes cannot start, so nothing will run. {problem}");
    } else if !isolation.confined {
        tracing::warn!(
            "Host mode: commands and agents run unconfined, with all the rights of this user."
        );
    }
}

async fn announce(app: &App, address: SocketAddr) -> Result<()> {
    warn_of(app.workspaces.isolation().await);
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
pub fn raise_open_file_limit() {
    const ENOUGH: u64 = 65_536;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = current.map(|current| current.max(ENOUGH.min(maximum.unwrap_or(ENOUGH))));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });
}
