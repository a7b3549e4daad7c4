//! Cloning the repositories of `/init`, and committing them after each turn.

use std::path::{Component, Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use futures::future::maybe_done;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Daemon;
use crate::credentials::Environment;

const GIT_WITHIN: Duration = Duration::from_secs(600);
const TIDY_WITHIN: Duration = Duration::from_secs(10);
/// From the environment, so that the token is on no command line and in no file.
const GITHUB_LOGIN: &str = r#"credential.https://github.com.helper=!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f"#;

#[derive(Deserialize)]
pub struct Wanted {
    pub id: String,
    source: String,
    path: String,
    branch: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpointing {
    mode: Mode,
    branch_name: Option<String>,
    commit_message_template: Option<String>,
    remote: Option<String>,
    push: Option<bool>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    #[default]
    Off,
    PerTurn,
    Mock,
}

#[derive(Default)]
pub struct Repositories {
    /// Each id, and its folder.
    all: Vec<(String, PathBuf)>,
    pub checkpointing: Checkpointing,
    turns: u64,
}

struct Git<'a> {
    environment: &'a Environment,
    folder: &'a Path,
}

impl Checkpointing {
    pub fn check(&self) -> Result<(), &'static str> {
        if self.mode == Mode::Mock {
            Err("Choir has no mock mode. Use `per-turn` or `off` for `gitCheckpoint.mode`.")
        } else if self
            .branch_name
            .iter()
            .chain(&self.remote)
            .any(|name| name.is_empty() || name.starts_with(['-', '+']))
        {
            Err("`branchName` and `remote` cannot be empty, or start with `-` or `+`.")
        } else {
            Ok(())
        }
    }
}

impl Git<'_> {
    async fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = self.environment.command("git");
        command.args(
            self.environment.get("GITHUB_TOKEN").into_iter().flat_map(|_| ["-c", GITHUB_LOGIN]),
        );
        command
            .args(arguments)
            .current_dir(self.folder)
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null());
        // Or a folder that has lost its `.git` would be taken for a part of the one above.
        command.env("GIT_CEILING_DIRECTORIES", self.folder.parent().unwrap_or(self.folder));
        let failed = |error| format!("git did not start: {error}.");
        let child =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
        let (group, mut ended) = (
            child.id().and_then(|id| Pid::from_raw(id as i32)),
            std::pin::pin!(child.wait_with_output()),
        );
        let Ok(output) = tokio::time::timeout(GIT_WITHIN, &mut ended).await else {
            // Asked nicely, it removes its locks and a half-made clone.
            for signal in [Signal::TERM, Signal::KILL] {
                let _ = group.map(|group| kill_process_group(group, signal));
                if tokio::time::timeout(TIDY_WITHIN, &mut ended).await.is_ok() {
                    break;
                }
            }
            return Err("git took over 10 minutes, and was stopped.".into());
        };
        let output = output.map_err(failed)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(format!("git failed: {}", text(&output.stderr)))
        }
    }

    async fn branch(&self) -> Option<String> {
        self.run(&["symbolic-ref", "--short", "HEAD"]).await.ok()
    }

    /// `None` if nothing had changed.
    async fn commit(&self, message: &str, branch: Option<&str>) -> Result<Option<String>, String> {
        if let Some(branch) = branch {
            self.run(&["checkout", "-B", branch]).await?;
        }
        self.run(&["add", "-A"]).await?;
        if self.run(&["diff", "--cached", "--name-only"]).await?.is_empty() {
            return Ok(None);
        }
        let mut identity = Vec::new();
        for (key, variable, fallback) in [
            ("user.name", "GITHUB_USERNAME", "sandbox-daemon"),
            ("user.email", "GITHUB_EMAIL", "sandbox-daemon@local"),
        ] {
            let configured = self.run(&["config", key]).await.ok();
            identity.push(format!(
                "{key}={}",
                configured.as_deref().or(self.environment.get(variable)).unwrap_or(fallback)
            ));
        }
        self.run(&[
            "-c",
            &identity[0],
            "-c",
            &identity[1],
            "commit",
            "--allow-empty-message",
            &format!("--message={message}"),
        ])
        .await?;
        self.run(&["rev-parse", "HEAD"]).await.map(Some)
    }
}

/// With every link on the way resolved, so that none leads out of `root`.
fn place_of(root: &Path, path: &str) -> Result<PathBuf, String> {
    let mut place = PathBuf::new();
    for part in root.join(path).components() {
        match part {
            Component::ParentDir => _ = place.pop(),
            part => place.push(part),
        }
        if place.is_symlink() {
            place = place
                .canonicalize()
                .map_err(|error| format!("{path:?} goes through a broken link: {error}."))?;
        }
    }
    place
        .starts_with(root)
        .then_some(place)
        .ok_or_else(|| format!("{path:?} is outside the workspace root. Give a path inside it."))
}

impl Daemon {
    /// Returns what `/init` says of it.
    pub async fn clone_repository(
        &self,
        repositories: &mut Repositories,
        wanted: &Wanted,
    ) -> Result<Value, String> {
        let (environment, place) =
            (self.environment.lock().clone(), place_of(&self.config.root, &wanted.path)?);
        if !place.join(".git").exists() {
            if place.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                return Err(format!(
                    "{:?} holds files, and is not a git repository. Give an empty folder.",
                    wanted.path
                ));
            }
            let source =
                wanted.source.strip_prefix("github:").map_or(wanted.source.clone(), |name| {
                    format!("https://github.com/{}.git", name.trim_end_matches(".git"))
                });
            let (branch, target) = (
                wanted.branch.as_ref().map(|branch| format!("--branch={branch}")),
                place.to_string_lossy(),
            );
            let arguments: Vec<&str> = ["clone", "--quiet"]
                .into_iter()
                .chain(branch.as_deref())
                .chain(["--", &source, &target])
                .collect();
            Git { environment: &environment, folder: &self.config.root }.run(&arguments).await?;
            self.log.daemon_event("repo_cloned", json!({"repoId": wanted.id, "path": wanted.path}));
        }
        let mut state = json!({"id": wanted.id, "path": wanted.path});
        Git { environment: &environment, folder: &place }
            .branch()
            .await
            .inspect(|branch| state["currentBranch"] = json!(branch));
        repositories.all.retain(|(id, folder)| *id != wanted.id && *folder != place);
        repositories.all.push((wanted.id.clone(), place));
        Ok(state)
    }

    /// Returns once the pass has its place in the queue. Without `ends_turn`, it saves what a failed agent left.
    pub async fn queue_commits(self: &std::sync::Arc<Self>, ends_turn: bool) {
        let (daemon, mut place) = (
            self.clone(),
            Box::pin(maybe_done(tokio::task::unconstrained(
                self.repositories.clone().lock_owned(),
            ))),
        );
        let _ = futures::poll!(&mut place);
        tokio::spawn(async move {
            place.as_mut().await;
            let Some(mut repositories) = place.as_mut().take_output() else { return };
            let turn = repositories.turns + 1;
            repositories.turns += u64::from(ends_turn);
            for (id, folder) in
                repositories.all.iter().filter(|_| repositories.checkpointing.mode == Mode::PerTurn)
            {
                if let Err(why) =
                    daemon.checkpoint(&repositories.checkpointing, id, folder, turn).await
                {
                    daemon.log.error("checkpoint_failed", format!("{id}: {why}"));
                }
            }
        });
    }

    async fn checkpoint(
        &self,
        rules: &Checkpointing,
        id: &str,
        folder: &Path,
        turn: u64,
    ) -> Result<(), String> {
        let environment = self.environment.lock().clone();
        let (git, template) = (
            Git { environment: &environment, folder },
            rules.commit_message_template.as_deref().unwrap_or("checkpoint turn {turn}"),
        );
        let message = template.replace("{turn}", &turn.to_string()).replace("{repoId}", id);
        let Some(commit) = git.commit(&message, rules.branch_name.as_deref()).await? else {
            return Ok(());
        };
        let pushed = match rules.push {
            Some(true) => Some(
                git.run(&[
                    "push",
                    "--quiet",
                    "--",
                    rules.remote.as_deref().unwrap_or("origin"),
                    "HEAD",
                ])
                .await,
            ),
            _ => None,
        };
        let branch = git.branch().await.unwrap_or("HEAD".into());
        self.log.daemon_event("checkpoint_commit", json!({"repoId": id, "branch": branch, "commitSha": commit, "turn": turn, "pushed": matches!(pushed, Some(Ok(_)))}));
        pushed
            .and_then(Result::err)
            .inspect(|why| self.log.error("push_failed", format!("{id}: {why}")));
        Ok(())
    }
}
