//! A workspace on SQLite, for tests of its parts. Its sandbox is a pipe that answers the few calls
//! of an empty one, since what is tested here is when it starts and stops.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use choir_api::{Limit, Profile, Rules, Tier, User, UserId};
use choir_approvals::Approvals;
use choir_base::Vault;
use choir_daemon_rpc::calls::Incoming;
use choir_daemon_rpc::{PROTOCOL_VERSION, ScanEvent, Status, TerminalUse, mux};
use choir_environments::{Personal, Roots};
use choir_events::Events;
use choir_gate::Gate;
use choir_models::Models;
use choir_sandbox::{Confined, Launched, Provider, Role, Tiers};
use choir_store::Store;
use futures::future::BoxFuture;

use crate::{Services, Workspace, Workspaces, blank, register};

pub struct Fixture {
    all: Arc<Workspaces>,
    owner: UserId,
    _folder: tempfile::TempDir,
}

impl Fixture {
    /// Its user may have one sandbox running.
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let store = Store::open_sqlite(&path("db")).await.unwrap();
        let user = User { id: UserId("u".into()), name: "u".into(), admin: false };
        let mut tx = store.write_for_cluster().await.unwrap();
        tx.insert_user(&user).await.unwrap();
        tx.commit().await.unwrap();
        let (events, vault) =
            (Events::new(store.clone()), Arc::new(Vault::open(&path("key")).unwrap()));
        let hour = Duration::from_secs(3600);
        let services = Services {
            tiers: Arc::new(Tiers::new(Arc::new(Empty), vec![Arc::new(Empty)])),
            cluster: None,
            gate: Arc::new(Gate::new(Vec::new(), &path("shared"), &path("gate")).unwrap()),
            personal: Arc::new(Personal {
                store: store.clone(),
                events: events.clone(),
                vault: vault.clone(),
            }),
            roots: Roots::open(path("roots")).0,
            approvals: Arc::new(Approvals::new(store.clone(), events.clone(), hour)),
            models: Arc::new(Models::new(store.clone(), vault.clone(), None)),
            store,
            events,
            vault,
            folder: path("workspaces"),
            snapshots: path("snapshots"),
            free_floor_bytes: 0,
            history_budget: 1 << 30,
            history_max_files: 1000,
            idle_after: hour,
            default_rules: Rules {
                profile: Profile::Balanced,
                presets: Vec::new(),
                allowed_hosts: Vec::new(),
                denied_hosts: Vec::new(),
                model_access: true,
                proof_seconds: 0,
            },
            sandboxes_a_user: 1,
            daily_cost_usd: 1.0,
            retention: hour,
        };
        Self { all: Workspaces::open(services).await.unwrap(), owner: user.id, _folder: folder }
    }

    pub async fn workspace(&self) -> Arc<Workspace> {
        let (Services { store, events, folder, .. }, new) =
            (&*self.all.services, blank("w").unwrap());
        register(store, events, &self.owner, &new).await.unwrap();
        std::fs::create_dir_all(folder.join(new.info.id.as_str())).unwrap();
        self.all.get(&self.owner, &new.info.id).await.unwrap()
    }
}

struct Empty;

impl Provider for Empty {
    fn tier(&self) -> Tier {
        Tier::Bubblewrap
    }

    fn limits(&self) -> &[Limit] {
        &[]
    }

    fn shared_folder(&self) -> &Path {
        Path::new("/shared")
    }

    fn launch(&self, _: Role) -> BoxFuture<'_, choir_daemon_rpc::Result<Launched>> {
        let (near, far) = tokio::io::duplex(1 << 16);
        let (opener, driver) =
            mux::connect(far, mux::Side::Sandbox, |it| drop(tokio::spawn(answer(it))));
        tokio::spawn(async move { (driver.await, opener) });
        Box::pin(async { Ok(Launched::new(near, Self)) })
    }
}

impl Confined for Empty {
    fn post_mortem(self: Box<Self>) -> BoxFuture<'static, String> {
        Box::pin(async { String::new() })
    }
}

async fn answer(stream: mux::Stream) {
    match Incoming::read(stream).await {
        Some(Incoming::Hello(_, channel)) => channel.answer(Ok(PROTOCOL_VERSION)).await,
        Some(Incoming::SetEnvironment(_, channel)) => channel.answer(Ok(())).await,
        Some(Incoming::SyncHome(_, channel)) => channel.answer(Ok(Vec::new())).await,
        Some(Incoming::GetStatus(_, channel)) => channel.answer(Ok(Status { processes: 0 })).await,
        Some(Incoming::TakeTerminalUse(_, channel)) => channel.answer(Ok(TerminalUse::Idle)).await,
        Some(Incoming::Scan(_, mut channel)) => {
            let sent = channel.send(&ScanEvent::Done { is_whole: true, is_sure: true }).await;
            channel.finish(sent).await;
        }
        _ => {}
    }
}
