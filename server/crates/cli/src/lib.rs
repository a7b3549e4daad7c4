//! The command line: each command of the `choir` binary, and the processes that it starts.

mod admin;
mod backup;
mod doctor;
mod inside;
mod mount;
mod remote;
mod set_up;
mod workers;

use std::path::PathBuf;
use std::process::ExitCode;

use choir_base::Build;
use choir_config::Settings;
use choir_http::serve;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::admin::{TokenCommand, UserCommand, WorkspaceCommand};
use crate::remote::{ModelCommand, Remote, RemoteCommand};
use crate::set_up::{DatabaseCommand, NatsCommand, VmCommand};
use crate::workers::WorkerCommand;

/// A desktop in the browser where you and coding agents share a sandboxed workspace.
#[derive(Parser)]
#[command(name = "choir", version = Build::current().version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: Flags,
}

/// Each can also be a CHOIR_* variable, or a key in the settings file.
#[derive(Args)]
struct Flags {
    /// The folder that holds everything [default: ~/.local/share/choir]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<String>,
    /// The address that people open [default: http://localhost:PORT]
    #[arg(long, global = true, value_name = "URL")]
    public_url: Option<String>,
    /// A TOML file of settings
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the desktop and the API
    Serve {
        /// [default: 127.0.0.1:9090]
        #[arg(long, value_name = "ADDR:PORT")]
        listen: Option<String>,
    },
    /// Host sandboxes and their history for the servers, or look after the workers
    Worker {
        #[command(subcommand)]
        command: Option<WorkerCommand>,
        /// From `choir worker token`. Needed the first time only
        #[arg(long)]
        token: Option<String>,
        /// [default: this machine's]
        #[arg(long)]
        name: Option<String>,
    },
    /// Set up the tier of virtual machines
    #[command(subcommand)]
    Vm(VmCommand),
    /// Set up NATS with an account for each user
    #[command(subcommand)]
    Nats(NatsCommand),
    /// Move from SQLite to PostgreSQL
    #[command(subcommand)]
    Database(DatabaseCommand),
    /// Check that this machine can run Choir safely, by really starting a sandbox
    Doctor {
        #[arg(long)]
        json: bool,
    },
    /// Test a model
    #[command(subcommand)]
    Model(ModelCommand),
    /// Write the data folder to one archive, whether or not a server runs
    Backup {
        /// It is compressed if it ends in .gz, .xz or .zst
        file: PathBuf,
    },
    /// Make a new data folder from a backup
    Restore {
        file: PathBuf,
        /// Keep its sessions, tokens and recovery codes, as when a server has just been moved
        #[arg(long)]
        keep_credentials: bool,
    },
    /// Add users, and let in one who is locked out
    #[command(subcommand)]
    User(UserCommand),
    /// Make bearer tokens for scripts
    #[command(subcommand)]
    Token(TokenCommand),
    /// List, make, link or export workspaces
    #[command(subcommand)]
    Workspace(AnyWorkspaceCommand),
    #[command(flatten)]
    Remote(RemoteCommand),
    /// List a workspace's checkpoints on a running server
    #[command(args_conflicts_with_subcommands = true)]
    History {
        #[command(subcommand)]
        command: Option<HistoryCommand>,
        #[command(flatten)]
        list: remote::List,
    },
    /// Run pi behind Protocol 0, as the SANDBOX_DAEMON_* variables say. It is no sandbox itself
    Daemon,
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Mount a workspace's drive on this machine, which need not be the server
    Mount {
        /// As Drive in Files gives it
        url: url::Url,
        folder: PathBuf,
    },
    /// Write this build's browser files to a folder, for a customised desktop to serve
    Kit { folder: PathBuf },
    #[command(subcommand, hide = true)]
    Internal(Internal),
}

#[derive(Subcommand)]
enum AnyWorkspaceCommand {
    #[command(flatten)]
    Remote(remote::Workspaces),
    #[command(flatten)]
    Local(WorkspaceCommand),
}

#[derive(Subcommand)]
enum HistoryCommand {
    /// Read all that every checkpoint holds, and report any damage
    Verify {
        /// Only the workspace with this id
        workspace: Option<String>,
    },
}

/// What the server starts for itself.
#[derive(Subcommand)]
enum Internal {
    Launch,
    Daemon,
    Brain,
    Machine { machine: String },
    Guest,
    Sprite,
    Browse { tour: String },
    Browser,
    Fetch { url: String },
    McpClient,
    ServeFolder { folder: PathBuf },
    Rootfs { step: String, most_bytes: u64, arguments: Vec<String> },
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(code) => code,
        Err(error) => {
            // Our errors already quote their causes.
            eprintln!("choir: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { command, flags }: Cli) -> anyhow::Result<ExitCode> {
    let settings_with = |own: &[(&'static str, Option<String>)]| {
        let given = [("data", flags.data.clone()), ("public_url", flags.public_url.clone())];
        Settings::load([&given, own].concat(), std::env::vars_os(), flags.config.clone())
    };
    let settings = || settings_with(&[]);
    let done = match command {
        Command::Remote(command) => return block_on(Remote::Command(command).run()),
        Command::History { command: None, list } => return block_on(Remote::History(list).run()),
        Command::Model(command) => return block_on(command.run(settings)),
        Command::Daemon => block_on(async { Ok(choir_protocol0::serve().await?) }),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "choir", &mut script);
            Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
        }
        Command::Internal(Internal::Launch) => match choir_sandbox::bubblewrap::launch()? {},
        Command::Internal(Internal::Machine { machine }) => {
            Ok(choir_sandbox::vm::run_machine(&machine, choir_daemon::backstop::wait_for_overrun)?)
        }
        Command::Internal(Internal::Guest) => Ok(choir_sandbox::vm::run_guest()?),
        Command::Internal(Internal::Sprite) => {
            block_on(async { Ok(choir_sandbox::sprites::run_far_end().await?) })
        }
        Command::Internal(Internal::Daemon) => Ok(choir_daemon::run()?),
        Command::Internal(Internal::Brain) => Ok(choir_runs::brain::run()?),
        Command::Internal(Internal::Browse { tour }) => block_on(inside::browse(tour)),
        Command::Internal(Internal::Browser) => block_on(inside::browser()),
        Command::Internal(Internal::Fetch { url }) => block_on(inside::fetch(url)),
        Command::Internal(Internal::McpClient) => block_on(inside::mcp_client()),
        Command::Internal(Internal::ServeFolder { folder }) => {
            block_on(inside::serve_folder(folder))
        }
        Command::Internal(Internal::Rootfs { step, most_bytes, arguments }) => {
            block_on(choir_rootfs::run(&step, most_bytes, &arguments))
        }
        Command::Kit { folder } => choir_http::assets::write_all(&folder)
            .map_err(|error| anyhow::anyhow!("{} cannot be written: {error}.", folder.display())),
        Command::Serve { listen } => block_on(serve::serve(settings_with(&[("listen", listen)])?)),
        Command::Worker { command: Some(command), .. } => block_on(command.run(settings()?)),
        Command::Worker { token, name, .. } => {
            block_on(serve::work(settings_with(&[("worker_token", token), ("node_name", name)])?))
        }
        Command::Backup { file } => block_on(backup::backup(settings()?, &file)),
        Command::Restore { file, keep_credentials } => {
            block_on(backup::restore(settings()?, &file, keep_credentials))
        }
        Command::Vm(command) => command.run(settings()?),
        Command::Nats(command) => command.run(),
        Command::Database(command) => block_on(command.run(settings()?)),
        Command::Doctor { json } => block_on(doctor::run(settings(), json)),
        Command::Mount { url, folder } => mount::mount(&url, &folder),
        Command::History { command: Some(HistoryCommand::Verify { workspace }), .. } => {
            block_on(backup::verify(settings()?, workspace))
        }
        Command::User(command) => block_on(command.run(settings()?)),
        Command::Token(command) => block_on(command.run(settings()?)),
        Command::Workspace(AnyWorkspaceCommand::Local(command)) => {
            block_on(command.run(settings()?))
        }
        Command::Workspace(AnyWorkspaceCommand::Remote(command)) => {
            return block_on(Remote::Workspaces(command).run());
        }
    };
    done.map(|()| ExitCode::SUCCESS)
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}
