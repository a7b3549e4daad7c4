//! Hosts, in the one spelling by which they are checked, shown and dialled.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::{Host, Url};

/// The server's own loopback. Inside a sandbox, `localhost` is the sandbox.
pub const HOST_ALIAS: &str = "host.choir.internal";
const USUAL_PORTS: [u16; 2] = [80, 443];
const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// In lower case and ASCII. An IPv6 address is in brackets.
    pub host: String,
    pub port: u16,
}

/// `host` or `*.domain`, with or without a port.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    host: String,
    is_wildcard: bool,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a host. Write it as example.com, *.example.com or example.com:8080.")]
pub struct BadHost(String);

fn canonical(host: &str) -> Option<String> {
    match Host::parse(host.strip_suffix('.').unwrap_or(host)).ok()? {
        Host::Domain(name) => {
            let is_label = |label: &str| {
                !label.is_empty()
                    && label
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            };
            (name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label)).then_some(name)
        }
        Host::Ipv6(address) => Some(
            address.to_ipv4_mapped().map_or(Host::<String>::Ipv6(address), Host::Ipv4).to_string(),
        ),
        address => Some(address.to_string()),
    }
}

impl Target {
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: canonical(host)?, port })
    }

    pub fn of(url: &Url) -> Option<Self> {
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    /// If the host is itself an address, and so needs no resolver.
    pub fn address(&self) -> Option<IpAddr> {
        match self.host.as_str() {
            HOST_ALIAS => Some([127, 0, 0, 1].into()),
            host => host.trim_matches(['[', ']']).parse().ok(),
        }
    }
}

/// As a pattern that matches it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let port = Some(self.port).filter(|port| !USUAL_PORTS.contains(port));
        Pattern { host: self.host.clone(), is_wildcard: false, port }.fmt(f)
    }
}

impl Pattern {
    /// With no port, it means the web's two.
    pub fn matches(&self, target: &Target) -> bool {
        self.names(target)
            && self.port.map_or(USUAL_PORTS.contains(&target.port), |port| port == target.port)
    }

    /// With no port, it means them all.
    pub fn covers(&self, target: &Target) -> bool {
        self.names(target) && self.port.is_none_or(|port| port == target.port)
    }

    fn names(&self, target: &Target) -> bool {
        match self.is_wildcard {
            true => {
                target.address().is_none()
                    && target.host.strip_suffix(&self.host).is_some_and(|rest| rest.ends_with('.'))
            }
            false => target.host == self.host,
        }
    }
}

impl FromStr for Pattern {
    type Err = BadHost;

    /// People paste URLs, so one stands for its host.
    fn from_str(given: &str) -> Result<Self, BadHost> {
        let parse = || {
            let text = given.trim();
            let text = text
                .split_once("://")
                .map_or(text, |(_, rest)| rest.split('/').next().unwrap_or_default());
            let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
                Some((host, port)) => (host, Some(port.parse().ok().filter(|port| *port > 0)?)),
                None => (text, None),
            };
            let domain = host.strip_prefix("*.");
            Some(Self {
                host: canonical(domain.unwrap_or(host))?,
                is_wildcard: domain.is_some(),
                port,
            })
        };
        // What comes before an `@` may be a password.
        parse().ok_or_else(|| {
            BadHost(choir_api::headline(given.rsplit('@').next().unwrap_or_default()))
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, host: &str, port: u16) -> bool {
        pattern.parse::<Pattern>().unwrap().matches(&Target::new(host, port).unwrap())
    }

    #[test]
    fn a_pattern_matches_its_host_in_any_spelling_and_no_lookalike() {
        assert!(matches(" https://Code.Example/a ", "CODE.example.", 443));
        assert!(matches("*.code.example", "a.b.code.example", 80));
        assert!(
            matches("192.0.2.1:81", "0xc0.0.2.1", 81)
                && matches("192.0.2.1", "[::ffff:192.0.2.1]", 80)
        );
        assert!(matches("bücher.example", "xn--bcher-kva.example", 443));
        for (host, port) in [
            ("code.example", 443),
            ("evilcode.example", 443),
            ("a.code.example.evil.example", 443),
            ("a.code.example", 22),
        ] {
            assert!(!matches("*.code.example", host, port), "{host}:{port}");
        }
    }

    #[test]
    fn what_is_not_a_host_is_refused() {
        for text in [
            "",
            "*",
            "*.",
            "a b",
            "a..b",
            "a.example:0",
            "a.example:x",
            "a.*.example",
            "a/b",
            "a\r\nb",
            "user:secret@a.example",
        ] {
            assert!(!text.parse::<Pattern>().unwrap_err().to_string().contains("secret"), "{text}");
        }
    }
}
