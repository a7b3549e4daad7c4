//! The manifest as it is written, and each mistake that it can have.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use choir_daemon_rpc::helper::McpServer;
use choir_types::{AGENTS, OnFailure, VerifierInfo, WsPath, limits};
use serde::Deserialize;
use toml::Spanned;

use super::{FrontendSpec, MCP_SERVERS, Manifest, ManifestError, Verifier, globs};
use crate::environment::{WrittenEnvironment, WrittenService};
use crate::steps::WrittenStep;

/// A frontend's name goes into a host name, beside its role and its workspace's id.
const NAME_CHARS: usize = 24;
const HOUR: u64 = 3600;

type Tables<T> = BTreeMap<Spanned<String>, T>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    on_failure: Option<OnFailure>,
    retries: Option<Spanned<u64>>,
    #[serde(default)]
    verifiers: Tables<WrittenVerifier>,
    #[serde(default)]
    frontends: Tables<WrittenFrontend>,
    #[serde(default)]
    agents: Tables<WrittenAgent>,
    #[serde(default)]
    mcp: Tables<WrittenMcpServer>,
    environment: Option<WrittenEnvironment>,
    #[serde(default)]
    services: Tables<WrittenService>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenMcpServer {
    command: Option<Spanned<String>>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAgent {
    command: Spanned<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenVerifier {
    command: Option<Spanned<String>>,
    frontend: Option<Spanned<String>>,
    #[serde(default)]
    steps: Vec<Spanned<WrittenStep>>,
    #[serde(default)]
    paths: Vec<Spanned<String>>,
    #[serde(default)]
    tests: Vec<Spanned<String>>,
    timeout_seconds: Option<Spanned<u64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFrontend {
    command: Option<Spanned<String>>,
    folder: Option<Spanned<String>>,
    dev: Option<Spanned<String>>,
    build: Option<Spanned<String>>,
    health: Option<Spanned<String>>,
    build_seconds: Option<Spanned<u64>>,
    start_seconds: Option<Spanned<u64>>,
    answer_seconds: Option<Spanned<u64>>,
}

/// The file's text, which turns a place into a line.
pub struct Source<'a>(pub &'a str);

impl Manifest {
    pub fn parse(content: &[u8]) -> Result<Self, ManifestError> {
        if content.len() > limits::MANIFEST_BYTES {
            return Err(ManifestError {
                line: 1,
                why: "The file is over 64 KiB. Move long commands into scripts.".into(),
            });
        }
        let text = str::from_utf8(content).map_err(|error| ManifestError {
            line: line_of(content, error.valid_up_to()),
            why: "This is not UTF-8. Save the file as UTF-8.".into(),
        })?;
        let source = Source(text.trim_start_matches('\u{feff}'));
        let written: Written = toml::from_str(source.0).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let odd = choir_types::format::odd_character(source.0, span.start);
            source.mistake(span, format!("{}.", odd.as_deref().unwrap_or(error.message().trim())))
        })?;
        let frontends = source.tables(written.frontends, limits::FRONTENDS, |name, table| {
            source.frontend(name, table)
        })?;
        let verifiers = source.tables(written.verifiers, limits::VERIFIERS, |name, table| {
            source.verifier(name, table, &frontends)
        })?;
        let agents =
            source.tables(written.agents, limits::AGENTS, |name, table| {
                match AGENTS.iter().any(|preset| preset.name == name.get_ref()) {
                    true => Err(source
                        .mistake(name.span(), "That is the name of a preset. Choose another.")),
                    false => Ok((
                        name.into_inner(),
                        source.command(Some(table.command))?.unwrap_or_default(),
                    )),
                }
            })?;
        let mcp_servers = source.tables(written.mcp, MCP_SERVERS, |name, table| {
            let WrittenMcpServer { command, args, env, url, headers } = table;
            let server = McpServer { command: source.command(command)?, args, env, url, headers };
            match server.is_complete() {
                true => Ok((name.into_inner(), server)),
                false => Err(source.mistake(name.span(), McpServer::NEEDS)),
            }
        })?;
        let usual = Self::default();
        let retries = source.number(written.retries, usual.retries.into(), 0..=10)? as u32;
        Ok(Self {
            on_failure: written.on_failure.unwrap_or(usual.on_failure),
            retries,
            verifiers,
            frontends,
            agents,
            mcp_servers,
            environment: written.environment.map(|table| source.environment(table)).transpose()?,
            services: source.tables(written.services, limits::SERVICES, |name, table| {
                source.service(name.into_inner(), table)
            })?,
        })
    }
}

fn line_of(content: &[u8], place: usize) -> usize {
    content.iter().take(place).filter(|byte| **byte == b'\n').count() + 1
}

impl Source<'_> {
    pub fn mistake(&self, span: Range<usize>, why: impl ToString) -> ManifestError {
        ManifestError { line: line_of(self.0.as_bytes(), span.start), why: why.to_string() }
    }

    fn tables<W, T>(
        &self,
        tables: Tables<W>,
        most: usize,
        check: impl Fn(Spanned<String>, W) -> Result<T, ManifestError>,
    ) -> Result<Vec<T>, ManifestError> {
        let mut tables: Vec<_> = tables.into_iter().collect();
        tables.sort_by_key(|(name, _)| name.span().start);
        if let Some((extra, _)) = tables.get(most) {
            return Err(self.mistake(
                extra.span(),
                format!("There can be {most} of these. Join some, or remove some."),
            ));
        }
        let is_name = |name: &str| {
            (1..=NAME_CHARS).contains(&name.len())
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
        };
        let named = |(name, table): (Spanned<String>, W)| match is_name(name.get_ref()) {
            true => check(name, table),
            false => Err(self.mistake(
                name.span(),
                format!(
                    "A name is up to {NAME_CHARS} small letters, digits, hyphens and underscores."
                ),
            )),
        };
        tables.into_iter().map(named).collect()
    }

    pub fn number(
        &self,
        given: Option<Spanned<u64>>,
        usual: u64,
        range: RangeInclusive<u64>,
    ) -> Result<u64, ManifestError> {
        match given {
            Some(given) if !range.contains(given.get_ref()) => Err(self.mistake(
                given.span(),
                format!("This must be from {} to {}.", range.start(), range.end()),
            )),
            given => Ok(given.map_or(usual, Spanned::into_inner)),
        }
    }

    pub fn command(&self, given: Option<Spanned<String>>) -> Result<Option<String>, ManifestError> {
        match given {
            Some(line) if line.get_ref().trim().is_empty() || line.get_ref().contains('\0') => {
                Err(self.mistake(
                    line.span(),
                    "A command is a shell line. It cannot be empty or hold a NUL byte.",
                ))
            }
            line => Ok(line.map(Spanned::into_inner)),
        }
    }

    fn verifier(
        &self,
        name: Spanned<String>,
        table: WrittenVerifier,
        frontends: &[FrontendSpec],
    ) -> Result<Verifier, ManifestError> {
        if table.command.is_none() && table.frontend.is_none() {
            return Err(self.mistake(
                name.span(),
                "A verifier needs a `command`, or a `frontend` to open in a browser.",
            ));
        } else if let Some(step) = table.steps.first().filter(|_| table.command.is_some()) {
            return Err(self.mistake(
                step.span(),
                "`steps` are for the browser verifier, which has no `command`.",
            ));
        } else if let Some(extra) = table.steps.get(limits::SLIDES_A_CHECK - 1) {
            return Err(self.mistake(
                extra.span(),
                format!(
                    "A verifier can have {} steps. Split it in two.",
                    limits::SLIDES_A_CHECK - 1
                ),
            ));
        } else if let Some(unknown) = table
            .frontend
            .as_ref()
            .filter(|name| frontends.iter().all(|one| one.name != *name.get_ref()))
        {
            return Err(self.mistake(
                unknown.span(),
                format!("There is no `[frontends.{unknown}]`. Declare it, or check the name."),
            ));
        }
        let globs = |written: &[Spanned<String>]| {
            let patterns = written.iter().map(|pattern| pattern.get_ref().as_str());
            globs::of(patterns).map_err(|(at, why)| self.mistake(written[at].span(), why))
        };
        let step = |step: Spanned<WrittenStep>| {
            let span = step.span();
            step.into_inner().checked().map_err(|why| self.mistake(span, why))
        };
        Ok(Verifier {
            covered: globs(&table.paths)?,
            tests: globs(&table.tests)?,
            steps: table.steps.into_iter().map(step).collect::<Result<_, _>>()?,
            info: VerifierInfo {
                name: name.into_inner(),
                command: self.command(table.command)?,
                frontend: table.frontend.map(Spanned::into_inner),
                paths: table.paths.into_iter().map(Spanned::into_inner).collect(),
                tests: table.tests.into_iter().map(Spanned::into_inner).collect(),
                timeout_seconds: self.number(
                    table.timeout_seconds,
                    Verifier::USUAL_SECONDS,
                    1..=HOUR,
                )?,
            },
        })
    }

    fn frontend(
        &self,
        name: Spanned<String>,
        table: WrittenFrontend,
    ) -> Result<FrontendSpec, ManifestError> {
        let is_path =
            |path: &str| path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_graphic());
        if table.command.is_some() == table.folder.is_some() {
            return Err(self.mistake(name.span(), "A frontend has either a `command` that listens on `$PORT`, or a `folder` to serve."));
        } else if let Some(health) = table.health.as_ref().filter(|path| !is_path(path.get_ref())) {
            return Err(self.mistake(
                health.span(),
                "`health` is a path that starts with `/`, written as in a URL.",
            ));
        }
        let folder = |folder: Spanned<String>| {
            WsPath::parse_mounted(folder.get_ref())
                .map_err(|error| self.mistake(folder.span(), error))
        };
        let seconds = |given, usual| self.number(given, usual, 1..=HOUR).map(Duration::from_secs);
        Ok(FrontendSpec {
            name: name.into_inner(),
            command: self.command(table.command)?,
            folder: table.folder.map(folder).transpose()?.unwrap_or_default(),
            dev: self.command(table.dev)?,
            build: self.command(table.build)?,
            health: table.health.map_or("/".into(), Spanned::into_inner),
            build_within: seconds(table.build_seconds, 600)?,
            start_within: seconds(table.start_seconds, 30)?,
            answer_within: seconds(table.answer_seconds, 6)?,
        })
    }
}
