//! Keeps a user's model URL off the server's own network.

use std::net::{IpAddr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::{ModelError, Result};

const REFUSAL: &str = "Only an admin can use a model server at a private address. \
    Ask one to make it the server's default model.";

/// Checks the addresses that will really be used, so a name cannot change in between.
/// Other names, such as the host's own proxy, resolve as usual.
pub struct PublicOnly {
    pub host: String,
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let guarded = name.as_str() == self.host;
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if guarded && !found.iter().all(|address| is_public(address.ip())) {
                return Err(Box::new(ModelError::BadSetting(REFUSAL.into())).into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

/// An address written in the URL never meets the resolver.
pub fn refuse_private_literal(url: &str) -> Result<()> {
    let public = match Url::parse(url).ok().as_ref().and_then(Url::host) {
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        _ => true,
    };
    if public { Ok(()) } else { Err(ModelError::BadSetting(REFUSAL.into())) }
}

/// Whether a URL is on this machine or its own network, by its spelling alone.
pub fn is_local(url: &str) -> bool {
    match Url::parse(url).ok().as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => {
            let endings = [".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net"];
            !name.contains('.') || endings.iter().any(|ending| name.ends_with(ending))
        }
        _ => refuse_private_literal(url).is_err(),
    }
}

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let reserved = matches!(
                v4.octets(),
                [0 | 224.., ..] | [100, 64..=127, ..] | [198, 18..=19, ..] | [192, 0, 0, _]
            );
            !(reserved || v4.is_private() || v4.is_loopback() || v4.is_link_local())
        }
        // Global unicast, less 6to4, which wraps any IPv4 address.
        IpAddr::V6(v6) => matches!(v6.segments()[0], 0x2000..=0x2001 | 0x2003..=0x3fff),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        for host in [
            "127.0.0.1",
            "2130706433",
            "0x7f.1",
            "[::1]",
            "[::ffff:10.0.0.1]",
            "169.254.1.1",
            "100.64.0.1",
            "0.0.0.0",
            "[fd00::1]",
        ] {
            assert!(refuse_private_literal(&format!("http://{host}/v1")).is_err(), "{host}");
        }
        for host in ["203.0.113.1", "[2001:db8::1]", "models.example"] {
            assert!(refuse_private_literal(&format!("http://{host}/v1")).is_ok(), "{host}");
        }
    }
}
