//! The `SANDBOX_DAEMON_*` variables.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

const PREFIX: &str = "SANDBOX_DAEMON_";
const USUAL_ARGUMENTS: &str = "--mode rpc --no-session";

pub struct Config {
    pub address: SocketAddr,
    /// With every link resolved.
    pub root: PathBuf,
    /// With none, anyone on this machine may call.
    pub jwt_secret: Option<String>,
    pub jwt_issuer: Option<String>,
    pub pi_command: String,
    pub pi_arguments: Vec<String>,
    pub pi_folder: PathBuf,
}

fn given(name: &str) -> Option<String> {
    std::env::var(format!("{PREFIX}{name}")).ok().filter(|value| !value.trim().is_empty())
}

impl Config {
    pub fn from_environment() -> Result<Self, String> {
        if let Some(mode) = given("AGENT_MODE").filter(|mode| mode != "pi-rpc") {
            return Err(format!(
                "{PREFIX}AGENT_MODE is {mode:?}. Choir has no mock mode: use `pi-rpc`, or leave it unset."
            ));
        }
        let jwt_secret = match (
            given("JWT_ENABLED").map(|text| text.trim().to_lowercase()).as_deref(),
            given("JWT_SECRET"),
        ) {
            (Some("0" | "false" | "no"), _) => None,
            (Some("1" | "true" | "yes"), None) => {
                return Err(format!("{PREFIX}JWT_ENABLED is on, so set {PREFIX}JWT_SECRET."));
            }
            (Some("1" | "true" | "yes") | None, secret) => secret,
            (Some(_), _) => return Err(format!("{PREFIX}JWT_ENABLED must be `true` or `false`.")),
        };
        let port: u16 = given("PORT")
            .map_or(Ok(8787), |port| port.trim().parse())
            .map_err(|_| format!("{PREFIX}PORT must be a number up to 65535."))?;
        let host = given("HOST").unwrap_or("127.0.0.1".into());
        let address = (host.trim_matches(['[', ']']), port)
            .to_socket_addrs()
            .ok()
            .and_then(|mut all| all.next());
        let address = address.ok_or_else(|| {
            format!("{PREFIX}HOST is {host:?}, which is no address of this machine.")
        })?;
        if jwt_secret.is_none() && !address.ip().is_loopback() {
            return Err(format!(
                "With no tokens, anyone who reaches {address} could run commands. Set {PREFIX}JWT_SECRET, or listen on 127.0.0.1."
            ));
        }
        let root = PathBuf::from(given("WORKSPACE_ROOT").unwrap_or(".".into()));
        let root = std::fs::create_dir_all(&root)
            .and_then(|()| root.canonicalize())
            .map_err(|error| format!("{PREFIX}WORKSPACE_ROOT, {}: {error}.", root.display()))?;
        let arguments = given("PI_ARGS").unwrap_or(USUAL_ARGUMENTS.into());
        let pi_arguments = match arguments.trim_start().starts_with('[') {
            true => serde_json::from_str(&arguments).map_err(|error| {
                format!("{PREFIX}PI_ARGS is not a JSON array of strings: {error}.")
            })?,
            false => arguments.split_whitespace().map(Into::into).collect(),
        };
        Ok(Self {
            address,
            jwt_secret,
            jwt_issuer: given("JWT_ISSUER"),
            pi_command: given("PI_COMMAND").unwrap_or("pi".into()),
            pi_arguments,
            pi_folder: root.join(given("PI_CWD").unwrap_or_default()),
            root,
        })
    }
}
