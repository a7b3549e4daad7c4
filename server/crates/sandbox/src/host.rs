//! Host mode: no isolation at all, for a machine that cannot sandbox. It is only ever chosen by
//! the `isolation` setting, and nothing falls back to it.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use choir_api::{Enforcement, Limit, Resource};
use choir_daemon_rpc::{Result, START_VARIABLE, SandboxError, Start};
use futures::future::BoxFuture;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use crate::bubblewrap::{self, Options};
use crate::{BRAIN_TOKEN_VARIABLE, Confined, Launched, Provider, Role};

/// The rest of the server's environment may hold keys.
const INHERITED: [&str; 5] = ["LANG", "LOGNAME", "PATH", "RUSTUP_HOME", "USER"];

pub struct Host {
    options: Options,
    limits: Vec<Limit>,
}

/// Not killed when dropped: its pipe closes, and it ends what it started before it exits.
struct Unconfined(Child);

impl Host {
    pub fn new(options: Options) -> io::Result<Self> {
        if rustix::process::geteuid().is_root() {
            return Err(io::Error::other(
                "Host mode would run every command as root. Start Choir as another user, or remove `isolation = \"host\"`.",
            ));
        }
        bubblewrap::keep_descriptors_from_children()?;
        // A limit on processes would count all of this user's.
        let kernel = |resource| {
            if resource == Resource::Memory { Enforcement::Rlimit } else { Enforcement::None }
        };
        Ok(Self { limits: options.caps.limits(kernel), options })
    }

    fn start(&self, role: Role) -> io::Result<Launched> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env_clear().envs(
            std::env::vars_os().filter(|(name, _)| INHERITED.iter().any(|kept| name == kept)),
        );
        match role {
            Role::Brain { token } => {
                command.args(["internal", "brain"]).env(BRAIN_TOKEN_VARIABLE, token);
            }
            Role::Stage { workspace, release, .. } => {
                self.daemon(&mut command, &crate::stage_folder(&workspace, &release), None)?
            }
            Role::Builder { .. } | Role::Mirror { .. } | Role::Probe { .. } => {
                return Err(io::ErrorKind::Unsupported.into());
            }
            Role::Trial => self.daemon(&mut command, "trial", None)?,
            Role::Workspace { id, linked_folder, .. } => {
                self.daemon(&mut command, id.as_str(), linked_folder)?
            }
        }
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let child = command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        ours.set_nonblocking(true)?;
        Ok(Launched::new(UnixStream::from_std(ours)?, Unconfined(child)))
    }

    fn daemon(&self, command: &mut Command, name: &str, linked: Option<PathBuf>) -> io::Result<()> {
        let own = |part| {
            let folder = self.options.workspaces.join(name).join(part);
            std::fs::create_dir_all(&folder).map(|()| folder)
        };
        let files = linked.map_or_else(
            || own("files"),
            |linked| bubblewrap::checked_link(&linked, &self.options.data),
        )?;
        let start = Start { unconfined_in: Some(files), ..self.options.caps.start(&self.limits) };
        command
            .args(["internal", "daemon"])
            .env("HOME", own("home")?)
            .env(START_VARIABLE, serde_json::to_string(&start)?);
        Ok(())
    }
}

impl Provider for Host {
    fn tier(&self) -> choir_api::Tier {
        choir_api::Tier::Host
    }

    fn limits(&self) -> &[Limit] {
        &self.limits
    }

    fn shared_folder(&self) -> &Path {
        &self.options.shared
    }

    fn launch(&self, role: Role) -> BoxFuture<'_, Result<Launched>> {
        Box::pin(async { self.start(role).map_err(SandboxError::start) })
    }
}

impl Confined for Unconfined {
    fn post_mortem(mut self: Box<Self>) -> BoxFuture<'static, String> {
        Box::pin(async move { bubblewrap::last_words(&mut self.0).await })
    }
}
