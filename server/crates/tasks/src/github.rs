//! GitHub's REST API, as the bot or as a person.

use choir_api::{PullRequest, Task};
use choir_base::{Tail, now_ms};
use choir_messaging::ServiceError;
use reqwest::{Method, Response};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

const PAGE_ITEMS: usize = 100;
const PAGES: usize = 30;
const LOG_BYTES: usize = 8000;
/// What its docs ask for after a limit that names no time.
const LEAST_WAIT_SECONDS: u64 = 60;

type Result<T> = std::result::Result<T, ServiceError>;

/// A token goes to these two, and nowhere else.
#[derive(Clone)]
pub struct GitHubSite {
    pub url: Url,
    pub api_url: String,
    pub answers: crate::answers::Answers,
}

/// One that this account can push to.
pub struct Writable {
    /// `owner/name` as it is called today.
    pub name: String,
    pub default_branch: String,
}

#[derive(Clone)]
pub struct GitHub {
    pub site: GitHubSite,
    pub http: reqwest::Client,
    pub token: SecretString,
    pub is_bot: bool,
}

impl GitHubSite {
    /// `owner/name`, if the URL is of a repository here.
    pub fn repository_at(&self, clone_url: &str) -> Option<String> {
        let url = Url::parse(clone_url).ok().filter(|url| url.origin() == self.url.origin())?;
        let path = url.path().trim_matches('/');
        let repository = path.strip_suffix(".git").unwrap_or(path);
        let is_name = |name: &str| {
            !name.trim_matches('.').is_empty()
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let (owner, name) = repository.split_once('/')?;
        (is_name(owner) && is_name(name)).then(|| repository.into())
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

async fn trouble_in(response: Response, path: &str, is_bot: bool) -> ServiceError {
    let (status, number) = (response.status(), |name| ServiceError::number_in(&response, name));
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let wait =
        number("retry-after").or(reset.map(|at| at.saturating_sub(now_ms() as u64 / 1000) + 1));
    let error: Value = ServiceError::json_in(response).await.unwrap_or_default();
    let said = format!("{} {}", text(&error["message"]), text(&error["errors"][0]["message"]));
    let is_limit =
        status == 429 || (status == 403 && (wait.is_some() || said.contains("rate limit")));
    let advice = match status.as_u16() {
        401 if is_bot => " Check GITHUB_BOT_TOKEN.",
        401 => " Make a new token, and connect with it in Settings.",
        403 | 404 if !is_limit && is_bot => " Check that it exists, and that the bot has access.",
        403 | 404 if !is_limit => " Check that it exists, and that your token has the repo scope.",
        _ => "",
    };
    let what = path.split('?').next().unwrap_or_default();
    let why = format!(
        "GitHub answered {} for {what}: {}.{advice}",
        status.as_u16(),
        choir_api::headline(&said).trim_end_matches('.')
    );
    ServiceError::of(
        why,
        is_limit || status.is_server_error(),
        is_limit.then(|| wait.unwrap_or(LEAST_WAIT_SECONDS)),
    )
}

pub fn pull_request_in(pull: &Value) -> Option<PullRequest> {
    let url = pull["html_url"].as_str().filter(|url| url.starts_with("http"))?;
    Some(PullRequest { number: pull["number"].as_u64()?, url: url.into() })
}

impl GitHub {
    async fn send(&self, path: &str, body: Option<Value>, etag: Option<&str>) -> Result<Response> {
        let mut request = self
            .http
            .request(
                if body.is_some() { Method::POST } else { Method::GET },
                format!("{}{path}", self.site.api_url),
            )
            .bearer_auth(self.token.expose_secret())
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28");
        if let Some(body) = body {
            request = request.json(&body);
        }
        if let Some(etag) = etag {
            request = request.header("if-none-match", etag);
        }
        let response = ServiceError::send("GitHub", request).await?;
        if !response.status().is_success() && response.status() != 304 {
            return Err(trouble_in(response, path, self.is_bot).await);
        }
        Ok(response)
    }

    /// Of a job in GitHub Actions, up to its last error. What follows that is only its cleaning up.
    pub(crate) async fn end_of_log(&self, repository: &str, job: u64) -> Result<String> {
        let mut response =
            self.send(&format!("/repos/{repository}/actions/jobs/{job}/logs"), None, None).await?;
        let mut tail = Tail::<{ 256 * 1024 }>::default();
        while let Ok(Some(chunk)) = response.chunk().await {
            tail.push(&chunk);
        }
        let log = tail.text();
        // Each line starts with its time.
        let mut lines: Vec<_> =
            log.lines().map(|line| line.split_once("Z ").map_or(line, |(_, rest)| rest)).collect();
        lines.truncate(
            lines
                .iter()
                .rposition(|line| line.starts_with("##[error]"))
                .map_or(usize::MAX, |last| last + 1),
        );
        let log = choir_text::on_screen(&lines.join("\n"));
        Ok(log[log.ceil_char_boundary(log.len().saturating_sub(LOG_BYTES))..].into())
    }

    /// Also returns the path of the next page.
    async fn call(&self, path: &str, body: Option<Value>) -> Result<(Value, Option<String>)> {
        let key = body
            .is_none()
            .then(|| choir_base::secret_hash(&format!("{} {path}", self.token.expose_secret())));
        let known = key.as_ref().and_then(|key| self.site.answers.get(key));
        let response =
            self.send(path, body, known.as_ref().map(|known| known.etag.as_str())).await?;
        if let Some(known) = known.filter(|_| response.status() == 304) {
            return Ok((known.body(), known.next_page));
        }
        let [links, etag] = ["link", "etag"]
            .map(|name| Some(response.headers().get(name)?.to_str().ok()?.to_owned()));
        let links = links.unwrap_or_default();
        let next =
            links.split(',').filter(|link| link.contains(r#"rel="next""#)).find_map(|link| {
                let path = link.split(['<', '>']).nth(1)?.strip_prefix(&self.site.api_url)?;
                path.starts_with('/').then(|| path.to_owned())
            });
        let cut = || ServiceError::Passing("GitHub's answer was cut short.".into(), None);
        let answer: Value = ServiceError::json_in(response).await.ok_or_else(cut)?;
        // A last page that is full stays the same when another comes after it.
        let may_get_next =
            next.is_none() && answer.as_array().is_some_and(|all| all.len() == PAGE_ITEMS);
        if let Some((key, etag)) = key.zip(etag).filter(|_| !may_get_next) {
            self.site.answers.keep(key, etag, &answer, next.clone());
        }
        Ok((answer, next))
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.call(path, None).await?.0)
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Result<Value> {
        Ok(self.call(path, Some(body)).await?.0)
    }

    pub(crate) async fn list(&self, path: &str) -> Result<Vec<Value>> {
        self.pages(&format!("{path}?"), "", PAGES).await
    }

    /// `start` is a path that is ready for one more parameter. With a `field`, the items are in that.
    pub(crate) async fn pages(&self, start: &str, field: &str, most: usize) -> Result<Vec<Value>> {
        let (mut all, mut next) = (Vec::new(), Some(format!("{start}per_page={PAGE_ITEMS}")));
        for _ in 0..most {
            let Some(path) = next else { break };
            let page;
            (page, next) = self.call(&path, None).await?;
            all.extend(page.get(field).unwrap_or(&page).as_array().into_iter().flatten().cloned());
        }
        Ok(all)
    }

    pub async fn login(&self) -> Result<String> {
        Ok(text(&self.get("/user").await?["login"]).into())
    }

    /// `permissions` is the account's role. Only git's own first request shows what the token may do.
    pub async fn check_rights(&self, repository: &str) -> Result<Writable> {
        let found = self.get(&format!("/repos/{repository}")).await?;
        let url = format!("{}{}.git", self.site.url, text(&found["full_name"]));
        let name = self.site.repository_at(&url).unwrap_or(repository.into());
        let refuse = |who: [&str; 2], advice| {
            Err(ServiceError::Lasting(format!(
                "{} cannot push to {name}. {advice}",
                who[usize::from(self.is_bot)]
            )))
        };
        if found["permissions"]["push"] != true {
            return refuse(
                ["Your account", "The bot"],
                "Give it write access to contents and pull requests.",
            );
        }
        let probe = self
            .http
            .get(format!("{}{name}.git/info/refs?service=git-receive-pack", self.site.url));
        let probe = probe.basic_auth("x-access-token", Some(self.token.expose_secret()));
        let response = ServiceError::send("GitHub", probe).await?;
        match response.status().as_u16() {
            200 => Ok(Writable { default_branch: text(&found["default_branch"]).into(), name }),
            401 | 403 | 404 => refuse(
                ["Your token", "The bot's token"],
                "Let it write contents. For a repository of another owner's, use a classic token with the repo scope.",
            ),
            _ => Err(trouble_in(response, &name, self.is_bot).await),
        }
    }

    /// In a review's thread, or else in the conversation. Not if an earlier try has said it already.
    pub(crate) async fn say(
        &self,
        repository: &str,
        number: u64,
        thread: Option<u64>,
        body: &str,
    ) -> Result<()> {
        let list = format!(
            "/repos/{repository}/{}/{number}/comments",
            if thread.is_some() { "pulls" } else { "issues" }
        );
        let all = self.list(&list).await?;
        let is_said = all.iter().any(|one| {
            text(&one["body"]).trim() == body.trim() && one["in_reply_to_id"].as_u64() == thread
        });
        let is_deleted = thread.is_some_and(|first| all.iter().all(|one| one["id"] != first));
        if is_said || is_deleted {
            return Ok(());
        }
        let path = thread.map_or(list.clone(), |first| format!("{list}/{first}/replies"));
        self.post(&path, json!({"body": body})).await.map(drop)
    }

    /// Looks first, since an earlier try may have made it and lost the answer.
    pub(crate) async fn open_pull_request(
        &self,
        task: &Task,
        base: &str,
        body: String,
    ) -> Result<PullRequest> {
        let Task { repository, branch, title, .. } = task;
        let (path, owner) = (
            format!("/repos/{repository}/pulls"),
            repository.split('/').next().unwrap_or_default(),
        );
        if let Some(known) =
            pull_request_in(&self.get(&format!("{path}?state=all&head={owner}:{branch}")).await?[0])
        {
            return Ok(known);
        }
        let made = self
            .post(&path, json!({"head": branch, "base": base, "title": title, "body": body}))
            .await?;
        pull_request_in(&made).ok_or_else(|| {
            ServiceError::Passing("GitHub did not name the pull request.".into(), None)
        })
    }
}
