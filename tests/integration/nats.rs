//! Events through a real nats-server, and what its operator mode keeps apart.

use std::time::Duration;

use async_nats::{Client as Connection, Event as Happening};
use choir_api::UserId;
use choir_bus::{Account, Credential, Operator, subject_of};
use futures::StreamExt;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::support::*;

const HOUR: Duration = Duration::from_secs(3600);

fn credential(nats: &Nats, user: &UserId, lifetime: Duration) -> Credential {
    nats.operator_key
        .as_ref()
        .unwrap()
        .parse::<Operator>()
        .unwrap()
        .credential(&Account::User(user.clone()), lifetime)
        .unwrap()
}

/// With what the server says to it.
async fn connect(
    nats: &Nats,
    credential: Credential,
) -> Result<(Connection, mpsc::UnboundedReceiver<String>), String> {
    let (said, hearing) = mpsc::unbounded_channel();
    let options = credential.options().event_callback(move |happening| {
        if matches!(happening, Happening::ServerError(_) | Happening::Disconnected) {
            let _ = said.send(happening.to_string().to_lowercase());
        }
        async {}
    });
    options
        .connect(nats.url())
        .await
        .map(|connection| (connection, hearing))
        .map_err(|error| error.to_string())
}

/// Their account is made with their first event.
async fn member(server: &Server, nats: &Nats, name: &str) -> (Workspace, UserId) {
    let workspace = server.user(name).workspace().await;
    let id = UserId(workspace.client.get("/me").await.id());
    eventually("they have an account", async || {
        connect(nats, credential(nats, &id, HOUR)).await.ok()
    })
    .await;
    (workspace, id)
}

async fn next<T>(work: impl Future<Output = Option<T>>) -> T {
    timeout(PATIENCE, work).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_credential_reaches_only_its_users_subjects_and_only_until_it_expires_or_is_revoked() {
    let nats = Nats::with_operator();
    let server = Server::start(&nats.settings());
    let ((own, own_id), (other, other_id)) =
        (member(&server, &nats, "first").await, member(&server, &nats, "second").await);
    let (mine, mut told) = connect(&nats, credential(&nats, &own_id, HOUR)).await.unwrap();
    let (theirs, _) = connect(&nats, credential(&nats, &other_id, HOUR)).await.unwrap();
    let [own_subject, other_subject] =
        [&own_id, &other_id].map(|id| format!("{}.events", subject_of(id)));
    let (mut own_events, mut other_events) = (
        mine.subscribe(own_subject.clone()).await.unwrap(),
        theirs.subscribe(other_subject.clone()).await.unwrap(),
    );

    let mut stolen = Vec::new();
    for subject in [other_subject.as_str(), ">", "choir.user.*.events", "$SYS.>"] {
        stolen.push(mine.subscribe(subject.to_owned()).await.unwrap());
        assert_has(next(told.recv()).await, "permissions violation for subscription");
    }
    for subject in [other_subject.as_str(), "choir.work", "$SYS.REQ.CLAIMS.UPDATE"] {
        mine.publish(subject.to_owned(), "forged".into()).await.unwrap();
        assert_has(next(told.recv()).await, "permissions violation for publish");
    }
    for (workspace, events) in [(&other, &mut other_events), (&own, &mut own_events)] {
        workspace.set_rules(json!({"profile": "strict"})).await;
        assert_has(String::from_utf8_lossy(&next(events.next()).await.payload), &workspace.id);
    }
    assert!(futures::poll!(futures::stream::select_all(stolen).next()).is_pending());

    let (_brief, mut told_brief) =
        connect(&nats, credential(&nats, &own_id, Duration::from_secs(3))).await.unwrap();
    let stale = credential(&nats, &own_id, Duration::from_secs(1));
    next(told_brief.recv()).await;
    assert_has(connect(&nats, stale).await.unwrap_err(), "authorization violation");
    assert_has(async_nats::connect(nats.url()).await.unwrap_err(), "authorization violation");

    let (admin, _key) = server.admin("third").await;
    let earlier = credential(&nats, &own_id, HOUR);
    admin.put(&format!("/users/{own_id}"), json!({"disabled": true})).await.ok();
    next(told.recv()).await;
    assert_has(connect(&nats, earlier).await.unwrap_err(), "authorization violation");
    connect(&nats, credential(&nats, &other_id, HOUR)).await.unwrap();
    for text in [server.log(), admin.page("/").await.text(), admin.get("/session").await.text()] {
        assert!(!text.contains(nats.operator_key.as_ref().unwrap()) && !text.contains("eyJ"));
    }
}

#[tokio::test]
async fn hints_that_only_nats_carries_cross_each_renewal_with_none_missed() {
    let (nats, folder) = (Nats::with_operator(), tempfile::tempdir().unwrap());
    let store = choir_store::Store::open_sqlite(&folder.path().join("db")).await.unwrap();
    let (user, mut tx) = (
        choir_api::User { id: UserId("u".into()), name: "u".into(), admin: false },
        store.write_for_cluster().await.unwrap(),
    );
    tx.insert_user(&user).await.unwrap();
    tx.commit().await.unwrap();
    let lifetime = Duration::from_secs(12);
    let settings = choir_bus::Nats {
        urls: vec![nats.url().parse().unwrap()],
        operator: nats.operator_key.as_ref().map(|key| key.parse().unwrap()),
        credential_lifetime: lifetime,
    };
    let [(sender, _), (receiver, mut heard)] =
        [(); 2].map(|()| choir_bus::Bus::start(settings.clone(), store.clone()));
    let _lines = [sender.follow(&user.id), receiver.follow(&user.id)];
    eventually("both are connected", async || {
        sender.publish(&user.id, "files", "hello".into());
        heard.try_recv().ok()
    })
    .await;

    let began = std::time::Instant::now();
    for number in (0..).take_while(|_| began.elapsed() < lifetime + lifetime / 4) {
        sender.publish(&user.id, "files", format!("{number}").into());
        // While two connections overlap, one can come twice.
        while next(heard.recv()).await.payload != format!("{number}") {}
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

#[tokio::test]
async fn a_url_alone_works_beside_sqlite_even_if_nats_starts_later() {
    let mut nats = Nats::plain();
    nats.crash();
    let server = Server::start(&nats.settings());
    let workspace = server.user("first").workspace().await;
    assert_has(server.cli_error(&["doctor"]), "Start `nats-server -js`");
    nats.resume();
    let mut all = async_nats::connect(nats.url())
        .await
        .unwrap()
        .subscribe("choir.user.*.events")
        .await
        .unwrap();
    let heard = eventually("an event is published", async || {
        workspace.set_rules(json!({})).await;
        timeout(Duration::from_millis(200), all.next()).await.ok()?
    });
    assert_has(String::from_utf8_lossy(&heard.await.payload), "rules_changed");
}
