//! What the top bar asks, beside `git status` on a copy of the same files.

use std::time::Instant;

use crate::history::{FILES, fill, first_checkpoint, git, start};
use crate::{Row, median, milliseconds};

const ROUNDS: usize = 41;

pub async fn beside_git() -> Row {
    let server = start();
    let (workspace, copy) = (server.user("first").workspace().await, tempfile::tempdir().unwrap());
    first_checkpoint(&server, &workspace, FILES).await;
    fill(copy.path(), FILES);
    // git reads again the files that are as new as its index.
    std::thread::sleep(std::time::Duration::from_secs(2));
    git(copy.path(), &["init -q", "add -A", "commit -qm first"]);
    workspace
        .sh("git init -q; git add -A; git -c gc.auto=0 -c maintenance.auto=false commit -qm first")
        .await;
    workspace.checkpoint().await;
    rustix::fs::sync();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let began = Instant::now();
        assert_eq!(workspace.get("/git/glance").await.json()["status"]["branch"], "main");
        ours.push(milliseconds(began));
        theirs.push(git(copy.path(), &["status -s"]));
    }
    Row {
        work: "The branch's state, of 50,000 files",
        unit: "ms",
        ours: median(ours),
        peer: "git status",
        theirs: median(theirs),
        target: "at most 1.5",
    }
}
