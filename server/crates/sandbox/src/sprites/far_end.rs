//! `choir internal sprite`: our end inside a sprite. It starts the daemon under bubblewrap there
//! too, which keeps the workload from the sprite's sudo, its network and its own API.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::{DATA, SHARED};
use crate::bubblewrap::{Bubblewrap, Options};
use crate::{Caps, Launched, Provider, Role};

const TASKS_SOCKET: &str = "/.sprite/api.sock";
/// A sprite's languages, and the shims that start them.
const TOOLS: [&str; 2] = ["/.sprite/bin", "/.sprite/languages"];
const HOLD_EVERY: Duration = Duration::from_secs(60);
const CONNECT_WITHIN: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub role: Role,
    pub caps: Caps,
    pub bubblewrap: PathBuf,
    /// What the host says first, since any process of the sprite could connect.
    pub password: String,
}

pub async fn run_far_end() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Order { role, caps, bubblewrap, password } = serde_json::from_str(&line)?;
    let folder = Path::new(DATA).join(role.folder().unwrap_or_default());
    std::fs::create_dir_all(&folder)?;
    // A daemon whose tunnel was cut may not have noticed yet.
    let alone = File::open(&folder)?;
    alone.lock()?;
    let provider = Bubblewrap::new(Options {
        program: bubblewrap,
        workspaces: DATA.into(),
        data: DATA.into(),
        uid: Options::USUAL_UID,
        tool_folders: TOOLS
            .into_iter()
            .map(PathBuf::from)
            .filter(|folder| folder.is_dir())
            .collect(),
        shared: SHARED.into(),
        caps,
        use_cgroups: false,
    })?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?.port());
    let mut host = timeout(CONNECT_WITHIN, accept(listener, &password)).await??;
    host.set_nodelay(true)?;
    let Launched { pipe, process, .. } = provider.launch(role).await.map_err(io::Error::other)?;

    let http = reqwest::Client::builder()
        .unix_socket(TASKS_SOCKET)
        .tls_certs_only([])
        .timeout(HOLD_EVERY)
        .build()
        .map_err(io::Error::other)?;
    let task = format!("http://sprite/v1/tasks/choir-{}", std::process::id());
    // A sprite that looks idle is paused, which would cut the tunnel and freeze the workload.
    let stay_awake = async {
        loop {
            let _ = http.put(&task).json(&serde_json::json!({"expire": "5m"})).send().await;
            tokio::time::sleep(HOLD_EVERY).await;
        }
    };
    tokio::select! {
        () = choir_base::splice(&mut host, pipe) => {}
        () = stay_awake => {}
    }
    eprint!("{}", process.post_mortem().await);
    let _ = http.delete(&task).send().await;
    Ok(())
}

async fn accept(listener: TcpListener, password: &str) -> io::Result<TcpStream> {
    loop {
        let (mut stream, _) = listener.accept().await?;
        let mut said = vec![0; password.len()];
        if timeout(CONNECT_WITHIN / 4, stream.read_exact(&mut said)).await.is_ok()
            && said == password.as_bytes()
        {
            return Ok(stream);
        }
    }
}
