//! `choir internal guest`: the first process of a VM. It starts the daemon's sandbox, and joins
//! its pipe to the virtio port that is its own standard input.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;

use choir_api::Enforcement;
use serde::{Deserialize, Serialize};

use crate::Caps;
use crate::bubblewrap::launcher_command;
use crate::bubblewrap::plan::Plan;
use crate::limits::Cgroups;

pub const ORDER: &str = "/run/choir/order.json";
/// Sent before the daemon's own bytes.
pub const READY: u8 = b'R';

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub plan: Plan,
    pub caps: Caps,
}

pub fn run_guest() -> io::Result<()> {
    let Order { mut plan, caps } = serde_json::from_slice(&std::fs::read(ORDER)?)?;
    let cgroups = Cgroups::discover(&caps);
    let limits = caps.limits(|resource| cgroups.enforcement(resource).unwrap_or(Enforcement::None));
    if limits.iter().any(|limit| limit.enforced_by == Enforcement::None) {
        return Err(io::Error::other("the guest's kernel lacks a cgroup controller"));
    }
    let group = cgroups.create(&caps)?;
    plan.start = Some((caps.start(&limits), group.files.clone()));
    let (mut command, daemon) = launcher_command(&std::env::current_exe()?, &plan)?;
    let mut child = command.spawn()?;
    drop(command);

    let mut port = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    // This also waits until the host's end is open. Before that, a read would see an end.
    port.write_all(&[READY])?;
    let (inward, outward) = ((port.try_clone()?, daemon.try_clone()?), (daemon, port));
    std::thread::spawn(move || {
        carry(inward.0, &inward.1).and(inward.1.shutdown(std::net::Shutdown::Both))
    });
    std::thread::spawn(move || carry(outward.0, outward.1));
    child.wait().map(drop)
}

/// Not `io::copy`, whose splice would hold a lock on the port while it waits.
fn carry(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; choir_daemon_rpc::CHUNK_BYTES];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length])?,
        }
    }
}
