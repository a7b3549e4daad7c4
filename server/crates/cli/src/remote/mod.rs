//! The command line for a running server. It uses the public API, as any script would.

mod bisect;
mod client;
mod exec;
mod history;
mod model;
mod printer;
mod running;
mod tasks;
mod workspaces;

use std::process::ExitCode;

use anyhow::Result;
use choir_api::http::{URL_VARIABLE, WORKSPACE_VARIABLE};
use clap::{Args, Subcommand};

use self::client::Client;
pub use self::client::listed;
pub use self::model::ModelCommand;
pub use self::workspaces::Workspaces;

/// Apart from the statuses of a run, and from those that a command is likely to have.
const OWN_FAILURE: u8 = 125;

/// The token is in CHOIR_TOKEN.
#[derive(Args)]
pub struct Target {
    /// The server
    #[arg(long, env = URL_VARIABLE, default_value = "http://localhost:9090")]
    url: url::Url,
    /// A name or an id [default: the linked folder that you are in, or your only workspace]
    #[arg(long, short, env = WORKSPACE_VARIABLE)]
    workspace: Option<String>,
    /// Print the API's own JSON, one object a line
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
pub enum RemoteCommand {
    /// Give the agent a task on a running server, and stream the run
    Run(running::Run),
    /// Run a command in a workspace's sandbox, and exit as it does
    Exec(exec::Exec),
    /// Have an issue fixed, and print the pull request's address
    Fix(tasks::Ask),
    /// Have a change made, and print the pull request's address
    Feat(tasks::Ask),
    /// Undo a checkpoint or a run, and keep later edits
    Undo(history::Undo),
    /// Find the change that broke a command or a verifier
    Bisect(bisect::Bisect),
}

pub use history::List;

pub enum Remote {
    Command(RemoteCommand),
    History(List),
    Workspaces(Workspaces),
}

impl Remote {
    pub async fn run(self) -> Result<ExitCode> {
        let outcome = match self {
            Self::Command(RemoteCommand::Run(command)) => command.run().await,
            Self::Command(RemoteCommand::Exec(command)) => command.run().await,
            Self::Command(RemoteCommand::Undo(command)) => command.run().await,
            Self::Command(RemoteCommand::Bisect(command)) => command.run().await,
            Self::Command(RemoteCommand::Fix(command)) => command.run("fix").await,
            Self::Command(RemoteCommand::Feat(command)) => command.run("feat").await,
            Self::History(command) => command.run().await,
            Self::Workspaces(command) => command.run().await.map(|()| ExitCode::SUCCESS),
        };
        Ok(outcome.unwrap_or_else(|error| {
            if error
                .downcast_ref::<std::io::Error>()
                .is_none_or(|error| error.kind() != std::io::ErrorKind::BrokenPipe)
            {
                eprintln!("choir: {}", plain(&error.to_string()));
            }
            OWN_FAILURE.into()
        }))
    }
}

/// A model or a file's name must not be able to drive the person's terminal.
fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

/// Unlike `print!`, a closed pipe is an error and not a panic.
fn say(text: &str) -> std::io::Result<()> {
    use std::io::Write;
    let mut output = std::io::stdout();
    output.write_all(text.as_bytes()).and_then(|()| output.flush())
}

fn say_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(say(&(serde_json::to_string(value)? + "\n"))?)
}
