//! Reading `choir.toml`. It comes from history, so a running program cannot change it under us.

pub mod devcontainer;
mod environment;
mod globs;
mod steps;
mod written;

use std::time::Duration;

use choir_daemon_rpc::helper::McpServer;
use choir_types::{Declaration, FileChange, OnFailure, Service, VerifierInfo, WsPath};
use globset::GlobSet;

pub use crate::steps::{Action, Step, Tour};

pub const FILE: &str = "choir.toml";
pub const MCP_SERVERS: usize = 10;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{FILE}, line {line}: {why}")]
pub struct ManifestError {
    line: usize,
    why: String,
}

#[derive(Clone)]
pub struct Manifest {
    pub on_failure: OnFailure,
    pub retries: u32,
    /// Both in the order of the file.
    pub verifiers: Vec<Verifier>,
    pub frontends: Vec<FrontendSpec>,
    /// The name and the command of each ACP agent.
    pub agents: Vec<(String, String)>,
    pub mcp_servers: Vec<(String, McpServer)>,
    /// Without the services, which go with a devcontainer.json too.
    pub environment: Option<Declaration>,
    pub services: Vec<Service>,
}

#[derive(Clone)]
pub struct Verifier {
    pub info: VerifierInfo,
    pub steps: Vec<Step>,
    covered: GlobSet,
    tests: GlobSet,
}

#[derive(Clone, PartialEq)]
pub struct FrontendSpec {
    pub name: String,
    /// With none, Choir serves `folder`.
    pub command: Option<String>,
    pub folder: WsPath,
    pub dev: Option<String>,
    pub build: Option<String>,
    pub health: String,
    pub build_within: Duration,
    pub start_within: Duration,
    pub answer_within: Duration,
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            on_failure: OnFailure::Retry,
            retries: 2,
            verifiers: Vec::new(),
            frontends: Vec::new(),
            agents: Vec::new(),
            mcp_servers: Vec::new(),
            environment: None,
            services: Vec::new(),
        }
    }
}

impl Manifest {
    pub fn frontend(&self, name: &str) -> Option<&FrontendSpec> {
        self.frontends.iter().find(|frontend| frontend.name == name)
    }
}

impl Verifier {
    pub const USUAL_SECONDS: u64 = 300;

    /// For a shell line that is not declared.
    pub fn of_command(line: &str) -> Self {
        let info = VerifierInfo {
            name: choir_types::headline(line),
            command: Some(line.into()),
            frontend: None,
            paths: Vec::new(),
            tests: Vec::new(),
            timeout_seconds: Self::USUAL_SECONDS,
        };
        Self { info, steps: Vec::new(), covered: GlobSet::empty(), tests: GlobSet::empty() }
    }

    pub fn has_test_at(&self, path: &str) -> bool {
        if self.info.tests.is_empty() { &globs::TESTS } else { &self.tests }.is_match(path)
    }

    pub fn covers(&self, changes: &[FileChange]) -> bool {
        changes
            .iter()
            .any(|change| self.info.paths.is_empty() || self.covered.is_match(&change.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_reported_with_its_line() {
        let site = "[frontends.site]\nfolder = 'public'\n";
        for (text, line, part) in [
            ("\n\n[verifiers.a\n".to_owned(), 3, "]"),
            ("[verifiers.a]\ncomand = 'x'".into(), 2, "unknown field `comand`"),
            ("\non_failure = 'undo'".into(), 2, "`retry` or `roll_back`"),
            ("\r\n[verifiers.a]\r\ncommand = ' '\r\n".into(), 3, "cannot be empty"),
            ("\u{feff}\n[verifiers.a]\npaths = []".into(), 2, "needs a `command`"),
            ("[verifiers.a]\ncommand = 'x'\ntimeout_seconds = 0".into(), 3, "from 1 to 3600"),
            ("[verifiers.a]\ncommand = 'x'\npaths = [\n'ok',\n'[a']".into(), 5, "unclosed"),
            ("\n[verifiers.'A b']\ncommand = 'x'".into(), 2, "small letters"),
            ("[frontends.a]\nfolder = '../up'".into(), 2, "workspace"),
            ("[frontends.a]\nfolder = '.'\nhealth = \"/ HTTP\\r\\n\"".into(), 3, "`health`"),
            ("\n[frontends.a]\nbuild = 'x'".into(), 2, "either a `command`"),
            (format!("{site}[verifiers.a]\nfrontend = 'sight'"), 4, "[frontends.sight]"),
            (
                format!("{site}[verifiers.a]\nfrontend = 'site'\nsteps = [\n{{ fill = 'Name' }}]"),
                6,
                "`fill` and `with`",
            ),
            ("\n[mcp.a]\nargs = []".into(), 2, "either a `command` or a `url`"),
            ("[mcp.a]\ncommand = 'x'\nenvs = {}".into(), 3, "unknown field `envs`"),
            ("[environment]\npackages = ['jq',\n'-o x']".into(), 3, "name of a package"),
            ("[environment]\npackages = ['jq curl']".into(), 2, "one in each"),
            ("[environment]\nimage = 'a b'".into(), 2, "name of an image"),
            ("[environment.variables]\n'A-B' = '1'".into(), 2, "cannot name a variable"),
            ("[environment.variables]\nA = [1]".into(), 2, "text"),
            ("[services.a]\ncommand = 'x'\nport = 70000".into(), 3, "from 1 to 65535"),
            (format!("a = {}", "[".repeat(50_000)), 1, ""),
            (
                (0..11).map(|n| format!("[frontends.a{n}]\nfolder = '.'\n")).collect(),
                21,
                "10 of these",
            ),
        ] {
            let mistake = Manifest::parse(text.as_bytes()).err().expect(&text);
            assert!(mistake.line == line && mistake.why.contains(part), "{mistake}");
        }
        assert!(
            Manifest::parse(b"\xff\xfe[\0")
                .err()
                .is_some_and(|mistake| mistake.why.contains("UTF-8"))
        );
    }

    #[test]
    fn paths_cover_as_they_would_in_an_ignore_file() {
        for (pattern, path, is_covered) in [
            ("src", "src/a/b.rs", true),
            ("./src/", "src/a.rs", true),
            ("src", "srcs/a.rs", false),
            ("*.rs", "deep/down/a.rs", true),
            ("src/*.rs", "src/a/b.rs", false),
            ("src/**/*.rs", "src/b.rs", true),
            ("/a.txt", "in/a.txt", false),
            (".", "in/a.txt", true),
        ] {
            let manifest = Manifest::parse(
                format!("[verifiers.a]\ncommand = 'x'\npaths = ['{pattern}']").as_bytes(),
            )
            .unwrap();
            let change = FileChange {
                path: path.into(),
                encoded_path: WsPath::root(),
                change: choir_types::Change::Added,
            };
            assert_eq!(manifest.verifiers[0].covers(&[change]), is_covered, "{pattern} {path}");
        }
    }
}
