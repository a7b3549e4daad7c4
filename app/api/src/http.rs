//! What Choir's HTTP clients and servers share.

pub const USER_AGENT: &str = concat!("choir/", env!("CARGO_PKG_VERSION"));

/// For a host as a URL has it, with no port.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
