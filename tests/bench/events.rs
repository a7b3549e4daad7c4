//! The fan-out of events to many subscribers, and how many a database takes.

use std::time::{Duration, Instant};

use eventsource_stream::Eventsource;
use futures::future::join_all;
use futures::{Stream, StreamExt};

use crate::density::megabytes;
use crate::support::{Client, Fleet, Method, Nats, Server, json};
use crate::{Row, median, milliseconds};

const SUBSCRIBERS: usize = 2000;
const EVENTS: i64 = 101;
const WRITERS: usize = 16;
const WRITE_FOR: Duration = Duration::from_secs(4);

fn quiet() -> [(&'static str, String); 1] {
    [("CHOIR_LOG", "warn".into())]
}

/// One event, in a transaction of its own.
async fn emit(http: &reqwest::Client, client: &Client) {
    let request = http
        .put(format!("{}/api/v1/settings/appearance", client.origin))
        .headers(client.headers.clone());
    request
        .json(&json!({}))
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .bytes()
        .await
        .unwrap();
}

fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// Returns the median time until all have an event, and the kilobytes that each costs `pid`.
async fn time<S: Stream<Item = i64> + Unpin>(
    pid: i32,
    first: i64,
    subscribe: impl AsyncFn() -> S,
    publish: impl AsyncFn(i64),
) -> (f64, f64) {
    let (before, mut all, mut samples) = (megabytes([pid]), Vec::new(), Vec::new());
    for _ in 0..SUBSCRIBERS {
        all.push(subscribe().await);
    }
    tokio::time::sleep(Duration::from_secs(2)).await;
    for cursor in first..first + EVENTS {
        let (began, heard) = (Instant::now(), join_all(all.iter_mut().map(StreamExt::next)));
        let (heard, ()) = tokio::join!(heard, publish(cursor));
        samples.push(milliseconds(began));
        assert!(
            heard.iter().all(|one| *one == Some(cursor)),
            "an event was missed, repeated or out of order"
        );
    }
    (median(samples), (megabytes([pid]) - before) * 1000.0 / SUBSCRIBERS as f64)
}

async fn of_choir(writer: &Server, reader: &Server) -> (f64, f64) {
    let (client, http) = (writer.user("first"), http());
    let mut following = client.clone();
    following.origin = reader.origin();
    let cursor = client.get("/session").await.json()["cursor"].as_i64().unwrap();
    let subscribe = async || {
        let reply = following
            .request(Method::GET, &format!("/api/v1/events?follow=1&cursor={cursor}"))
            .send()
            .await
            .unwrap();
        let events = reply.bytes_stream().eventsource().map(Result::unwrap);
        events
            .filter_map(|event| {
                std::future::ready((event.event == "message").then(|| event.id.parse().unwrap()))
            })
            .boxed()
    };
    time(reader.pid(), cursor + 1, subscribe, async |_| emit(&http, &client).await).await
}

pub async fn fan_out() -> Vec<Row> {
    let most = rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum;
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: most, maximum: most },
    )
    .unwrap();
    let alone = Server::start(&quiet());
    let in_process = of_choir(&alone, &alone).await;
    let fleet = Fleet::start(2, 0, Some(Nats::with_operator()), &quiet());
    let through_nats = of_choir(&fleet.servers[0], &fleet.servers[1]).await;
    drop((alone, fleet));

    let nats = Nats::plain();
    let publisher = async_nats::connect(nats.url()).await.unwrap();
    let subscribe = async || {
        let messages =
            async_nats::connect(nats.url()).await.unwrap().subscribe("bare").await.unwrap();
        messages
            .map(|message| str::from_utf8(&message.payload).unwrap().trim().parse().unwrap())
            .boxed()
    };
    let bare = time(nats.pid(), 1, subscribe, async |cursor| {
        publisher.publish("bare", format!("{cursor:120}").into()).await.unwrap()
    })
    .await;
    let row = |work, unit, ours, theirs| Row {
        work,
        unit,
        ours,
        peer: "nats-server alone",
        theirs,
        target: "",
    };
    vec![
        row("An event to all of 2,000 subscribers, in process", "ms", in_process.0, bare.0),
        row(
            "The same, through PostgreSQL and NATS to another server",
            "ms",
            through_nats.0,
            bare.0,
        ),
        row("A subscriber's memory, in process", "KB", in_process.1, bare.1),
        row("The same, through NATS", "KB", through_nats.1, bare.1),
    ]
}

/// Events written a second.
async fn write_rate(clients: &[Client]) -> f64 {
    let (http, began) = (http(), Instant::now());
    let write = async |client: &Client| {
        let mut count = 0;
        while began.elapsed() < WRITE_FOR {
            emit(&http, client).await;
            count += 1;
        }
        count
    };
    f64::from(join_all(clients.iter().map(write)).await.into_iter().sum::<u32>())
        / began.elapsed().as_secs_f64()
}

pub async fn writes() -> Vec<Row> {
    const DELAY_COMMITS: &str = "
        CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.005); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER delay AFTER INSERT ON events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION delay()";
    let users = |server: &Server| {
        (0..WRITERS).map(|number| server.user(&format!("u{number}"))).collect::<Vec<_>>()
    };
    let on_sqlite = write_rate(&users(&Server::start(&quiet()))).await;
    let fleet = Fleet::start(1, 0, Some(Nats::plain()), &quiet());
    let clients = users(&fleet.servers[0]);
    let on_postgres = write_rate(&clients).await;
    sqlx::any::install_default_drivers();
    let database = sqlx::AnyPool::connect(&fleet.postgres.url).await.unwrap();
    sqlx::raw_sql(DELAY_COMMITS).execute(&database).await.unwrap();
    vec![
        Row {
            work: "Events written a second by 16 users, on PostgreSQL",
            unit: "",
            ours: on_postgres,
            peer: "on SQLite",
            theirs: on_sqlite,
            target: "",
        },
        Row {
            work: "The same, with each commit delayed by 5 ms",
            unit: "",
            ours: write_rate(&clients).await,
            peer: "by one user",
            theirs: write_rate(&clients[..1]).await,
            target: "at least 6",
        },
    ]
}
