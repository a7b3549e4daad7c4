//! Getting data out of a data folder, and back in.

mod create;
mod export;
mod restore;
mod verify;

use std::process::Stdio;

use anyhow::{Result, anyhow, ensure};
use choir_api::Tier;
use choir_config::Settings;
use tokio::process::Command;

pub use self::create::backup;
pub use self::export::export;
pub use self::restore::restore;
pub use self::verify::verify;

/// GNU tar opens each name beneath its folder's descriptor and follows no link, so a sandbox that
/// swaps one in meanwhile gains nothing.
fn tar(settings: &Settings) -> Command {
    let mut tar = match settings.tiers.allowed[..] {
        [Tier::Host] => Command::new("tar"),
        _ => choir_sandbox::bubblewrap::as_owner(&settings.bubblewrap, "tar"),
    };
    tar.env_remove("TAR_OPTIONS")
        .args(["--numeric-owner", "--force-local"])
        .stdin(Stdio::null())
        .stderr(Stdio::piped());
    tar
}

/// For files that may be in use.
fn pack(settings: &Settings) -> Command {
    let mut tar = tar(settings);
    tar.args(["--create", "--sparse", "--format=posix"]);
    tar.args(
        ["file-changed", "file-removed", "file-shrank", "file-ignored"]
            .map(|noise| format!("--warning=no-{noise}")),
    );
    tar
}

async fn finished(tar: std::io::Result<tokio::process::Child>) -> Result<()> {
    let output =
        tar.map_err(|error| anyhow!("tar cannot be run: {error}"))?.wait_with_output().await?;
    // With 1 and no word, some file changed as it was read.
    let is_fine =
        output.status.success() || (output.status.code() == Some(1) && output.stderr.is_empty());
    ensure!(
        is_fine,
        "{}",
        String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("tar was stopped")
    );
    Ok(())
}
