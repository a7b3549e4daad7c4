//! Gathers settings from flags, then variables, then a TOML file, and remembers where each
//! came from so that an error can say.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, anyhow, bail};

const PREFIX: &str = "CHOIR_";
const KEYS: &[&str] = &[
    "approval_seconds",
    "audit_retention_seconds",
    "bot_email",
    "bot_gpg_key",
    "bot_name",
    "bot_ssh_key",
    "bubblewrap",
    "cgroups",
    "channel_cooldown_seconds",
    "clamd",
    "data",
    "database_url",
    "default_allow",
    "default_profile",
    "drain_seconds",
    "free_space_floor",
    "github_api_url",
    "github_bot_token",
    "github_repositories",
    "github_url",
    "history_budget",
    "history_max_files",
    "isolation",
    "link_listen",
    "listen",
    "log",
    "log_format",
    "mail_from",
    "max_agents",
    "max_cost_usd",
    "max_run_seconds",
    "max_tokens",
    "max_turns",
    "model",
    "model_anthropic_workspace",
    "model_api",
    "model_cache_read_price",
    "model_cache_write_price",
    "model_context_tokens",
    "model_input_price",
    "model_key",
    "model_output_price",
    "model_output_tokens",
    "model_url",
    "nats_credential_seconds",
    "nats_operator_key",
    "nats_url",
    "node_name",
    "node_timeout_seconds",
    "preview_domain",
    "preview_hosts",
    "preview_page_seconds",
    "private_hosts",
    "public_url",
    "resend_key",
    "resend_url",
    "recovery_wait_seconds",
    "retention_seconds",
    "review_poll_seconds",
    "review_rounds",
    "sandbox_cpu_percent",
    "sandbox_disk",
    "sandbox_idle_seconds",
    "sandbox_memory",
    "sandbox_output",
    "sandbox_processes",
    "sandbox_uid",
    "sandbox_wall_seconds",
    "sandboxes_per_user",
    "smtp_url",
    "sprites_token",
    "sprites_url",
    "telegram_token",
    "telegram_url",
    "telegram_webhook_secret",
    "tiers",
    "tool_folders",
    "trusted_proxies",
    "vm_guest",
    "vm_kvm",
    "webauthn_rp_id",
    "webauthn_rp_origin",
    "whatsapp_app_secret",
    "whatsapp_language",
    "whatsapp_notice_template",
    "whatsapp_phone_id",
    "whatsapp_template",
    "whatsapp_token",
    "whatsapp_url",
    "whatsapp_verify_token",
    "worker_token",
];
/// What a worker does not take from the servers.
const OF_ONE_MACHINE: [&str; 15] = [
    "bubblewrap",
    "cgroups",
    "data",
    "database_url",
    "free_space_floor",
    "link_listen",
    "listen",
    "log",
    "log_format",
    "node_name",
    "sandbox_uid",
    "tool_folders",
    "vm_guest",
    "vm_kvm",
    "worker_token",
];
/// What it takes unless it has its own: an address or a path can differ from there.
const OVERRIDABLE: [&str; 4] = ["bot_gpg_key", "bot_ssh_key", "clamd", "nats_url"];
/// Read under their usual names. The last three are not settings of ours, so a file cannot hold them.
const UNPREFIXED: [&str; 6] = [
    "WEBAUTHN_RP_ID",
    "WEBAUTHN_RP_ORIGIN",
    "GITHUB_BOT_TOKEN",
    "GITHUB_TOKEN",
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
];

#[derive(Clone)]
struct Given {
    text: String,
    origin: String,
}

#[derive(Clone, Default)]
pub struct Sources(HashMap<String, Given>);

impl Sources {
    pub fn gather(
        flags: impl IntoIterator<Item = (&'static str, Option<String>)>,
        variables: impl Iterator<Item = (OsString, OsString)>,
        mut file: Option<PathBuf>,
    ) -> Result<Self> {
        let mut sources = Self::default();
        for (key, text) in flags {
            sources.add(key, text.unwrap_or_default(), format!("--{}", key.replace('_', "-")));
        }
        for (name, value) in variables {
            let (name, text) = (name.to_string_lossy(), value.to_string_lossy().into_owned());
            match name.strip_prefix(PREFIX).map(str::to_lowercase) {
                Some(key) if key == "config" => {
                    file = file.or((!text.is_empty()).then(|| value.into()))
                }
                Some(_) if crate::remote::VARIABLES.contains(&&*name) => {}
                Some(key) if KEYS.contains(&key.as_str()) => sources.add(&key, text, name.into()),
                Some(key) => bail!(
                    "{name} is not a setting. The nearest is {PREFIX}{}.",
                    nearest(&key).to_uppercase()
                ),
                None if UNPREFIXED.contains(&&*name) => {
                    sources.add(&name.to_lowercase(), text, name.into())
                }
                None => {}
            }
        }
        if let Some(file) = file {
            sources.add_file(&file)?;
        }
        Ok(sources)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).map(|given| given.text.clone())
    }

    /// `expected` finishes "it must be …".
    pub fn parsed<T: FromStr>(&self, key: &str, expected: &str) -> Result<Option<T>> {
        self.read(key, |text| text.parse().map_err(|_| format!("it must be {expected}")))
    }

    pub fn read<T, E: Display>(
        &self,
        key: &str,
        read: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(Given { text, origin }) = self.0.get(key) else { return Ok(None) };
        read(text).map(Some).map_err(|why| anyhow!("{origin} is {text:?}, but {why}."))
    }

    /// For a value that may hold a password, so that an error does not quote it.
    pub fn read_secret<T, E: Display>(
        &self,
        key: &str,
        read: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(Given { text, origin }) = self.0.get(key) else { return Ok(None) };
        read(text).map(Some).map_err(|why| anyhow!("{origin} cannot be used: {why}."))
    }

    pub fn for_workers(&self) -> HashMap<String, String> {
        let shared = self.0.iter().filter(|(key, _)| !OF_ONE_MACHINE.contains(&key.as_str()));
        shared.map(|(key, given)| (key.clone(), given.text.clone())).collect()
    }

    pub fn adopting(mut self, shared: HashMap<String, String>) -> Self {
        self.0.retain(|key, given| {
            let is_own = OF_ONE_MACHINE.iter().chain(&OVERRIDABLE).any(|own| own == key);
            if !is_own && shared.get(key) != Some(&given.text) {
                tracing::warn!(
                    "{} is ignored, because a worker takes it from the servers.",
                    given.origin
                );
            }
            is_own
        });
        for (key, text) in shared {
            self.add(&key, text, format!("The servers' {key}"));
        }
        self
    }

    /// An earlier source wins, and an empty value counts as none.
    fn add(&mut self, key: &str, text: String, origin: String) {
        if !text.trim().is_empty() {
            self.0.entry(key.into()).or_insert(Given { text: text.trim().into(), origin });
        }
    }

    fn add_file(&mut self, file: &Path) -> Result<()> {
        let name = file.display();
        let text = std::fs::read_to_string(file)
            .map_err(|error| anyhow!("{name} cannot be read: {error}."))?;
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            // The library's own text quotes the line, which may hold a key.
            let line = text
                .bytes()
                .take(error.span().unwrap_or_default().start)
                .filter(|b| *b == b'\n')
                .count()
                + 1;
            match choir_api::format::odd_character(&text, error.span().unwrap_or_default().start) {
                Some(odd) => anyhow!("{name}, line {line}, is not valid TOML. {odd}."),
                None => anyhow!("{name}, line {line}, is not valid TOML: {}.", error.message()),
            }
        })?;
        for (key, value) in table {
            if !KEYS.contains(&key.as_str()) {
                bail!("{key} in {name} is not a setting. The nearest is {}.", nearest(&key));
            }
            let text = match value {
                toml::Value::String(text) => Some(text),
                toml::Value::Integer(number) => Some(number.to_string()),
                toml::Value::Float(number) => Some(number.to_string()),
                toml::Value::Array(items) => items
                    .iter()
                    .map(toml::Value::as_str)
                    .collect::<Option<Vec<_>>>()
                    .map(|all| all.join(if key == "tool_folders" { ":" } else { "," })),
                _ => None,
            };
            let text = text.ok_or(anyhow!(
                "{key} in {name} must be a string, a number or a list of strings."
            ))?;
            self.add(&key, text, format!("{key} in {name}"));
        }
        Ok(())
    }
}

fn nearest(key: &str) -> &'static str {
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(key, known);
    KEYS.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
