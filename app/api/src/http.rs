//! What Choir's HTTP clients and servers share.

pub const API: &str = "/api/v1";
pub const TOKEN_VARIABLE: &str = "CHOIR_TOKEN";
pub const URL_VARIABLE: &str = "CHOIR_URL";
pub const WORKSPACE_VARIABLE: &str = "CHOIR_WORKSPACE";
/// The command line reads these, and they are no settings of a server.
pub const CLIENT_VARIABLES: [&str; 3] = [TOKEN_VARIABLE, URL_VARIABLE, WORKSPACE_VARIABLE];
pub const USER_AGENT: &str = concat!("choir/", env!("CARGO_PKG_VERSION"));

/// For a host as a URL has it, with no port.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
