//! `choir mount`: a workspace's drive as a folder, through rclone and FUSE.

use std::io::{self, IsTerminal, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::termios::{self, LocalModes, OptionalActions};
use url::Url;

const NEEDS: &str =
    "This needs rclone and FUSE. Install them with `sudo apt install rclone fuse3`.";

pub fn mount(url: &Url, folder: &Path) -> Result<()> {
    ensure!(
        url.path().starts_with("/dav/"),
        "{url} is not a drive's address. Copy it from Drive in Files."
    );
    ensure!(folder.is_dir(), "{} is not a folder. Make it first.", folder.display());
    let password = obscured(&read_password()?)?;
    let rclone = || {
        let mut command = Command::new("rclone");
        // In the environment, because any user can read a command line.
        command
            .envs([
                ("RCLONE_WEBDAV_URL", url.as_str()),
                ("RCLONE_WEBDAV_USER", "choir"),
                ("RCLONE_WEBDAV_PASS", &password),
            ])
            .args(["--config", ""]);
        command
    };
    let trial = rclone()
        .args(["lsf", "--retries=1", "--low-level-retries=1", ":webdav:"])
        .output()
        .context(NEEDS)?;
    let complaint = String::from_utf8_lossy(&trial.stderr);
    ensure!(
        !complaint.contains("401"),
        "The password was refused. Make a new one with Drive in Files."
    );
    ensure!(
        trial.status.success(),
        "{url} could not be read. Check the address. rclone said: {}",
        complaint.trim()
    );
    eprintln!("Mounting at {}. Ctrl+C unmounts it.", folder.display());
    let options = ["--vfs-cache-mode=writes", "--vfs-write-back=1s", "--dir-cache-time=2s"];
    Err(anyhow!(rclone().arg("mount").args(options).args(["--", ":webdav:"]).arg(folder).exec())
        .context(NEEDS))
}

fn read_password() -> Result<String> {
    let (input, mut password) = (io::stdin(), String::new());
    let modes = input.is_terminal().then(|| termios::tcgetattr(&input)).transpose()?;
    if let Some(mut silent) = modes.clone() {
        eprint!("Drive password: ");
        silent.local_modes = (silent.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        termios::tcsetattr(&input, OptionalActions::Now, &silent)?;
    }
    let read = input.read_line(&mut password);
    modes.map(|modes| termios::tcsetattr(&input, OptionalActions::Now, &modes)).transpose()?;
    read?;
    ensure!(!password.trim().is_empty(), "No password was given. Type it, or pipe it in.");
    Ok(password.trim().into())
}

/// rclone takes a password only in this form.
fn obscured(password: &str) -> Result<String> {
    let mut rclone = Command::new("rclone")
        .args(["obscure", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context(NEEDS)?;
    writeln!(rclone.stdin.take().context(NEEDS)?, "{password}")?;
    Ok(String::from_utf8(rclone.wait_with_output()?.stdout)?.trim().into())
}
