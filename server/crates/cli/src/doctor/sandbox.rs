//! The checks that use a sandbox. What it must not reach is a file and a listener made here.

use std::net::SocketAddr;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use choir_api::{Enforcement, ExecReply, ExecRequest, NewWorkspace, Resource, RulesUpdate};
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_gate::HOST_ALIAS;
use choir_http::{App, Site};
use choir_workspaces::Workspace;
use tokio::net::TcpListener;

use super::{Finding, Status};

const TRIAL_MEMORY_BYTES: u64 = 64 << 20;
const REPORT: &str = "Do not run agents here. Please report it, with this output and `uname -a`.";
const DELEGATE: &str = "Give Choir a cgroup of its own, with `Delegate=yes` in its unit. From a shell it asks your systemd user manager for one, which `loginctl enable-linger` starts.";

struct Trial {
    app: App,
    workspace: Arc<Workspace>,
    /// On the host's loopback. It answers anything with a greeting.
    listener: SocketAddr,
}

pub async fn check(settings: &Settings) -> Vec<(&'static str, Finding)> {
    let started = async {
        let scratch = tempfile::tempdir().map_err(|error| {
            anyhow::anyhow!("{error}. Set TMPDIR to a folder that can be written.")
        })?;
        anyhow::Ok((Trial::start(settings.clone(), scratch.path()).await?, scratch))
    };
    let (trial, scratch) = match started.await {
        Ok(started) => started,
        Err(error) => {
            let skipped = |name| {
                (
                    name,
                    Finding {
                        status: Status::Skipped,
                        detail: "It needs a sandbox.".into(),
                        cure: None,
                    },
                )
            };
            return [("sandbox", Finding::of_error(error))]
                .into_iter()
                .chain(["exec", "isolation", "brain", "limits", "gate"].map(skipped))
                .collect();
        }
    };
    let brain = trial
        .app
        .runs
        .try_brain()
        .await
        .map(|()| Finding::ok("The agent's process started and said hello."));
    let choir_api::Isolation { tier, engine, .. } = trial.workspace.isolation().await;
    let findings = [
        (
            "sandbox",
            Ok(Finding::ok(format!(
                "One started, on the {tier} tier{}.",
                engine.map(|engine| format!(", under {engine}")).unwrap_or_default()
            ))),
        ),
        ("exec", trial.exec().await),
        ("isolation", trial.isolation(scratch.path()).await),
        ("brain", brain.map_err(Into::into)),
        ("limits", trial.limits(settings).await),
        ("gate", trial.gate().await),
    ];
    let others = super::services::other_tiers(&trial.app.tiers).await;
    // A sprite would outlast the scratch folder.
    let _ = trial.app.workspaces.destroy(&trial.workspace).await;
    trial.app.workspaces.shut_down().await;
    findings
        .map(|(name, finding)| (name, finding.unwrap_or_else(Finding::of_error)))
        .into_iter()
        .chain(others)
        .collect()
}

impl Trial {
    async fn start(mut settings: Settings, scratch: &Path) -> Result<Self> {
        std::fs::set_permissions(scratch, std::fs::Permissions::from_mode(0o755))?;
        let listening = TcpListener::bind("127.0.0.1:0").await?;
        let listener = listening.local_addr()?;
        tokio::spawn(
            axum::serve(listening, axum::Router::new().fallback("greeting")).into_future(),
        );

        (settings.rp_id, settings.guards.caps.free_floor_bytes) = (None, 0);
        settings.guards.caps.memory_bytes = TRIAL_MEMORY_BYTES;
        let site = Site::new("http://localhost".parse()?, None);
        (settings.data, settings.machines.database_url, settings.machines.nats) =
            (scratch.join("data"), None, None);
        let data = DataFolder::create(&settings)?;
        let foundation = choir_http::wiring::Foundation {
            store: data.store().await?,
            vault: data.vault()?,
            cluster: None,
        };
        let app = choir_http::wiring::wire(settings, &data, site, foundation).await?;
        let default = app.tiers.of(Some(app.tiers.default_tier()));
        if let Some(problem) = app.tiers.isolation(&default, std::time::Duration::MAX).await.problem
        {
            app.workspaces.shut_down().await;
            anyhow::bail!(problem);
        }
        app.accounts.add_user("doctor", true).await?;
        let user = app.accounts.named("doctor").await?;
        let created = app
            .workspaces
            .create(&user, NewWorkspace { name: "Trial".into(), ..Default::default() })
            .await?;
        let workspace = app.workspaces.get(&user.id, &created.id).await?;
        if let Err(error) = workspace.sandbox().await {
            app.workspaces.destroy(&workspace).await?;
            app.workspaces.shut_down().await;
            return Err(error.into());
        }
        Ok(Self { workspace, app, listener })
    }

    /// The lines use little but bash, so that a missing tool is not taken for a closed door.
    async fn bash(&self, line: &str, argument: impl ToString) -> Result<ExecReply> {
        let request = ExecRequest {
            args: Some(vec![argument.to_string()]),
            timeout_ms: Some(30_000),
            ..ExecRequest::shell(line)
        };
        Ok(self.workspace.exec(&request).await?)
    }

    async fn exec(&self) -> Result<Finding> {
        let reply = self.bash("echo $1 > made && echo $(< made)", "hello").await?;
        Ok(match reply.stdout.as_str() {
            "hello\n" => Finding::ok("A command ran, and wrote a file."),
            _ => Finding::failed(
                format!("A command failed: {}", reply.stderr.trim()),
                "Install bash: `sudo apt install bash`.",
            ),
        })
    }

    async fn isolation(&self, scratch: &Path) -> Result<Finding> {
        if !self.workspace.egress.confinement().confined {
            return Ok(Finding::failed(
                "Host mode is on, so nothing is confined.",
                "Remove `isolation = \"host\"` once this machine can sandbox.",
            ));
        }
        let outside = scratch.join("outside");
        std::fs::write(&outside, "")?;
        let made = scratch.join(format!("data/workspaces/{}/files/made", self.workspace.info.id));
        let status = self.bash("echo \"$(< /proc/self/status)\"", "").await?.stdout;
        let breaches = [
            (
                self.bash("test -e \"$1\"", outside.display()).await?.exit_code != 1,
                "It can see a host file.",
            ),
            (
                self.bash(": < /dev/tcp/127.0.0.1/$1", self.listener.port()).await?.exit_code != 1,
                "It can reach a host listener.",
            ),
            (
                self.workspace.info.tier.is_none_or(choir_api::Tier::is_local)
                    && made.symlink_metadata()?.uid() == 0,
                "It is root on the host.",
            ),
            (!status.contains("CapBnd:\t0000000000000000"), "It can hold capabilities."),
            (!status.contains("Seccomp:\t2"), "It has no seccomp filter."),
        ];
        Ok(match breaches.into_iter().find(|(is_open, _)| *is_open) {
            Some((_, cause)) => Finding::failed(cause, REPORT),
            None => Finding::ok("It cannot reach a host file or listener, and is not root."),
        })
    }

    async fn limits(&self, settings: &Settings) -> Result<Finding> {
        if self.bash("printf -v hog %${1}s", 3 * TRIAL_MEMORY_BYTES).await?.exit_code == 0 {
            return Ok(Finding::failed("A process used three times its memory limit.", DELEGATE));
        }
        let mut limits = self.workspace.egress.confinement().limits;
        limits
            .iter_mut()
            .filter(|limit| limit.resource == Resource::Memory)
            .for_each(|limit| limit.most = settings.guards.caps.memory_bytes);
        let described =
            limits.iter().map(|limit| limit.describe()).collect::<Vec<_>>().join(", ") + ".";
        Ok(
            match limits
                .iter()
                .any(|limit| matches!(limit.enforced_by, Enforcement::Rlimit | Enforcement::None))
            {
                true if self.workspace.info.tier == Some(choir_api::Tier::Sprites) => {
                    Finding::ok(described)
                }
                true if settings.guards.use_cgroups => Finding::warning(described, DELEGATE),
                true => Finding::warning(described, "Remove `cgroups = \"off\"`."),
                false => Finding::ok(described),
            },
        )
    }

    async fn gate(&self) -> Result<Finding> {
        let host = format!("{HOST_ALIAS}:{}", self.listener.port());
        let fetch = r#"exec 3<> /dev/tcp/127.0.0.1/${http_proxy##*:}; printf 'GET http://%s/ HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n' "$1" >&3; read -r -u 3 -d '' reply; echo "$reply""#;
        let unlisted = self.bash(fetch, &host).await?.stdout;
        self.workspace
            .egress
            .update_rules(RulesUpdate {
                allowed_hosts: Some(vec![host.clone()]),
                ..Default::default()
            })
            .await?;
        let listed = self.bash(fetch, &host).await?;
        Ok(if unlisted.contains("greeting") {
            Finding::failed("It let an unlisted host through.", REPORT)
        } else if !listed.stdout.contains("greeting") {
            Finding::failed(
                format!("It did not let a listed host through: {}", listed.stderr.trim()),
                "Check that no firewall rule blocks the loopback interface.",
            )
        } else {
            Finding::ok("It refused an unlisted host, and passed a listed one.")
        })
    }
}
