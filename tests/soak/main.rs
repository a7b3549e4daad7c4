//! Fifty users work while the server is killed at random. SOAK_MINUTES and SOAK_SEED vary it.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed check")]

mod remains;
#[path = "../integration/support/mod.rs"]
pub mod support;
mod user;

use std::time::{Duration, Instant};

use rustix::process::Signal;
use tokio::sync::watch;
use tokio::time::sleep;

use self::remains::Remains;
use self::support::{ModelServer, Server, json, memory_of, shell};
use self::user::{Life, User};

const USERS: u64 = 50;
/// The rest is one life, since each kill would hide a leak.
const SHARE_WITH_KILLS: f64 = 0.5;
const GROWTH_ALLOWED: f64 = 1.15;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The median of each quarter of that time, in MB.
async fn watch_memory(server: &Server, time: Duration) -> Vec<f64> {
    let mut samples = Vec::new();
    for _ in 0..100 {
        sleep(time / 100).await;
        samples.push(memory_of(server.pid(), "RssAnon") as f64 / 1e6);
    }
    let median = |quarter: &mut [f64]| *quarter.select_nth_unstable_by(12, f64::total_cmp).1;
    samples.chunks_mut(25).map(median).collect()
}

#[tokio::main]
async fn main() {
    let (time, seed) =
        (Duration::from_secs(60 * setting("SOAK_MINUTES", 20)), setting("SOAK_SEED", 1));
    // Runs take these in whatever order they come, and each ends at its first text.
    let replies = [shell("date +%N > by-agent"), json!({"text": "Done."})];
    let model = ModelServer::start(
        replies.iter().cycle().take(20 * time.as_secs() as usize).cloned().collect(),
    )
    .await;
    let mut server =
        Server::stopped(&[model.settings("openai"), vec![("CHOIR_LOG", "warn".into())]].concat());
    // Below the ports that clients are given, so that none takes it during a restart.
    server.port = (20_000..30_000)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap();
    let mut remains = Remains::of(&server);
    server.serve();

    let (life, mut working) = (watch::Sender::new(Life::Serving(0)), Vec::new());
    for number in 0..USERS {
        let workspace = server.user(&format!("user{number}")).workspace().await;
        working
            .push(tokio::spawn(User::new(workspace, seed * USERS + number).work(life.subscribe())));
    }
    let (began, mut random, mut kills) = (Instant::now(), fastrand::Rng::with_seed(seed), 0);
    while began.elapsed() < time.mul_f64(SHARE_WITH_KILLS) {
        sleep(Duration::from_millis(random.u64(200..40_000))).await;
        life.send_replace(Life::Down);
        remains.end(&mut server, Signal::KILL).await;
        server.serve();
        kills += 1;
        life.send_replace(Life::Serving(kills));
    }
    let memory = watch_memory(&server, time.mul_f64(1.0 - SHARE_WITH_KILLS)).await;
    life.send_replace(Life::Over);

    let (users, mut acknowledged) = (futures::future::try_join_all(working).await.unwrap(), 0);
    remains.end(&mut server, Signal::KILL).await;
    server.serve();
    for user in users {
        acknowledged += user.check().await;
    }
    remains.end(&mut server, Signal::TERM).await;
    remains.check_cgroups();
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");
    println!(
        "{USERS} users, {} kills, {acknowledged} things acknowledged, and none lost.",
        kills + 1
    );
    println!("The server's memory in each quarter of its longest life: {memory:.1?} MB.");
    print!("{}", server.log());
    assert!(memory[3] < memory[1] * GROWTH_ALLOWED, "its memory grows");
}
