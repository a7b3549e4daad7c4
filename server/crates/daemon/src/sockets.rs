//! The workload's TCP sockets, as /proc shows them.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use crate::processes::table::Entry;

const LISTENING: &str = "0A";

pub struct Socket {
    /// What a descriptor of it links to.
    pub link: PathBuf,
    pub local: SocketAddr,
    remote: SocketAddr,
    pub is_listening: bool,
}

pub fn all() -> Vec<Socket> {
    let tables = ["tcp6", "tcp"]
        .map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default())
        .concat();
    let socket = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        Some(Socket {
            link: format!("socket:[{}]", fields.get(9)?).into(),
            local: address(fields[1])?,
            remote: address(fields[2])?,
            is_listening: fields[3] == LISTENING,
        })
    };
    tables.lines().filter_map(socket).collect()
}

/// What each of its descriptors links to.
pub fn links_of(process: &Entry) -> impl Iterator<Item = PathBuf> + use<> {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", process.pid));
    descriptors.into_iter().flatten().flatten().flat_map(|one| fs::read_link(one.path()))
}

/// Of the connection from `local` to `remote`.
pub fn holders(among: &[Entry], local: SocketAddr, remote: SocketAddr) -> Vec<&Entry> {
    let mut sockets = all();
    sockets.retain(|socket| (socket.local, socket.remote) == (local, remote));
    let holds = |process: &&Entry| {
        links_of(process).any(|link| sockets.iter().any(|socket| socket.link == link))
    };
    among.iter().filter(holds).collect()
}

/// /proc gives an address as words in the machine's own byte order.
fn address(field: &str) -> Option<SocketAddr> {
    let (words, port) = field.split_once(':')?;
    let word =
        |at: usize| u32::from_str_radix(words.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..words.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(four) => IpAddr::from(four),
        Err(bytes) => <[u8; 16]>::try_from(bytes).ok()?.into(),
    };
    Some(SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
