//! A user's steps in threads, git, environments and probes.

use std::time::Duration;

use tokio::time::sleep;

use super::{Attempt, User};
use crate::support::{GIT_USER, Method, Value, column, json};

const RUNS_IN_A_THREAD: usize = 8;
/// A kill may have left git's locks.
const IN_REPOSITORY: &str = "git init -q repo; cd repo; find .git -name '*.lock' -delete";

impl User {
    async fn sh(&self, line: &str) -> Attempt<String> {
        let request = json!({"command": format!("set -e; {line}"), "mode": "shell"});
        let reply =
            self.send(Method::POST, &self.workspace.route("/exec"), request.to_string()).await?;
        match reply["exit_code"] == 0 {
            true => Ok(reply["stdout"].as_str().unwrap().into()),
            false => Err(format!("{line}: {reply}").into()),
        }
    }

    /// Once there is a verifier, each of these is proved in probes.
    pub(super) async fn talk(&mut self) -> Attempt<()> {
        if self.thread.len() == RUNS_IN_A_THREAD {
            self.thread.clear();
        }
        let request = json!({"prompt": "Note the time", "follows": self.thread.last()});
        let id = self.post("/runs", request).await?;
        self.thread.push(id.clone());
        self.await_run(id).await
    }

    pub(super) async fn check_thread(&self) {
        let Some(first) = self.thread.first() else { return };
        let thread = self.workspace.client.get(&format!("/threads/{first}")).await.json();
        let mut runs = column(&thread["runs"], "id");
        // A kill can lose the reply that named one.
        runs.retain(|id| self.thread.contains(id));
        assert_eq!(runs, self.thread, "a thread has lost a run");
    }

    pub(super) async fn commit_and_undo(&mut self, step: u32) -> Attempt<()> {
        let state = "git for-each-ref; git status --porcelain; git fsck --no-dangling";
        let kept = format!("echo {step} > kept; git add .; git commit -qm kept");
        let before = self.sh(&format!("{GIT_USER}; {IN_REPOSITORY}; {kept}; {state}")).await?;
        let work = format!(
            "cd repo; seq {step} > undone; git add .; git commit -qm undone; git tag t{step}"
        );
        self.run(json!({"command": format!("set -e; {work}")})).await?;
        let route = format!("/runs/{}/undo", self.runs.last().unwrap().0);
        self.send(Method::POST, &route, "{}".into()).await?;
        assert_eq!(self.sh(&format!("cd repo; {state}")).await?, before, "an undo is not exact");
        self.checked += 1;
        Ok(())
    }

    pub(super) async fn apply_environment(&mut self, step: u32) -> Attempt<()> {
        let manifest = format!(
            "environment.variables.STEP = '{step}'
            environment.setup = 'echo $STEP > ~/set-up'
            services.waiting.command = 'sleep 9999'
            verifiers.noted.command = 'test -s choir.toml'"
        );
        self.save("choir.toml", manifest).await?;
        let id = self.post("/environment", json!({})).await?;
        self.await_run(id).await?;
        assert_eq!(self.sh("echo $STEP; cat ~/set-up").await?, format!("{step}\n{step}\n"));
        self.checked += 1;
        Ok(())
    }

    /// For the change that made one of its files.
    pub(super) async fn bisect(&mut self) -> Attempt<()> {
        let Some(file) = self.random.choice(&self.files).copied() else { return Ok(()) };
        let id = self.post("/bisections", json!({"command": format!("test ! -e {file}")})).await?;
        let mut found = Value::Null;
        while found["status"].as_str().is_none_or(|status| status == "running") {
            sleep(Duration::from_millis(200)).await;
            found = self.send(Method::GET, &format!("/bisections/{id}"), String::new()).await?;
        }
        if !column(&found["hunks"], "path").contains(&file.to_string()) {
            return Err(format!("the search for {file}: {found}").into());
        }
        self.checked += 1;
        Ok(())
    }

    /// In a workspace of its own, since the image has no git.
    pub(super) async fn visit_an_image(&mut self) {
        let workspace = self.workspace.client.workspace().await;
        workspace.set_rules(json!({"allowed_hosts": [self.registry]})).await;
        let manifest = format!("environment.image = '{}/musl:1'", self.registry);
        self.await_run(workspace.declare(&manifest).await.id).await.unwrap();
        assert_eq!(workspace.try_sh("echo $FROM_IMAGE").await["stdout"], "musl\n");
        workspace.delete("").await.ok();
    }
}
