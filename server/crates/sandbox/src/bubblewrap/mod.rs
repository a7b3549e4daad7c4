//! The local provider: bubblewrap with every namespace, seccomp and no capabilities.
//!
//! The server starts `choir internal launch`, which gives up root if it has it and then becomes
//! bubblewrap. The pipe is an inherited socket pair, so there is no socket file to open.

mod companion;
mod cure;
mod environment;
mod etc;
mod launcher;
mod overlay;
pub(crate) mod plan;
mod probing;
mod seccomp;
mod staging;
mod tools;
mod unchecked;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use choir_api::{Enforcement, Limit, Resource, Tier};
use choir_base::ProcessGroup;
use choir_daemon_rpc::{Result, SandboxError, Start};
use futures::future::BoxFuture;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, oneshot};

pub use self::companion::companion_version;
pub use self::launcher::launch;
pub(crate) use self::launcher::locate;
use self::plan::{Owner, Plan};
use self::tools::Tools;
pub(crate) use self::unchecked::keep_descriptors_from_children;
use crate::limits::{Cgroups, Group};
use crate::{Caps, Confined, Launched, Provider, Role, RootFs};

const LAST_WORDS_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct Options {
    /// The bubblewrap program.
    pub program: PathBuf,
    /// Holds a folder for each workspace.
    pub workspaces: PathBuf,
    /// No sandbox may see any of it but its own workspace.
    pub data: PathBuf,
    /// The host user and group that sandboxes run as when the server is root.
    pub uid: u32,
    /// More host folders to mount read-only.
    pub tool_folders: Vec<PathBuf>,
    /// What the gate prepares for every sandbox to read.
    pub shared: PathBuf,
    pub caps: Caps,
    pub use_cgroups: bool,
}

impl Options {
    pub const USUAL_UID: u32 = 65532;
}

pub struct Bubblewrap {
    pub(crate) options: Options,
    binary: PathBuf,
    companion: Option<PathBuf>,
    tools: Tools,
    cgroups: Cgroups,
    limits: Vec<Limit>,
    spawner: mpsc::UnboundedSender<(Command, oneshot::Sender<io::Result<ProcessGroup>>)>,
}

/// The group goes second, so that it is removed after its processes are killed.
struct Sandboxed {
    processes: ProcessGroup,
    _group: Option<Group>,
}

impl Bubblewrap {
    pub fn new(options: Options) -> io::Result<Self> {
        let tools = Tools::discover(&options.tool_folders, &options.data)?;
        let (spawner, mut commands) = mpsc::unbounded_channel::<(Command, oneshot::Sender<_>)>();
        let runtime = tokio::runtime::Handle::current();
        // --die-with-parent fires when the spawning *thread* ends, so this one lasts.
        std::thread::Builder::new().name("sandbox-parent".into()).spawn(move || {
            let _runtime = runtime.enter();
            while let Some((mut command, started)) = commands.blocking_recv() {
                let _ = started.send(ProcessGroup::spawn(&mut command));
            }
        })?;
        let cgroups =
            if options.use_cgroups { Cgroups::discover(&options.caps) } else { Cgroups::default() };

        let limits = options
            .caps
            .limits(|resource| cgroups.enforcement(resource).unwrap_or(without_cgroups(resource)));
        let binary = std::env::current_exe()?;
        let companion = companion::beside(&binary);
        Ok(Self { options, binary, companion, tools, cgroups, limits, spawner })
    }

    pub(crate) fn bare_plan(&self, owner: Option<Owner>) -> Plan {
        Plan::new(&self.options.program, &self.binary, owner)
    }

    pub(crate) fn group(&self, caps: &Caps) -> io::Result<Group> {
        self.cgroups.create(caps)
    }

    pub(crate) fn plan(&self, role: Role) -> io::Result<Plan> {
        let Options { uid, ref caps, ref shared, .. } = self.options;
        let nobody = is_root().then_some(Owner { uid, gid: uid });
        let plan = Plan { yields: role.yields(), ..self.bare_plan(nobody) };
        let (name, linked_folder, root) = match role {
            Role::Brain { token } => return Ok(plan.brain(token)),
            Role::Trial => return Ok(plan.on_host_system(&self.tools).daemon(caps, shared, None)),
            Role::Builder { folder, seed } => {
                let root = owned_folder(&folder.join(crate::BUILT_ROOT), nobody)?;
                let home = owned_folder(&folder.join(crate::BUILDER_HOME), nobody)?;
                let plan = plan.on_host_system(&Tools::default());
                return plan
                    .daemon(caps, shared, Some((&root, &home)))
                    .builder(&root, shared, seed);
            }
            Role::Mirror { into, source, .. } => return self.mirror(plan, &into, source),
            Role::Probe { own, base, layout, root } => {
                return self.probe(self.on_system(plan, root)?, [&own, &base], layout);
            }
            Role::Workspace { id, linked_folder, root } => (id.0, linked_folder, root),
            Role::Stage { workspace, release, root } => {
                (crate::stage_folder(&workspace, &release), None, root)
            }
        };
        let plan = self.on_system(plan, root)?;
        let folder = self.options.workspaces.join(&name);
        let files = match &linked_folder {
            Some(linked) => checked_link(linked, &self.options.data)?,
            None => owned_folder(&folder.join("files"), nobody)?,
        };
        let (owner, found) = (self.owner_of(&files)?, files.metadata()?);
        let home = owned_folder(&folder.join("home"), owner)?;
        let linked = linked_folder
            .map(|_| choir_git_config::executed::inspect(&files, &home_of(found.uid()), &name));
        Plan { owner, linked, ..plan }.daemon(caps, shared, Some((&files, &home))).checked()
    }

    fn on_system(&self, plan: Plan, root: Option<RootFs>) -> io::Result<Plan> {
        match root {
            Some(root) => plan.on_root(&root),
            None => Ok(plan.on_host_system(&self.tools)),
        }
    }

    /// Whom a server that is root runs it as, so that what it makes belongs to the same person.
    fn owner_of(&self, files: &Path) -> io::Result<Option<Owner>> {
        let found = files.metadata()?;
        let gid = if found.gid() == 0 { self.options.uid } else { found.gid() };
        Ok(is_root().then_some(Owner { uid: found.uid(), gid }))
    }

    async fn start(&self, role: Role) -> io::Result<Launched> {
        let caps = &self.options.caps;
        let group =
            (!matches!(role, Role::Brain { .. })).then(|| self.cgroups.create(caps)).transpose()?;
        group.iter().filter(|_| role.yields()).for_each(Group::give_way);
        let start = group.as_ref().map(|group| {
            (Start { has_side_socket: true, ..caps.start(&self.limits) }, group.files.clone())
        });
        let plan = Plan { start, ..self.plan(role)? };
        self.spawn(&plan.with_companion(self.companion.as_deref()), group).await
    }

    pub(crate) async fn spawn(&self, plan: &Plan, group: Option<Group>) -> io::Result<Launched> {
        let (command, ours) =
            launcher_command(self.companion.as_ref().unwrap_or(&self.binary), plan)?;
        let (mut command, mut side_socket) = (Command::from(command), None);
        if plan.start.is_some() {
            let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
            command.stdout(OwnedFd::from(theirs));
            side_socket = Some(ours.into());
        }
        command.stderr(Stdio::piped());
        let (started, processes) = oneshot::channel();
        let _ = self.spawner.send((command, started));
        let processes = processes.await.map_err(io::Error::other)??;
        ours.set_nonblocking(true)?;
        let process = Sandboxed { processes, _group: group };
        Ok(Launched { side_socket, ..Launched::new(UnixStream::from_std(ours)?, process) })
    }
}

impl Provider for Bubblewrap {
    fn tier(&self) -> Tier {
        Tier::Bubblewrap
    }

    fn limits(&self) -> &[Limit] {
        &self.limits
    }

    fn shared_folder(&self) -> &Path {
        plan::SHARED.as_ref()
    }

    fn as_owner(&self, program: &str) -> Command {
        as_owner(&self.options.program, program)
    }

    fn tidy(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.cgroups.remove())
    }

    fn launch(&self, role: Role) -> BoxFuture<'_, Result<Launched>> {
        Box::pin(async { self.start(role).await.map_err(SandboxError::start) })
    }
}

impl Confined for Sandboxed {
    fn post_mortem(mut self: Box<Self>) -> BoxFuture<'static, String> {
        Box::pin(async move { cure::explain(&last_words(&mut self.processes.leader).await) })
    }
}

/// A host program that can read all of this user's files, whatever their modes.
pub fn as_owner(bubblewrap: &Path, program: &str) -> Command {
    if is_root() {
        return Command::new(program);
    }
    let mut command = Command::new(bubblewrap);
    command.args([
        "--unshare-user",
        "--die-with-parent",
        "--cap-add",
        "CAP_DAC_OVERRIDE",
        "--dev-bind",
        "/",
        "/",
        program,
    ]);
    command
}

pub(crate) fn without_cgroups(resource: Resource) -> Enforcement {
    if resource == Resource::Cpu { Enforcement::None } else { Enforcement::Rlimit }
}

/// With our end of its pipe.
pub(crate) fn launcher_command(
    binary: &Path,
    plan: &Plan,
) -> io::Result<(std::process::Command, std::os::unix::net::UnixStream)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let mut command = std::process::Command::new(binary);
    // In the environment, which other users cannot read as they can a command line.
    command
        .args(["internal", "launch"])
        .env_clear()
        .env(launcher::PLAN_VARIABLE, serde_json::to_string(plan)?);
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null());
    Ok((command, ours))
}

pub(crate) async fn last_words(child: &mut Child) -> String {
    let mut said = Vec::new();
    if let Some(stderr) = child.stderr.take() {
        let _ = tokio::time::timeout(
            Duration::from_secs(1),
            stderr.take(LAST_WORDS_BYTES).read_to_end(&mut said),
        )
        .await;
    }
    String::from_utf8_lossy(&said).trim().into()
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn home_of(uid: u32) -> PathBuf {
    let listed = || {
        let users = std::fs::read_to_string("/etc/passwd").ok()?;
        let mut users = users.lines().map(|line| line.split(':').collect::<Vec<_>>());
        Some(users.find(|fields| fields.get(2) == Some(&&*uid.to_string()))?.get(5)?.into())
    };
    if is_root() { listed() } else { std::env::home_dir() }.unwrap_or("/nonexistent".into())
}

fn owned_folder(path: &Path, owner: Option<Owner>) -> io::Result<PathBuf> {
    let make = || {
        std::fs::DirBuilder::new().recursive(true).mode(0o755).create(path)?;
        match owner {
            Some(owner) if path.metadata()?.uid() == 0 => {
                lchown(path, Some(owner.uid), Some(owner.gid))
            }
            _ => Ok(()),
        }
    };
    make().map_err(|error| io::Error::other(format!("{}: {error}.", path.display())))?;
    Ok(path.into())
}

/// The real path of a host folder, if it is fit to be a workspace.
pub fn linkable_folder(folder: &Path, data: &Path) -> io::Result<PathBuf> {
    let refuse =
        |why: &str| io::Error::other(format!("{} cannot be linked: {why}", folder.display()));
    let real =
        folder.canonicalize().map_err(|error| refuse(&format!("{error}. Check the path.")))?;
    let found = real.metadata()?;
    if !found.is_dir() {
        Err(refuse("it is not a folder."))
    } else if real.starts_with(data) || data.starts_with(&real) {
        Err(refuse("it overlaps Choir's data folder. Choose a folder beside it."))
    } else if found.uid() == 0 {
        Err(refuse("root owns it, and no sandbox runs as root. Give it to a user with `chown -R`."))
    } else if !is_root() && found.uid() != rustix::process::geteuid().as_raw() {
        Err(refuse("another user owns it. Give it to the user who runs Choir with `chown -R`."))
    } else {
        Ok(real)
    }
}

/// Checked again at each start, because the host can change in between.
pub(crate) fn checked_link(linked: &Path, data: &Path) -> io::Result<PathBuf> {
    let real = linkable_folder(linked, data)?;
    if real != linked {
        let (linked, real) = (linked.display(), real.display());
        return Err(io::Error::other(format!("{linked} now leads to {real}. Link that instead.")));
    }
    Ok(real)
}
