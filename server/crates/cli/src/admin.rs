//! Commands for whoever has the host. They work on the database, whether or not a server runs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use choir_api::Scope;
use choir_auth::Accounts;
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_events::Events;
use choir_http::join_link;
use choir_store::Store;
use clap::{Subcommand, ValueEnum};
use url::Url;

#[derive(Subcommand)]
pub enum UserCommand {
    /// Make a user, and print a one-time link for their first passkey
    Add {
        name: String,
        #[arg(long)]
        admin: bool,
    },
    /// Print a new one-time link for a user who has lost their passkeys
    Link { name: String },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new bearer token
    Create {
        #[arg(long, value_name = "NAME")]
        user: String,
        #[arg(long)]
        scope: TokenScope,
        /// What the Auth app calls it
        #[arg(long, default_value = "Command line")]
        name: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TokenScope {
    /// Reads and changes
    Control,
    /// Only reads
    Observer,
}

#[derive(Subcommand)]
pub enum WorkspaceCommand {
    /// Give a user an existing folder as a workspace, and print its id
    Link {
        folder: PathBuf,
        #[arg(long, value_name = "NAME")]
        user: String,
        /// [default: the folder's name]
        #[arg(long)]
        name: Option<String>,
    },
    /// Write a workspace's files, and its history as a git repository, to a new folder
    Export { id: String, folder: PathBuf },
}

impl UserCommand {
    pub async fn run(self, settings: Settings) -> Result<()> {
        let (store, name, secret) = match self {
            Self::Add { name, admin } => {
                let is_new = DataFolder::existing(&settings).is_err();
                let store = DataFolder::create(&settings)?.store().await?;
                if is_new {
                    eprintln!(
                        "{} is a new data folder. If a server has another, name it with --data.",
                        settings.data.display()
                    );
                }
                let secret = accounts_in(&store).add_user(&name, admin).await?;
                (store, name, secret)
            }
            Self::Link { name } => {
                let store = DataFolder::existing(&settings)?.store().await?;
                let accounts = accounts_in(&store);
                let secret = accounts.new_link(&accounts.named(&name).await?.id).await?;
                (store, name, secret)
            }
        };
        println!("Give {name} this link to make a passkey. It works once, for 24 hours:");
        println!("{}", join_link(&origin(&settings, &store).await?, &secret));
        Ok(())
    }
}

impl TokenCommand {
    pub async fn run(self, settings: Settings) -> Result<()> {
        let Self::Create { user, scope, name } = self;
        let scope = match scope {
            TokenScope::Control => Scope::Control,
            TokenScope::Observer => Scope::Observer,
        };
        let accounts = accounts_in(&DataFolder::existing(&settings)?.store().await?);
        println!(
            "{}",
            accounts
                .create_token(
                    &accounts.named(&user).await?.id,
                    choir_api::NewToken { name, scope, mcp: None }
                )
                .await?
                .token
        );
        Ok(())
    }
}

impl WorkspaceCommand {
    pub async fn run(self, settings: Settings) -> Result<()> {
        let (folder, user, name) = match self {
            Self::Export { id, folder } => {
                return crate::backup::export(settings, id.into(), &folder).await;
            }
            Self::Link { folder, user, name } => (folder, user, name),
        };
        let data = DataFolder::existing(&settings)?;
        let store = data.store().await?;
        let owner = accounts_in(&store).named(&user).await?;
        let folder = choir_sandbox::bubblewrap::linkable_folder(&folder, &data.path)?;
        require_own_repository(&folder)?;
        let name = name.unwrap_or(choir_api::headline(
            &folder.file_name().unwrap_or_default().to_string_lossy(),
        ));
        let folder = folder.to_str().context("The folder's path is not UTF-8. Rename it first.")?;
        let events = Events::new(store.clone());
        let mut workspace = choir_workspaces::blank(&name)?;
        workspace.info.linked_folder = Some(folder.into());
        if let Some(id) = data.node()? {
            let own = store.nodes().await?.into_iter().find(|node| node.id == id);
            workspace.info.host = Some(
                own.context("No server or worker uses this data folder. Name one's with --data.")?
                    .host(),
            );
        }
        choir_workspaces::register(&store, &events, &owner.id, &workspace).await?;
        println!("{}", workspace.info.id);
        Ok(())
    }
}

/// A sandbox sees only the folder, so git fails there if the repository is elsewhere.
fn require_own_repository(folder: &std::path::Path) -> Result<()> {
    let git = folder.join(".git");
    let named = std::fs::read_to_string(&git)
        .ok()
        .and_then(|text| Some(text.strip_prefix("gitdir:")?.trim().into()));
    let Some(repository) = named.or_else(|| git.read_link().ok()) else { return Ok(()) };
    anyhow::ensure!(
        repository.is_relative()
            && folder.join(&repository).canonicalize().is_ok_and(|real| real.starts_with(folder)),
        "This folder is a git worktree or submodule: its repository is at {}, which a sandbox cannot reach, so every git \
         command would fail. Link the folder that holds the repository, or make a full clone with `git clone` and link that.",
        repository.display()
    );
    Ok(())
}

/// What this command was told, or else what the server last ran under.
async fn origin(settings: &Settings, store: &Store) -> Result<Url> {
    match store.fact(choir_http::wiring::PUBLIC_URL_FACT).await? {
        Some(last) if settings.public_url.is_none() && settings.rp_origin.is_none() => {
            Ok(last.parse()?)
        }
        _ => settings.origin(settings.listen.port()),
    }
}

fn accounts_in(store: &Store) -> Accounts {
    Accounts::new(store.clone(), Events::new(store.clone()))
}
