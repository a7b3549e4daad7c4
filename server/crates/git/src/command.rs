//! Runs git, or a script around it, in a repository's folder.

use choir_api::{ExecRequest, WsPath};
use choir_base::{Tail, new_id};
use choir_daemon_rpc::{ExecEvent, ExecSpec, Sandbox};
use choir_workspaces::{Execution, exec_spec};

use crate::{GitError, Result, refused};

/// A hook may run a project's tests.
pub const WITHIN_MS: u64 = 20 * 60 * 1000;
const OUTPUT_BYTES: usize = 32 * 1024 * 1024;
const SAID_BYTES: usize = 4000;
const NO_REPOSITORY: i32 = 78;
pub const NOT_A_REPOSITORY: &str = "That folder is no git repository. Run `git init` in it.";
/// Without the first test, git would find a repository further up.
const PRELUDE: &str = "[ -e .git ] || exit 78; export GIT_TERMINAL_PROMPT=0 GIT_EDITOR=true";

#[derive(Clone, Copy)]
pub struct Git<'a> {
    pub sandbox: &'a Sandbox,
    pub folder: &'a WsPath,
}

pub struct Output {
    pub code: i32,
    pub stdout: Vec<u8>,
    /// Whether it was stopped for printing too much.
    pub is_cut: bool,
    /// The end of both streams, for people.
    pub said: String,
}

impl Output {
    pub fn found_no_repository(&self) -> bool {
        self.code == NO_REPOSITORY
    }

    /// `what` says what did not happen, and the next step.
    pub fn or_refuse(self, what: &str) -> Result<Self> {
        match self.code {
            0 => Ok(self),
            NO_REPOSITORY => refused(NOT_A_REPOSITORY),
            127 if self.said.contains("git: ") && self.said.lines().count() == 1 => {
                refused("This sandbox has no git. Add `git` to its environment's `packages`.")
            }
            _ => Err(failure(what, &self.said)),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim().into()
    }
}

pub fn failure(what: &str, said: &str) -> GitError {
    let shown = choir_text::on_screen(said);
    let lines: Vec<_> = shown.lines().filter(|line| !line.starts_with("hint:")).collect();
    let said = lines.join("\n");
    let start = said.ceil_char_boundary(said.len().saturating_sub(SAID_BYTES));
    GitError::Refused(format!("{what}\n{}", said[start..].trim()).trim().into())
}

impl Git<'_> {
    pub async fn run(self, words: &[&str]) -> Result<Output> {
        self.feed(words, &[]).await
    }

    /// Its output, if it succeeds and has any.
    pub async fn ask(self, words: &[&str]) -> Result<Option<String>> {
        let output = self.run(words).await?;
        Ok(Some(output.text()).filter(|text| output.code == 0 && !text.is_empty()))
    }

    pub async fn feed(self, words: &[&str], input: &[u8]) -> Result<Output> {
        self.script(r#"exec git "$@""#, words, input).await
    }

    /// The paths go as bytes, and match only themselves.
    pub async fn on_paths(self, words: &[&str], paths: &[WsPath]) -> Result<Output> {
        let words = [words, &["--pathspec-from-file=-", "--pathspec-file-nul"]].concat();
        self.feed(&words, &self.pathspecs(paths)?).await
    }

    pub fn pathspecs(self, paths: &[WsPath]) -> Result<Vec<u8>> {
        let spec = |path| Ok([b":(literal)", self.inside(path)?, b"\0"].concat());
        Ok(paths.iter().map(spec).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Each with a NUL after it.
    pub fn names(self, paths: &[WsPath]) -> Result<Vec<u8>> {
        let name = |path| Ok([self.inside(path)?, b"\0"].concat());
        Ok(paths.iter().map(name).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The path as git knows it.
    pub fn inside(self, path: &WsPath) -> Result<&[u8]> {
        if !path.is_within(self.folder) {
            return Err(GitError::BadRequest(format!("{path} is not in that repository.")));
        }
        let rest = &path.as_bytes()[self.folder.as_bytes().len()..];
        Ok(if rest.is_empty() { b"." } else { rest.strip_prefix(b"/").unwrap_or(rest) })
    }

    /// A path of git's, from the top of the workspace.
    pub fn outside(self, path: &[u8]) -> Result<WsPath> {
        Ok(WsPath::parse([b".", self.folder.as_bytes(), path].join(&b'/'))?)
    }

    pub async fn script(self, script: &str, words: &[&str], input: &[u8]) -> Result<Output> {
        let line = format!("{PRELUDE}\n{script}");
        let request = ExecRequest {
            args: Some(words.iter().copied().map(String::from).collect()),
            timeout_ms: Some(WITHIN_MS),
            ..ExecRequest::shell(&line)
        };
        let spec = ExecSpec {
            cwd: self.folder.clone(),
            takes_input: !input.is_empty(),
            // An agent may have written the hooks and the settings, so they get none of the person's rights.
            by_agent: true,
            ..exec_spec(&request, new_id())?
        };
        let mut execution = Execution::start(self.sandbox, spec).await?;
        if !input.is_empty() {
            execution.send(input).await;
        }
        let (mut stdout, mut said) = (Vec::new(), Tail::<SAID_BYTES>::default());
        let (code, is_cut) = loop {
            match execution.next().await? {
                ExecEvent::Stdout(_) if stdout.len() > OUTPUT_BYTES => break (0, true),
                ExecEvent::Stdout(chunk) => {
                    said.push(&chunk);
                    stdout.extend_from_slice(&chunk);
                }
                ExecEvent::Stderr(chunk) => said.push(&chunk),
                ExecEvent::Exit { timed_out: true, .. } => {
                    return Err(failure("git was stopped after 20 minutes.", &said.text()));
                }
                ExecEvent::Exit { code, .. } => break (code, false),
            }
        };
        Ok(Output { code, stdout, is_cut, said: said.text() })
    }
}
