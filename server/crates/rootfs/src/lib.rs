//! Makes an environment's root file system: from an image or Debian's archive, with packages added.
//!
//! It runs only inside a builder sandbox, whose workspace is the root that is being made. So what
//! an image or a package does can reach nothing else, and all downloads pass the gate.

mod debian;
mod finish;
mod image;
mod layer;
mod root;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use choir_daemon_rpc::SEED_FOLDER;
use choir_types::WsPath;

use crate::root::Root;

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// `most_bytes` is for all that is unpacked.
pub async fn run(step: &str, most_bytes: u64, arguments: &[String]) -> Result<()> {
    let mut root = Root::open(WsPath::MOUNT.as_ref(), most_bytes)?;
    match (step, arguments) {
        ("pull", [reference]) => image::pull(&mut root, reference).await,
        ("debian", []) => debian::bootstrap(&mut root).await,
        ("copy", []) => copy_seed(),
        ("install", packages) => install(packages),
        ("finish", []) => {
            println!("{}", serde_json::to_string(&finish::finish(&root)?)?);
            Ok(())
        }
        _ => bail!("There is no step {step}."),
    }
}

fn copy_seed() -> Result<()> {
    for entry in Path::new(SEED_FOLDER).read_dir()? {
        let entry = entry?;
        // Of `run`, only the folders that packages made are wanted.
        let source = match entry.file_name().to_str() {
            Some("proc" | "dev") => continue,
            Some("run") => {
                for name in entry.path().read_dir()?.flatten().map(|one| one.file_name()) {
                    std::fs::create_dir_all(Path::new(WsPath::MOUNT).join("run").join(name))?;
                }
                continue;
            }
            _ => entry.path(),
        };
        let mut copy = Command::new("cp");
        copy.args(["--archive", "--reflink=auto"]).arg(source).arg(WsPath::MOUNT);
        ensure!(copy.status()?.success(), "The earlier environment could not be copied.");
    }
    Ok(())
}

/// Becomes the root's own shell.
fn install(packages: &[String]) -> Result<()> {
    rustix::process::chroot(WsPath::MOUNT).context("entering the root")?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", include_str!("install.sh"), "sh"]).args(packages).current_dir("/");
    shell.envs([("PATH", SYSTEM_PATH), ("HOME", "/root"), ("USER", "root"), ("LOGNAME", "root")]);
    let error = shell.env_remove("NODE_OPTIONS").env_remove("JAVA_TOOL_OPTIONS").exec();
    bail!(
        "This image's /bin/sh does not start: {error}. Choose an image with a shell, for this machine's processor."
    )
}
