//! `[environment]` and `[services.NAME]`, as they are written.

use std::collections::BTreeMap;

use choir_types::{Declaration, Service, check_variable, headline, limits};
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::written::Source;
use crate::{FILE, ManifestError};

const NAME_BYTES: usize = 500;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WrittenEnvironment {
    image: Option<Spanned<String>>,
    packages: Vec<Spanned<String>>,
    setup: Option<Spanned<String>>,
    variables: BTreeMap<String, Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenService {
    command: Spanned<String>,
    port: Option<Spanned<u64>>,
    ready: Option<Spanned<String>>,
    start_seconds: Option<Spanned<u64>>,
}

fn is_name(name: &str, also: &[u8]) -> bool {
    name.len() <= NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || also.contains(&byte))
}

pub fn checked_image(name: &str) -> Result<String, String> {
    is_name(name.trim(), b"-_.:/@").then(|| name.trim().into()).filter(|_| !name.contains("://")).ok_or_else(|| {
        format!(
            "{:?} is not the name of an image. Write it as `python:3.13-slim` or `ghcr.io/owner/name:tag`.",
            headline(name)
        )
    })
}

impl Source<'_> {
    pub fn environment(&self, table: WrittenEnvironment) -> Result<Declaration, ManifestError> {
        if let Some(extra) = table.packages.get(limits::PACKAGES) {
            let why =
                format!("There can be {} packages. Put the rest in an image.", limits::PACKAGES);
            return Err(self.mistake(extra.span(), why));
        }
        let image = |name: Spanned<String>| {
            checked_image(name.get_ref()).map_err(|why| self.mistake(name.span(), why))
        };
        let package = |name: Spanned<String>| match name.get_ref().trim() {
            fine if is_name(fine, b"-_.+:=~/*<>@") => Ok(fine.to_owned()),
            _ => Err(self.mistake(
                name.span(),
                "This is not the name of a package. Put one in each pair of quotes.",
            )),
        };
        let variable = |(name, value): (String, Spanned<Value>)| {
            let text = match value.get_ref() {
                Value::String(text) => text.clone(),
                Value::Array(_) | Value::Table(_) => {
                    return Err(
                        self.mistake(value.span(), "A variable's value is text. Put it in quotes.")
                    );
                }
                // As it was typed, so that 3.10 is not 3.1.
                _ => self.0[value.span()].into(),
            };
            check_variable(&name, &text).map_err(|why| self.mistake(value.span(), why))?;
            Ok((name, text))
        };
        Ok(Declaration {
            source: FILE.into(),
            image: table.image.map(image).transpose()?,
            packages: table.packages.into_iter().map(package).collect::<Result<_, _>>()?,
            setup: self.script(table.setup)?,
            variables: table.variables.into_iter().map(variable).collect::<Result<_, _>>()?,
            ..Declaration::default()
        })
    }

    pub fn service(&self, name: String, table: WrittenService) -> Result<Service, ManifestError> {
        let port = table.port.map(|port| self.number(Some(port), 0, 1..=u16::MAX.into()));
        Ok(Service {
            name,
            command: self.script(Some(table.command))?.unwrap_or_default(),
            port: port.transpose()?.map(|port| port as u16),
            ready: self.script(table.ready)?,
            start_seconds: self.number(table.start_seconds, 60, 1..=600)?,
            once: false,
        })
    }

    /// A shell takes the carriage returns of a file that was saved on Windows for a part of each line.
    fn script(&self, given: Option<Spanned<String>>) -> Result<Option<String>, ManifestError> {
        Ok(self.command(given)?.map(|script| script.replace("\r\n", "\n")))
    }
}

#[cfg(test)]
mod tests {
    use crate::Manifest;

    #[test]
    fn a_declaration_reads_the_same_however_it_was_saved() {
        let clean =
            "[environment]\nsetup = \"\"\"\na\nb\"\"\"\nvariables = { V = '3.10', ON = 'true' }\n";
        let typed = "\u{feff}[environment]\r\nsetup = \"\"\"\r\na\r\nb\"\"\"\r\nvariables = { V = 3.10, ON = true }\r\n";
        let [clean, typed] =
            [clean, typed].map(|text| Manifest::parse(text.as_bytes()).unwrap().environment);
        assert_eq!(typed, clean);
        assert_eq!(clean.unwrap().variables["V"], "3.10");
    }
}
