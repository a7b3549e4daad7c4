//! Users work while the server is killed at random, and then for a long time while it is not.
//! SOAK_MINUTES, SOAK_USERS and SOAK_SEED vary it.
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
use self::support::{ModelServer, Registry, Server, json, memory_of, shell};
use self::user::{Life, User};

/// The rest is one life, since each kill would hide a leak.
const SHARE_WITH_KILLS: f64 = 0.25;
const GROWTH_ALLOWED: f64 = 1.15;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The server's memory and the size of its database: the median of each quarter of that time, in MB.
async fn watch_sizes(server: &Server, time: Duration) -> [Vec<f64>; 2] {
    let (mut memory, mut database) = (Vec::new(), Vec::new());
    for _ in 0..100 {
        sleep(time / 100).await;
        memory.push(memory_of(server.pid(), "RssAnon") as f64 / 1e6);
        database.push(server.path("data/choir.db").metadata().unwrap().len() as f64 / 1e6);
    }
    let median = |quarter: &mut [f64]| *quarter.select_nth_unstable_by(12, f64::total_cmp).1;
    [memory, database].map(|mut samples| samples.chunks_mut(25).map(median).collect())
}

#[tokio::main]
async fn main() {
    let time = Duration::from_secs(60 * setting("SOAK_MINUTES", 60));
    let (count, seed) = (setting("SOAK_USERS", 50), setting("SOAK_SEED", 1));
    // Runs take these in whatever order they come, and each ends at its first text.
    let replies = [shell("date +%N > by-agent"), json!({"text": "Done."})];
    let model = ModelServer::start(
        replies.iter().cycle().take(40 * time.as_secs() as usize).cloned().collect(),
    )
    .await;
    // Months of retention are shortened, so that the soak outlasts them. A step must not.
    let kept = (time / 20).max(support::PATIENCE).as_secs().to_string();
    let registry = Registry::start(None);
    let settings = vec![
        registry.setting(),
        ("CHOIR_LOG", "warn".into()),
        ("CHOIR_RETENTION_SECONDS", kept.clone()),
        ("CHOIR_AUDIT_RETENTION_SECONDS", kept),
    ];
    let mut server = Server::stopped(&[model.settings("openai"), settings].concat());
    // Below the ports that clients are given, so that none takes it during a restart.
    server.port = (20_000..30_000)
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap();
    let mut remains = Remains::of(&server);
    server.serve();

    let (life, mut working) = (watch::Sender::new(Life::Serving(0)), Vec::new());
    for number in 0..count {
        let workspace = server.user(&format!("user{number}")).workspace().await;
        let user = User::new(workspace, seed * count + number, registry.host.clone());
        working.push(tokio::spawn(user.work(life.subscribe())));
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
    life.send_replace(Life::Steady);
    let [memory, database] = watch_sizes(&server, time.mul_f64(1.0 - SHARE_WITH_KILLS)).await;
    life.send_replace(Life::Over);

    let (users, mut acknowledged) = (futures::future::try_join_all(working).await.unwrap(), 0);
    remains.end(&mut server, Signal::KILL).await;
    server.serve();
    for mut user in users {
        user.check().await;
        acknowledged += user.checked;
    }
    remains.end(&mut server, Signal::TERM).await;
    remains.check_cgroups();
    remains.check_folders(count as usize);
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");
    println!(
        "{count} users, {} kills, {acknowledged} things acknowledged, and none lost.",
        kills + 1
    );
    println!("The server's memory in each quarter of its longest life: {memory:.1?} MB.");
    let each: Vec<_> = database.iter().map(|size| size * 1000.0 / count as f64).collect();
    println!("Its database, for each live workspace: {each:.0?} KB.");
    print!("{}", server.log());
    assert!(database[3] < database[1] * GROWTH_ALLOWED, "its database grows");
    assert!(memory[3] < memory[1] * GROWTH_ALLOWED, "its memory grows");
}
