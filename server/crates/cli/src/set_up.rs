//! The commands that are run once: a guest for VMs, NATS's operator, and the move to PostgreSQL.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use choir_bus::Operator;
use choir_config::Settings;
use choir_config::data::DataFolder;
use choir_sandbox::vm::{self, Kernel};
use clap::Subcommand;

#[derive(Subcommand)]
pub enum VmCommand {
    /// Make the guest that virtual machines boot, from the distribution's kernel
    Prepare {
        /// A kernel to use, instead of fetching one with apt
        #[arg(long, value_name = "FILE", requires_all = ["modules", "busybox"])]
        kernel: Option<PathBuf>,
        /// The folder of its modules
        #[arg(long, value_name = "DIR", requires = "kernel")]
        modules: Option<PathBuf>,
        /// A statically linked BusyBox
        #[arg(long, value_name = "FILE", requires = "kernel")]
        busybox: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum NatsCommand {
    /// Write what nats-server and Choir each need for operator mode
    Setup { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum DatabaseCommand {
    /// Copy this data folder's SQLite database into the empty one at CHOIR_DATABASE_URL
    Move,
}

impl VmCommand {
    pub fn run(self, settings: Settings) -> Result<()> {
        let (Self::Prepare { kernel, modules, busybox }, folder) = (self, &settings.tiers.vm_guest);
        DataFolder::create(&settings)?;
        let given = kernel.zip(modules).zip(busybox).map(|((image, modules), busybox)| Kernel {
            image,
            modules,
            busybox,
        });
        let name = vm::prepare(folder, given)
            .map_err(|error| anyhow!("No guest was made in {}. {error}", folder.display()))?;
        println!("{} now holds {name}. `choir doctor` boots it.", folder.display());
        Ok(())
    }
}

impl NatsCommand {
    pub fn run(self) -> Result<()> {
        let Self::Setup { folder } = self;
        let (folder, operator) = (std::path::absolute(folder)?, Operator::generate());
        let (server, ours) = (folder.join("nats-server.conf"), folder.join("choir.toml"));
        ensure!(
            !server.exists() && !ours.exists(),
            "{} holds a set-up already. Choose another folder, or delete that one.",
            folder.display()
        );
        let config = operator.server_config(
            folder.to_str().context("The folder's path is not UTF-8. Choose another.")?,
        )?;
        let key = format!("nats_operator_key = \"{}\"\n", operator.seed()?);
        let written = std::fs::create_dir_all(&folder)
            .and_then(|()| choir_base::write_private(&ours, key.as_bytes()))
            .and_then(|()| std::fs::write(&server, config));
        written.map_err(|error| anyhow!("{} cannot be written: {error}.", folder.display()))?;
        println!("Start NATS with `nats-server -c {}`.", server.display());
        println!(
            "Add the line in {} to each server's settings, and keep it secret.",
            ours.display()
        );
        Ok(())
    }
}

impl DatabaseCommand {
    pub async fn run(self, settings: Settings) -> Result<()> {
        let data = DataFolder::create(&settings)?;
        ensure!(
            data.has_sqlite(),
            "{} holds no SQLite database that is in use. Name the server's folder with --data.",
            data.path.display()
        );
        let _not_serving = data.lock_for_serving()?;
        let (from, to, node) = (data.sqlite().await?, data.postgres().await?, data.identity()?.id);
        let mut tx = to.write_for_cluster().await?;
        let is_empty = !to.has_users().await? && to.nodes().await?.iter().all(|node| !node.up);
        ensure!(
            is_empty,
            "That PostgreSQL database has users or a running server, so nothing was changed. Give an empty one."
        );
        let copied = tx.copy_from_sqlite(&from).await?;
        tx.enrol_node(&node, &settings.machines.node_name, false, "", "").await?;
        tx.place_everything_on(&node).await?;
        choir_http::machines::name_the_key(&mut tx, &data.vault()?).await?;
        tx.commit().await?;
        data.mark_moved()?;
        println!(
            "{} copied. Start the server with this CHOIR_DATABASE_URL and the same data folder.",
            choir_api::plural(copied, "record")
        );
        Ok(())
    }
}
