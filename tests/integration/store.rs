//! The store's own tests, each on SQLite and on PostgreSQL.

use std::time::Duration;

use choir_api::{Event, RunId, User, UserId};
use choir_events::Events;
use choir_store::{AuditFilter, Store, StoreError};
use sqlx::Connection;

use crate::support::*;

/// Each store is a connection of its own to one database, as two processes would have.
async fn on_both(test: impl AsyncFn([Store; 2], &str)) {
    let (folder, postgres) = (tempfile::tempdir().unwrap(), Postgres::start());
    let file = folder.path().join("db");
    test(
        [Store::open_sqlite(&file).await.unwrap(), Store::open_sqlite(&file).await.unwrap()],
        &format!("sqlite:{}", file.display()),
    )
    .await;
    let (one, other) =
        tokio::try_join!(Store::open_postgres(&postgres.url), Store::open_postgres(&postgres.url))
            .unwrap();
    test([one, other], &postgres.url).await;
}

async fn user(store: &Store, name: &str) -> UserId {
    let (user, mut tx) = (
        User { id: UserId(name.into()), name: name.into(), admin: false },
        store.write_for_cluster().await.unwrap(),
    );
    assert!(tx.insert_user(&user).await.unwrap());
    tx.commit().await.map(|()| user.id).unwrap()
}

#[tokio::test]
async fn two_writers_leave_cursors_with_no_gap_and_a_rolled_back_event_takes_none() {
    on_both(async |stores, _| {
        let user = user(&stores[0], "first").await;
        let write = async |store: &Store| {
            let events = Events::new(store.clone());
            for _ in 0..40 {
                let event = || Event::ModelText { run_id: RunId("r".into()), text: "x".into() };
                drop(events.begin(&user, event()).await.unwrap());
                events.emit(&user, event()).await.unwrap();
            }
        };
        tokio::join!(write(&stores[0]), write(&stores[1]), write(&stores[1]));
        let mut all = Events::new(stores[0].clone()).subscribe(&user, 0);
        for cursor in 1..=120 {
            assert_eq!(all.next_stored().await.unwrap().unwrap().cursor, cursor);
        }
        assert_eq!(
            stores[1]
                .event_cursors(&[user.clone(), UserId("none".into()), user.clone()])
                .await
                .unwrap(),
            [(user, 120)]
        );
    })
    .await;
}

#[tokio::test]
async fn what_is_read_under_either_lock_stays_true_until_it_commits() {
    on_both(async |stores, _| {
        let user = user(&stores[0], "first").await;
        let add = async |store: &Store, for_everyone: bool| {
            for _ in 0..15 {
                let mut tx = if for_everyone {
                    store.write_for_cluster().await
                } else {
                    store.write_for(&user).await
                }
                .unwrap();
                let count: u32 =
                    store.fact("count").await.unwrap().map_or(0, |count| count.parse().unwrap());
                tokio::time::sleep(Duration::from_millis(1)).await;
                tx.set_fact("count", &(count + 1).to_string()).await.unwrap();
                tx.commit().await.unwrap();
            }
        };
        tokio::join!(
            add(&stores[0], true),
            add(&stores[1], true),
            add(&stores[0], false),
            add(&stores[1], false)
        );
        assert_eq!(stores[0].fact("count").await.unwrap().unwrap(), "60");
    })
    .await;
}

#[tokio::test]
async fn text_stays_text_and_a_nul_is_stored_alike() {
    on_both(async |[store, _], _| {
        let user = user(&store, "first").await;
        let device = "100%_ ' \\ \0 ÉÜ";
        Events::new(store.clone())
            .emit(&user, Event::SignedIn { device: device.into() })
            .await
            .unwrap();
        for (text, found) in [(device, 1), ("éü", 1), ("1_0", 0), ("%\0", 0), ("' OR ''='", 0)] {
            let filter = AuditFilter { text: text.into(), ..Default::default() };
            assert_eq!(
                store.audit(&user, &filter, None).await.unwrap().items.len(),
                found,
                "{text:?}"
            );
        }
        assert_eq!(
            store.events(&user, 0).await.unwrap().items[0].event,
            Event::SignedIn { device: device.into() }
        );
        let mut tx = store.write_for_cluster().await.unwrap();
        tx.set_fact("a\0", "b\0").await.unwrap();
        tx.commit().await.unwrap();
        assert_eq!(store.fact("a\0").await.unwrap().unwrap(), "b\u{fffd}");
    })
    .await;
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused() {
    on_both(async |_, url| {
        let later =
            "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
            SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
        sqlx::raw_sql(later)
            .execute(&mut sqlx::AnyConnection::connect(url).await.unwrap())
            .await
            .unwrap();
        let opened = match url.strip_prefix("sqlite:") {
            Some(file) => Store::open_sqlite(file.as_ref()).await,
            None => Store::open_postgres(url).await,
        };
        assert!(matches!(opened, Err(StoreError::Newer)));
    })
    .await;
}

#[tokio::test]
async fn runs_from_before_threads_join_them_and_guessed_figures_are_let_go() {
    const BEFORE: &str = r#"
        INSERT INTO users (id, name, folded_name, admin, created_at) VALUES ('u', 'u', 'u', 0, 0), ('v', 'v', 'v', 0, 0);
        INSERT INTO workspaces (id, user_id, name, created_at) VALUES ('w', 'u', 'w', 0);
        INSERT INTO runs (id, user_id, workspace_id, position, driver, input, follows, status, created_at) VALUES
            ('a', 'u', 'w', 1, 'brain', 'First', NULL, 'succeeded', 0), ('b', 'u', 'w', 2, 'command', 'ls', 'a', 'succeeded', 0),
            ('x', 'u', 'w', 3, 'brain', 'Apart', NULL, 'succeeded', 0), ('c', 'u', 'w', 4, 'brain', 'Third', 'b', 'succeeded', 0);
        UPDATE runs SET attachments = '[]';
        INSERT INTO events (user_id, position, run_id, created_at, body) VALUES ('u', 1, 'c', 0,
            '{"type":"run_changed","run_id":"c","run":{"id":"c","workspace_id":"w","driver":"brain","input":",\"run\":{","status":"queued","created_at":0}}');
        INSERT INTO model_settings (user_id, api, url, model, context_tokens, prices) VALUES
            ('u', 'openai', 'http://localhost:8080/v1', 'm', 128000, '{"input":3.0,"output":15.0}'),
            ('v', 'anthropic', 'https://api.anthropic.com', 'm', 50000, '{"input":0.5,"output":15.0}')"#;
    let (folder, postgres) = (tempfile::tempdir().unwrap(), Postgres::start());
    let file = folder.path().join("db");
    sqlx::any::install_default_drivers();
    for url in [format!("sqlite:{}?mode=rwc", file.display()), postgres.url.clone()] {
        let files =
            std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/store/migrations"));
        let all = sqlx::migrate::Migrator::new(files).await.unwrap();
        let released = all.iter().filter(|one| one.version <= 10).cloned().collect();
        let database = sqlx::AnyPool::connect(&url).await.unwrap();
        sqlx::migrate::Migrator::with_migrations(released).run(&database).await.unwrap();
        sqlx::raw_sql(BEFORE).execute(&database).await.unwrap();
        database.close().await;

        let opened = if url == postgres.url {
            Store::open_postgres(&url).await
        } else {
            Store::open_sqlite(&file).await
        };
        let store = opened.unwrap();
        let threads = json!(store.threads(&"w".to_owned().into(), None).await.unwrap().items);
        assert_eq!(
            [column(&threads, "title"), column(&threads, "last_run/id")],
            [["First", "Apart"], ["c", "x"]]
        );
        let event = json!(store.run_events(&RunId("c".into()), 0).await.unwrap().items[0].event);
        assert_eq!([&event["run"]["thread_id"], &event["run"]["input"]], ["a", ",\"run\":{"]);
        for (user, figures) in [("u", json!([null, null, null])), ("v", json!([50_000, 0.5, 15.0]))]
        {
            let entered = store.models(&UserId(user.into())).await.unwrap()[0].entered;
            assert_eq!(
                json!([entered.context_tokens, entered.input_price, entered.output_price]),
                figures
            );
        }
    }
}

#[tokio::test]
async fn on_postgresql_no_user_waits_for_another_however_many_of_theirs_are_queued() {
    let postgres = Postgres::start();
    let store = Store::open_postgres(&postgres.url).await.unwrap();
    let (busy, other) = (user(&store, "busy").await, user(&store, "other").await);
    let mut tx = store.write_for_key("old").await.unwrap();
    tx.add_attempt("old", 1).await.unwrap();
    tx.commit().await.unwrap();

    // It holds the expired row that it has swept, too.
    let mut open = store.write_for(&busy).await.unwrap();
    open.add_attempt("busy", i64::MAX).await.unwrap();
    let write = |store: Store, user: UserId| {
        tokio::spawn(async move { store.write_for(&user).await.unwrap().commit().await.unwrap() })
    };
    let queued: Vec<_> = (0..30).map(|_| write(store.clone(), busy.clone())).collect();

    let visitor = choir_auth::Visitor { address: [192, 0, 2, 1].into(), device: String::new() };
    choir_auth::rates::BIND.take(&store, Some("other"), Some(&visitor)).await.unwrap();
    let accounts = choir_auth::Accounts::new(store.clone(), Events::new(store.clone()));
    accounts.device_link(&other).await.unwrap();

    assert!(queued.iter().all(|one| !one.is_finished()));
    open.commit().await.unwrap();
    futures::future::try_join_all(queued).await.unwrap();
}

#[tokio::test]
async fn a_rate_holds_when_many_subjects_at_one_address_ask_at_once() {
    on_both(async |stores, _| {
        let visitor = choir_auth::Visitor { address: [192, 0, 2, 1].into(), device: String::new() };
        let take = async |number: usize| {
            let subject = number.to_string();
            choir_auth::rates::BIND.take(&stores[number % 2], Some(&subject), Some(&visitor)).await
        };
        let all = futures::future::join_all((0..40).map(take)).await;
        assert_eq!(all.iter().filter(|taken| taken.is_ok()).count(), 10);
    })
    .await;
}
