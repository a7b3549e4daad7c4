//! Holds this build to what each folder in tests/released stored and offered.

mod deep_history;
mod routes;
mod writing;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use crate::support::*;

/// A key is sealed to its URL, so the model must be where it was when the release was written.
const MODEL_ADDRESS: &str = "127.0.0.9:19090";

/// Until what it gives is dropped. Tests take turns at the address.
async fn relay_to(model: &ModelServer) -> AbortOnDropHandle<()> {
    let listener =
        eventually("the address is free", async || TcpListener::bind(MODEL_ADDRESS).await.ok())
            .await;
    let address = model.url["http://".len()..].to_owned();
    AbortOnDropHandle::new(tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    }))
}

fn releases() -> Vec<PathBuf> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released")).unwrap();
    let all: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    assert!(!all.is_empty());
    all
}

fn read(file: PathBuf) -> Value {
    fs::read_to_string(file).unwrap().parse().unwrap()
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", text_of(&output));
}

/// The place of something in `then` that `now` lacks. Fields and items may be added.
fn lost(then: &Value, now: &Value) -> Option<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => then.iter().find_map(|(name, value)| {
            let place = now.get(name).map_or(Some(String::new()), |now| lost(value, now))?;
            Some(format!("/{name}{place}"))
        }),
        (Value::Array(then), Value::Array(now)) => {
            let gone = then.iter().find(|item| now.iter().all(|now| lost(item, now).is_some()))?;
            Some(format!(": {gone} is not in {}", json!(now)))
        }
        _ => (then != now).then(|| format!(": {then} is now {now}")),
    }
}

async fn opens_whole(release: &Path, archive: &str) {
    let (known, model) = (
        read(release.join("known.json")),
        ModelServer::start(json!([{"text": "Heard."}, {"text": "Remembered."}])).await,
    );
    let mut server = Server::unprivileged(&[]);
    let (data, copy) = (server.path("data"), server.path(archive));
    fs::create_dir_all(&data).unwrap();
    fs::copy(release.join(archive), &copy).unwrap();
    if archive.starts_with("backup") {
        server.cli(&["restore", copy.to_str().unwrap(), "--keep-credentials"]);
    } else {
        let owner = data.metadata().unwrap().uid();
        succeed(Command::new("tar").arg("-xpf").arg(copy).current_dir(&data));
        succeed(Command::new("chown").args(["-hR", &owner.to_string()]).arg(&data));
    }
    let _relay = relay_to(&model).await;
    server.serve();

    let text = |name: &str| known[name].as_str().unwrap().to_owned();
    let key = Authenticator::restored(server.anonymous(), &known["passkey"]);
    let session = key.session(key.sign_in().await);
    let mut losses = Vec::new();
    for (route, then) in known["answers"].as_object().unwrap() {
        losses.extend(
            lost(then, &session.get(route).await.json()).map(|place| format!("{route} {place}")),
        );
    }
    assert!(losses.is_empty(), "from {archive}: {losses:#?}");
    let client = server.anonymous().with("authorization", &format!("Bearer {}", text("token")));
    let workspace = Workspace { client: client.clone(), id: text("workspace") };
    assert_eq!(
        (workspace.state().await, workspace.sh("cat ~/login").await),
        (text("state"), "home\n".into())
    );
    Drive::new(&workspace, &text("drive_password")).ask("GET", "notes.txt", "").await.ok();
    assert!(
        client
            .workspace_from(json!({"snapshot_id": text("snapshot")}))
            .await
            .has("notes.txt")
            .await
    );
    workspace.restore(&text("checkpoint")).await;
    assert_eq!(workspace.read("notes.txt").await, "private\n");

    let cut_off = Run { client: client.clone(), id: text("cut_off") };
    cut_off.ends("interrupted").await;
    assert_eq!(column(&cut_off.get("/receipt").await["files"], "path"), ["half-done"]);
    client.workspace().await.run(json!({"prompt": "The sealed key still opens."})).await;
    let threads = workspace.items("/threads").await;
    let talk =
        threads.as_array().unwrap().iter().find(|one| one["title"] == "Change the notes").unwrap();
    let follow_up =
        workspace.run(json!({"prompt": "And now?", "follows": talk["last_run"]["id"]})).await;
    assert_eq!(follow_up.get("").await["thread_id"], talk["id"]);
    for remembered in ["Change the notes", "echo two > notes.txt", "Done."] {
        assert_has(model.last_heard().await, remembered);
    }
    if let Some(known) = known.get("deep_history") {
        deep_history::check(&client, known).await;
    }
    assert_eq!(server.cli(&["history", "verify"]), "History is sound.");
}

#[tokio::test]
async fn the_data_folder_and_the_backup_of_each_release_open_whole() {
    for release in releases() {
        opens_whole(&release, "data.tar.gz").await;
        opens_whole(&release, "backup.tar.gz").await;
    }
}

/// With KEEP_RELEASE set to a new folder, that becomes the next release's.
#[tokio::test]
async fn this_build_writes_every_kind_of_record() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("KEEP_RELEASE").map_or(scratch.path().join("new"), PathBuf::from);
    fs::create_dir(&folder).unwrap();
    writing::write(&folder).await;
    opens_whole(&folder, "data.tar.gz").await;
}
