//! Gathers settings from flags, then variables, then a TOML file, and remembers where each
//! came from so that an error can say.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use crate::table::{DECLARED, Flag};

const PREFIX: &str = "CHOIR_";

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
                Some(_) if choir_api::http::CLIENT_VARIABLES.contains(&&*name) => {}
                Some(key) if is_setting(&key) => sources.add(&key, text, name.into()),
                Some(key) => bail!(
                    "{name} is not a setting. The nearest is {PREFIX}{}.",
                    nearest(&key).to_uppercase()
                ),
                None if name == name.to_uppercase()
                    && has(&name.to_lowercase(), Flag::Unprefixed) =>
                {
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

    pub fn read<T, E: Display>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(Given { text, origin }) = self.0.get(key) else { return Ok(None) };
        parse(text).map(Some).map_err(|why| match has(key, Flag::Secret) {
            true => anyhow!("{origin} cannot be used: {why}."),
            false => anyhow!("{origin} is {text:?}, but {why}."),
        })
    }

    pub fn for_workers(&self) -> HashMap<String, String> {
        let shared = self.0.iter().filter(|(key, _)| !has(key, Flag::PerMachine));
        shared.map(|(key, given)| (key.clone(), given.text.clone())).collect()
    }

    pub fn adopting(mut self, shared: HashMap<String, String>) -> Self {
        self.0.retain(|key, given| {
            let is_own = has(key, Flag::PerMachine) || has(key, Flag::Overridable);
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
            if !is_setting(&key) {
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

fn has(key: &str, flag: Flag) -> bool {
    DECLARED.iter().any(|(name, flags)| *name == key && flags.contains(&flag))
}

fn is_setting(key: &str) -> bool {
    DECLARED.iter().any(|(name, _)| *name == key) && !has(key, Flag::Foreign)
}

fn nearest(key: &str) -> &'static str {
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(key, known);
    DECLARED
        .iter()
        .map(|(key, _)| *key)
        .filter(|key| is_setting(key))
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or_default()
}
