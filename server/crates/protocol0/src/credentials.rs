//! What `/credentials` gives, as the environment of pi and git.

use std::collections::BTreeMap;

use serde::Deserialize;
use tokio::process::Command;

/// Of the daemon's own variables, its children get only these. One that ends in `_` is a prefix.
const INHERITED: [&str; 18] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "LANG",
    "LC_",
    "XDG_",
    "PI_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_",
];
/// A shorter value is a setting or a dummy, and masking it would mangle ordinary words.
const LEAST_SECRET_BYTES: usize = 8;

#[derive(Deserialize)]
pub struct Credentials {
    #[serde(rename = "version")]
    _version: String,
    llm: Option<ModelKeys>,
    github: Option<Github>,
    extra: Option<Extra>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModelKeys {
    anthropic_api_key: Option<String>,
    openai_api_key: Option<String>,
}

#[derive(Deserialize)]
struct Github {
    token: String,
    username: Option<String>,
    email: Option<String>,
}

#[derive(Deserialize)]
struct Extra {
    env: Option<BTreeMap<String, String>>,
}

/// Has no `Debug`, so that it cannot reach a log by accident.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Credentials {
    pub fn into_environment(self) -> Result<Environment, &'static str> {
        let (keys, github) = (
            self.llm.unwrap_or_default(),
            self.github.map(|github| [Some(github.token), github.username, github.email]),
        );
        let names = [
            "ANTHROPIC_API_KEY",
            "OPENAI_API_KEY",
            "GITHUB_TOKEN",
            "GITHUB_USERNAME",
            "GITHUB_EMAIL",
        ];
        let values = [keys.anthropic_api_key, keys.openai_api_key]
            .into_iter()
            .chain(github.unwrap_or_default());
        let named = names
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let all = named.chain(self.extra.and_then(|extra| extra.env).unwrap_or_default());
        let all: BTreeMap<String, String> = all
            .map(|(name, value)| (name, value.trim().to_owned()))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let is_bad = |(name, value): (&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if all.iter().any(is_bad) {
            Err("A variable's name is empty or holds `=`, or it holds a NUL byte.")
        } else {
            Ok(Environment(all))
        }
    }
}

impl Environment {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let is_secret = |(name, value): &(&String, &String)| match name.as_str() {
            "GITHUB_USERNAME" | "GITHUB_EMAIL" => false,

            _ => value.len() >= LEAST_SECRET_BYTES && !std::path::Path::new(value).exists(),
        };
        self.0.iter().filter(is_secret).map(|(_, value)| value.clone())
    }

    /// In a process group of its own.
    pub fn command(&self, program: &str) -> Command {
        let is_inherited = |name: &str| {
            INHERITED.iter().any(|kept| {
                if kept.ends_with('_') {
                    name.starts_with(kept)
                } else {
                    name.eq_ignore_ascii_case(kept)
                }
            })
        };
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited)))
            .envs(&self.0);
        command.process_group(0).kill_on_drop(true);
        command
    }
}
