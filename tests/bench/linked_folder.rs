//! What the guard in a linked folder costs.

use std::time::Instant;

use crate::support::{Server, Workspace};
use crate::{Row, median, milliseconds};

pub async fn making_files() -> Row {
    let server = Server::start(&[("CHOIR_LOG", "warn".into())]);
    let (client, folder) = (server.user("first"), server.host_folder("project"));
    let plain = client.workspace().await;
    let id = server.cli(&["workspace", "link", folder.to_str().unwrap(), "--user", "first"]);
    let mut sides = [(Workspace { id, client }, Vec::new()), (plain, Vec::new())];
    for (workspace, _) in &sides {
        workspace
            .sh("git init -q; mkdir -p /tmp/node_modules/{1..200}; cd /tmp
                 for folder in node_modules/*; do seq 12500 | split -l 250 - $folder/; done; tar -cf all.tar node_modules")
            .await;
    }
    for _ in 0..7 {
        for (workspace, times) in &mut sides {
            let began = Instant::now();
            workspace.sh("tar -xf /tmp/all.tar").await;
            times.push(milliseconds(began));
            workspace.sh("rm -r node_modules").await;
        }
    }
    let [ours, theirs] = sides.map(|(_, times)| median(times));
    let work = "Unpacking 10,000 files in a linked folder";
    Row { work, unit: "ms", ours, peer: "in any other workspace", theirs, target: "" }
}
