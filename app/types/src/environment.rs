//! What a project declares that it needs in order to run, and how its services are doing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{headline, limits};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Declaration {
    /// The file that declares it.
    pub source: String,
    pub image: Option<String>,
    pub packages: Vec<String>,
    pub setup: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub services: Vec<Service>,
    /// Those that a devcontainer.json forwards.
    pub ports: Vec<u16>,
    /// A sentence for each part of the file that is not used.
    pub unsupported: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Service {
    pub name: String,
    pub command: String,
    /// It is ready once this answers, and `ready` succeeds.
    pub port: Option<u16>,
    pub ready: Option<String>,
    pub start_seconds: u64,
    /// It runs once at each start, and is not restarted.
    pub once: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ServiceState {
    /// Its sandbox is not running.
    Stopped,
    Starting,
    Ready,
    /// It has died, and will be started again.
    Restarting,
    /// These two are for one that runs once.
    Done,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ServiceStatus {
    pub name: String,
    pub state: ServiceState,
    pub restarts: u32,
    /// Of its last exit.
    pub exit_code: Option<i32>,
}

impl Declaration {
    /// Whether it has a root file system of its own, in place of the server's `/usr`.
    pub fn needs_root(&self) -> bool {
        self.image.is_some() || !self.packages.is_empty()
    }
}

impl ServiceStatus {
    pub fn new(name: String, state: ServiceState) -> Self {
        Self { name, state, restarts: 0, exit_code: None }
    }

    /// A sentence, unless it is ready.
    pub fn problem(&self) -> Option<String> {
        let name = headline(&self.name);
        match (self.state, self.exit_code) {
            (ServiceState::Ready | ServiceState::Done, _) => None,
            (_, Some(code)) => Some(format!("The service `{name}` exited with status {code}.")),
            (_, None) => Some(format!("The service `{name}` was not ready in time.")),
        }
    }
}

/// The error is a sentence, and never quotes the value.
pub fn check_variable(name: &str, value: &str) -> Result<(), String> {
    let is_name = (1..=limits::NAME_CHARS).contains(&name.len())
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_name {
        Err(format!(
            "{:?} cannot name a variable. Use letters, digits and underscores, and no digit first.",
            headline(name.split('=').next().unwrap_or_default())
        ))
    } else if value.contains('\0') || value.len() > limits::VARIABLE_BYTES {
        Err(format!("The value of {name} can be 32 KiB, with no NUL byte. Put it in a file."))
    } else {
        Ok(())
    }
}
