//! Proofs and bisections, and histories to search.

use super::{Client, ModelServer, Run, Value, Workspace, eventually, json, shell};

impl Client {
    /// What a proof or a bisection found.
    pub async fn ended(&self, route: &str) -> Value {
        let look =
            async || Some(self.get(route).await.json()).filter(|it| it["status"] != "running");
        eventually(&format!("{route} ends"), look).await
    }
}

impl Run {
    pub async fn proof(&self) -> Value {
        self.client.ended(&format!("/runs/{}/proof", self.id)).await
    }
}

impl Workspace {
    /// Returns its route.
    pub async fn start_bisection(&self, request: Value) -> String {
        format!("/bisections/{}", self.post("/bisections", request).await.id())
    }

    pub async fn bisect(&self, command: &str) -> Value {
        self.client.ended(&self.start_bisection(json!({"command": command})).await).await
    }

    /// Returns the checkpoint.
    pub async fn change(&self, line: &str) -> String {
        self.sh(line).await;
        self.checkpoint().await
    }

    /// A save, a command and an agent's turn, round and round. Each makes `notes/N`, which says
    /// `fine` but at `broken`. Returns their checkpoints.
    pub async fn written_by_three(
        &self,
        model: &ModelServer,
        count: usize,
        broken: usize,
    ) -> Vec<String> {
        let mut checkpoints = Vec::new();
        for at in 0..count {
            let word = if at == broken { "broken" } else { "fine" };
            let line = format!("echo {word} > notes/{at}");
            match at % 3 {
                0 => drop(self.write(&format!("notes/{at}"), word).await.ok()),
                1 => drop(self.sh(&line).await),
                _ => {
                    model.script(json!({"replies": [shell(&line), {"text": "Done."}]})).await;
                    self.run(json!({"prompt": format!("Write note {at}")})).await;
                }
            }
            checkpoints.push(self.checkpoint().await);
        }
        checkpoints
    }
}
