//! Times Choir beside its peers, in turns, and prints medians. docs/performance.md has the method.
#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

mod agent_turn;
mod branch_state;
mod caddy;
mod density;
mod download;
mod environment;
mod events;
mod history;
mod linked_folder;
mod places;
mod previews;
mod probes;
mod sandbox;
mod snapshot;
#[path = "../integration/support/mod.rs"]
pub mod support;
mod terminal;
mod upload;

use futures::future::LocalBoxFuture;

/// Medians of one piece of work.
pub struct Row {
    work: &'static str,
    unit: &'static str,
    ours: f64,
    peer: &'static str,
    theirs: f64,
    target: &'static str,
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn milliseconds(since: std::time::Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

fn alone(row: impl Future<Output = Row> + 'static) -> LocalBoxFuture<'static, Vec<Row>> {
    Box::pin(async { vec![row.await] })
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let filter =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let benchmarks: [(&str, LocalBoxFuture<Vec<Row>>); _] = [
        ("first-command", Box::pin(sandbox::first_command())),
        ("at-once", alone(sandbox::at_once())),
        ("edit-turn", Box::pin(agent_turn::beside_pi())),
        ("environment", Box::pin(environment::first_command())),
        ("history", Box::pin(history::beside_git())),
        ("history-growth", alone(history::growth())),
        ("history-large-file", Box::pin(history::large_file())),
        ("history-restart", alone(history::after_restart())),
        ("branch-state", alone(branch_state::beside_git())),
        ("download", Box::pin(download::beside_caddy())),
        ("upload", Box::pin(upload::beside_cp())),
        ("idle-sandboxes", Box::pin(density::idle())),
        ("events-fan-out", Box::pin(events::fan_out())),
        ("events-written", Box::pin(events::writes())),
        ("linked-folder", alone(linked_folder::making_files())),
        ("places", Box::pin(places::beside_bubblewrap())),
        ("preview", Box::pin(previews::beside_caddy())),
        ("probe-start", Box::pin(probes::beside_cp())),
        ("probe-bisection", Box::pin(probes::bisection())),
        ("snapshot", alone(snapshot::ready())),
        ("terminal-flood", alone(terminal::flood("Terminal flood", 1, 7))),
        ("terminal-flood-growth", alone(terminal::flood("A flood ten times as long", 10, 3))),
        ("terminal-echo", alone(terminal::echo())),
    ];
    let names: Vec<_> = benchmarks.iter().map(|(name, _)| *name).collect();
    assert!(
        names.iter().any(|name| name.contains(&filter)),
        "The benchmarks are: {}, and those that start with `browser`",
        names.join(", ")
    );

    for (_, benchmark) in benchmarks.into_iter().filter(|(name, _)| name.contains(&filter)) {
        for Row { work, unit, ours, peer, theirs, target } in benchmark.await {
            let digits = if theirs < 1.0 { 3 } else { 1 };
            println!(
                "| {work} | {ours:.digits$} {unit} | {peer}: {theirs:.digits$} {unit} | {:.2} | {target} |",
                ours / theirs
            );
        }
    }
}
