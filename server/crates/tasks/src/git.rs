//! Committing and pushing, in a scratch repository with no working files. No file, hook or setting
//! of a workspace is ever near it.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use choir_base::ProcessGroup;
use choir_messaging::ServiceError;
use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{Bot, Identity};

const ENDS_WITHIN: Duration = Duration::from_secs(10 * 60);
/// In what git says when the host or the way to it fails, and not the request.
const PASSING_SIGNS: [&str; 9] = [
    "error: 429",
    "error: 5",
    "Could not resolve",
    "Failed to connect",
    "timed out",
    "early EOF",
    "hung up",
    "Connection reset",
    "Empty reply",
];
const PROTECTION_SIGNS: [&str; 4] = ["GH006", "GH013", "protected branch", "rule violations"];

type Result<T> = std::result::Result<T, ServiceError>;

pub struct Scratch<'a> {
    bot: &'a Bot,
    folder: TempDir,
    remote: String,
}

fn no_git(error: std::io::Error) -> ServiceError {
    ServiceError::Lasting(format!("git could not be run on the server: {error}. Install it."))
}

impl<'a> Scratch<'a> {
    pub async fn new(bot: &'a Bot, repository: &str) -> Result<Self> {
        let scratch = Self {
            bot,
            folder: tempfile::tempdir().map_err(no_git)?,
            remote: format!("{}{repository}.git", bot.site.url),
        };
        scratch.git(&["init", "--quiet", "--bare", "--template="], b"").await.map(|_| scratch)
    }

    async fn git(&self, words: &[&str], input: &[u8]) -> Result<String> {
        let login =
            BASE64_STANDARD.encode(format!("x-access-token:{}", self.bot.token.expose_secret()));
        let mut command = Command::new("git");
        command.args(words).current_dir(&self.folder);
        std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| name.to_string_lossy().starts_with("GIT_") && name != "GIT_SSL_CAINFO")
            .for_each(|name| _ = command.env_remove(name));
        // In the environment, where other users of the host cannot read it.
        command.envs([
            ("GIT_CONFIG_COUNT", "2"),
            ("GIT_CONFIG_KEY_0", &format!("http.{}.extraHeader", self.bot.site.url)),
            ("GIT_CONFIG_VALUE_0", &format!("Authorization: Basic {login}")),
            ("GIT_CONFIG_KEY_1", "http.followRedirects"),
            ("GIT_CONFIG_VALUE_1", "false"),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_DIR", "."),
            ("LC_ALL", "C"),
        ]);
        let output = tokio::time::timeout(ENDS_WITHIN, ProcessGroup::output(&mut command, input))
            .await
            .or(Err(ServiceError::Passing("git timed out.".into(), None)))?
            .map_err(no_git)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().into());
        }
        let said = String::from_utf8_lossy(&output.stderr)
            .replace(&login, "…")
            .replace(self.bot.token.expose_secret(), "…");
        let said: String =
            said.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(600).collect();
        Err(ServiceError::of(
            format!("git failed: {}.", said.trim_end_matches('.')),
            PASSING_SIGNS.iter().any(|sign| said.contains(sign)),
            None,
        ))
    }

    /// The id and the message of the branch's newest commit, if there is such a branch.
    pub async fn tip(&self, branch: &str) -> Result<Option<(String, String)>> {
        let name = format!("refs/heads/{branch}");
        if self.git(&["ls-remote", &self.remote, &name], b"").await?.is_empty() {
            return Ok(None);
        }
        let id = self.fetch(&name).await?;
        Ok(Some((id.clone(), self.git(&["log", "-1", "--format=%B", &id], b"").await?)))
    }

    pub async fn fetch(&self, wanted: &str) -> Result<String> {
        self.git(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", &self.remote, wanted], b"")
            .await?;
        self.git(&["rev-parse", "FETCH_HEAD^{commit}"], b"").await
    }

    /// The tree that the patch makes of a commit that has been fetched.
    pub async fn apply(&self, onto: &str, patch: &[u8]) -> Result<String> {
        self.git(&["read-tree", onto], b"").await?;
        self.git(&["apply", "--cached", "--allow-empty", "--whitespace=nowarn"], patch)
            .await
            .map_err(|why| {
                ServiceError::Lasting(format!(
                    "The change does not fit the branch, which may have moved meanwhile. {why}"
                ))
            })?;
        self.git(&["write-tree"], b"").await
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.git(&["rev-parse", &format!("{commit}^{{tree}}")], b"").await
    }

    pub async fn commit(
        &self,
        tree: &str,
        parent: Option<&str>,
        message: &str,
        who: &Identity,
    ) -> Result<String> {
        let signing = self.bot.signing.as_ref();
        let mut settings =
            vec![format!("user.name={}", who.name), format!("user.email={}", who.email)];
        settings.extend(signing.map(|signing| format!("gpg.format={}", signing.format)));
        let mut words: Vec<&str> = settings.iter().flat_map(|setting| ["-c", setting]).collect();
        let sign = signing.map(|signing| format!("-S{}", signing.key));
        words.extend(["commit-tree", tree]);
        words.extend(parent.into_iter().flat_map(|parent| ["-p", parent]).chain(sign.as_deref()));
        self.git(&words, message.as_bytes()).await
    }

    /// Never forced.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<()> {
        match self
            .git(&["push", "--quiet", &self.remote, &format!("{commit}:refs/heads/{branch}")], b"")
            .await
        {
            Err(ServiceError::Lasting(said))
                if PROTECTION_SIGNS.iter().any(|sign| said.contains(sign)) =>
            {
                Err(ServiceError::Lasting(format!(
                    "The branch {branch} is protected, so the bot may not push it. Exempt choir/* from that rule, or meet it. {said}"
                )))
            }
            outcome => outcome.map(drop),
        }
    }
}

impl Bot {
    /// Makes a commit that goes nowhere.
    pub async fn try_committing(&self) -> Result<()> {
        let scratch = Scratch::new(self, "").await?;
        let empty = scratch.git(&["write-tree"], b"").await?;
        scratch.commit(&empty, None, "Trial\n", &self.identity).await.map(drop)
    }
}
