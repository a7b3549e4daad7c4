//! `choir history` and `choir undo`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use choir_api::endpoints::{self, Route};
use choir_api::{Checkpoint, Page, RewindRequest, Rewound, plural, wire_name};
use clap::Args;

use super::{Client, Target, plain, say, say_json};

const SHORT_ID: usize = 8;
const LEAST_PREFIX: usize = 4;

#[derive(Args)]
pub struct List {
    /// How many checkpoints to list, newest first
    #[arg(long, short = 'n', default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
pub struct Undo {
    /// A checkpoint or a run, by its id or the start of it [default: the newest change, with the rest of its run]
    id: Option<String>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead even if the change may include your own work, or cannot all be reversed
    #[arg(long, short)]
    yes: bool,
    /// Stop the processes that have its files open for writing
    #[arg(long)]
    stop: bool,
    #[command(flatten)]
    target: Target,
}

/// Newest first, until `has_enough`.
async fn checkpoints(
    client: &Client,
    has_enough: impl Fn(&[Checkpoint]) -> bool,
) -> Result<Vec<Checkpoint>> {
    let (mut all, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(next) = cursor.filter(|_| !has_enough(&all)) {
        let page: Page<Checkpoint> = client
            .call(endpoints::list_checkpoints(&client.workspace).query(format!("cursor={next}")))
            .await?;
        all.extend(page.items);
        cursor = page.next;
    }
    Ok(all)
}

impl List {
    pub async fn run(self) -> Result<ExitCode> {
        let client = Client::open(self.target).await?;
        for one in
            checkpoints(&client, |all| all.len() >= self.limit).await?.iter().take(self.limit)
        {
            if client.json {
                say_json(one)?;
                continue;
            }
            let at = time::OffsetDateTime::from_unix_timestamp(one.created_at / 1000)?;
            let (id, author, files) = (
                one.id.0.get(..SHORT_ID).unwrap_or_default(),
                wire_name(&one.author.kind),
                plural(one.files_changed as usize, "file"),
            );
            say(&format!(
                "{id}  {} {:02}:{:02}Z  {author:<8}  {files:>9}  {}\n",
                at.date(),
                at.hour(),
                at.minute(),
                plain(&one.label)
            ))?;
            one.git.iter().try_for_each(|change| {
                say(&format!("{:>50}{}\n", "git: ", plain(&change.to_string())))
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Undo {
    pub async fn run(self) -> Result<ExitCode> {
        let client = Client::open(self.target).await?;
        let (route, is_guess) = route_of(&client, self.id.as_deref()).await?;
        let mut outcome: Rewound =
            client.submit(&route, &RewindRequest { dry_run: true, ..Default::default() }).await?;
        if !self.dry_run {
            ensure!(
                self.yes || !(outcome.mixed || is_guess),
                "This change may include your own work. See what would go with --dry-run, then add --yes."
            );
            if let Some(kept) = outcome.unreversed().next().filter(|_| !self.yes) {
                bail!(
                    "{} cannot be put back, since it is {}. See all with --dry-run, then add --yes.",
                    plain(&kept.path),
                    kept.reason.describe()
                );
            }
            ensure!(
                self.stop || outcome.writers.is_empty(),
                "{} Stop it, or add --stop.",
                plain(&choir_api::Writer::describe(&outcome.writers))
            );
            let stop = outcome.writers.iter().filter_map(|writer| writer.pid).collect();
            outcome = client.submit(&route, &RewindRequest { stop, ..Default::default() }).await?;
        }
        if client.json {
            return say_json(&outcome).map(|()| ExitCode::SUCCESS);
        }
        for file in &outcome.files {
            say(&format!("{:>9} {}\n", wire_name(&file.change), plain(&file.path)))?;
        }
        for change in outcome.git.iter().chain(&outcome.git_kept) {
            say(&format!("{:>9} {}\n", "git", plain(&change.to_string())))?;
        }
        if !outcome.writers.is_empty() {
            eprintln!("{}", plain(&choir_api::Writer::describe(&outcome.writers)));
        }
        outcome.kept.iter().for_each(|kept| {
            eprintln!("{} was left as it is: {}.", plain(&kept.path), kept.reason.describe())
        });
        match (outcome.changes_nothing(), self.dry_run) {
            (true, _) => eprintln!("There is nothing to change."),
            (false, true) => eprintln!("Nothing was written."),
            (false, false) => eprintln!("Undone. `choir undo` takes this back."),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Also whether it is a change that the person did not name, and that was made outside any run.
async fn route_of(
    client: &Client,
    id: Option<&str>,
) -> Result<(Route<RewindRequest, Rewound>, bool)> {
    let of_checkpoint = |one: &Checkpoint| endpoints::undo_checkpoint(&client.workspace, &one.id);
    let of_run = |one: &Checkpoint| one.run_id.as_ref().map(endpoints::undo_run);
    let Some(id) = id else {
        let is_change = |one: &&Checkpoint| one.files_changed > 0 || !one.git.is_empty();
        let all = checkpoints(client, |all| all.iter().any(|one| is_change(&one))).await?;
        let newest =
            all.iter().find(is_change).context("Nothing has changed in this workspace yet.")?;
        let is_guess =
            newest.run_id.is_none() && newest.author.kind != choir_api::AuthorKind::Restore;
        return Ok((of_run(newest).unwrap_or_else(|| of_checkpoint(newest)), is_guess));
    };
    ensure!(id.len() >= LEAST_PREFIX, "Give at least {LEAST_PREFIX} characters of the id.");
    let named = |one: &Checkpoint| match &one.run_id {
        _ if one.id.0.starts_with(id) => Some(of_checkpoint(one)),
        Some(run) if run.0.starts_with(id) => of_run(one),
        _ => None,
    };
    let routes: Vec<_> = checkpoints(client, |_| false).await?.iter().filter_map(named).collect();
    match (routes.first().cloned(), routes.iter().all(|route| *route == routes[0])) {
        (Some(route), true) => Ok((route, false)),
        (Some(_), false) => bail!("Several ids start with {id:?}. Give more of it."),
        (None, _) => bail!(
            "No checkpoint, and no run that changed files, has the id {id:?}. `choir history` lists them."
        ),
    }
}
