//! `choir workspace list` and `create`.

use anyhow::Result;
use choir_api::{NewWorkspace, endpoints};
use clap::Subcommand;

use super::{Client, Target, plain, say, say_json};

/// Not a flag, which any user of the machine could read.
const TOKEN_VARIABLE: &str = "CHOIR_CLONE_TOKEN";

#[derive(Subcommand)]
pub enum Workspaces {
    /// List your workspaces on a running server
    List {
        #[command(flatten)]
        target: Target,
    },
    /// Make a workspace on a running server, and print its id
    Create {
        name: String,
        /// A git repository. The token for a private one is in CHOIR_CLONE_TOKEN
        #[arg(long, value_name = "URL")]
        clone: Option<String>,
        #[command(flatten)]
        target: Target,
    },
}

impl Workspaces {
    pub(super) async fn run(self) -> Result<()> {
        let (Self::List { target } | Self::Create { target, .. }) = &self;
        let client = Client::connect(target)?;
        if let Self::Create { name, clone: clone_url, .. } = self {
            let clone_token = std::env::var(TOKEN_VARIABLE).ok().filter(|_| clone_url.is_some());
            let new = NewWorkspace { name, clone_url, clone_token, ..NewWorkspace::default() };
            let made = client.submit(endpoints::create_workspace(), &new).await?;
            return if client.json { say_json(&made) } else { Ok(say(&format!("{}\n", made.id))?) };
        }
        for one in client.call(endpoints::list_workspaces()).await?.items {
            let source = one.linked_folder.as_ref().or(one.clone_url.as_ref());
            let line = format!("{}\t{}\t{}\n", one.id, one.name, source.map_or("", |it| it));
            if client.json { say_json(&one)? } else { say(&plain(&line))? }
        }
        Ok(())
    }
}
