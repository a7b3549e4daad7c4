//! Fetching, pulling and pushing.

use choir_api::{ExecMode, ExecReply, ExecRequest, Pushed, headline};
use url::Url;

use crate::command::{Git, WITHIN_MS, failure};
use crate::{Repository, Result, refused};

/// After a fetch. A merge takes from the tracking branch, or its message would name the gate's address.
/// With no setting, git would refuse once both sides have commits.
const PULL: &str = r#"case $(git config "branch.$(git branch --show-current).rebase" || git config pull.rebase) in
'' | false | no | off | 0) exec git -c pull.rebase=false pull --quiet --no-edit . "$(git rev-parse --symbolic-full-name '@{upstream}')" ;;
*) exec git pull --quiet --no-edit ;;
esac"#;

/// A branch that starts from one of these gets it as its upstream, and is not meant to be pushed there.
pub const TRUNKS: [&str; 4] = ["main", "master", "develop", "trunk"];

struct Target {
    remote: String,
    branch: String,
    sets_upstream: bool,
    url: String,
}

impl Repository {
    pub async fn fetch(&self) -> Result<()> {
        self.change("Fetched", Vec::new(), async |git| {
            git.first_remote().await?;
            let done = git.run(&["fetch", "--quiet", "--all", "--prune"]).await?;
            done.or_refuse("Nothing was fetched.").map(drop)
        })
        .await
    }

    pub async fn pull(&self) -> Result<()> {
        self.check_out("Pulled", async |git| {
            if git.require_settled().await?.upstream.is_none() {
                return refused("This branch has no upstream to pull from. Push it first.");
            }
            let what = "Nothing was pulled, and your changes are still there.";
            git.run(&["fetch", "--quiet", "--prune"]).await?.or_refuse(what)?;
            if git.status().await?.is_upstream_gone {
                return refused("The remote no longer has this branch. Switch to another.");
            }
            git.require_no_ignored_in_the_way(&["HEAD...@{upstream}"]).await?;
            git.or_conflicts(git.script(PULL, &[], &[]).await?, what).await
        })
        .await
    }

    /// Where a push would go.
    pub async fn push_target(&self) -> Result<Pushed> {
        let Target { remote, branch, .. } = self.read(async |git| git.target().await).await?;
        Ok(Pushed { remote, branch, request_url: None })
    }

    /// It is a command of the person's, so it is in the audit log and the gate does not ask.
    pub async fn push(&self) -> Result<Pushed> {
        let Target { remote, branch, sets_upstream, url } =
            self.read(async |git| git.target().await).await?;
        let reply =
            self.workspace.exec(&self.push_request(&remote, &branch, sets_upstream)).await?;
        check_push(&reply, &remote, &branch)?;
        Ok(Pushed { request_url: request_url(&reply.stderr, &url), remote, branch })
    }

    pub(crate) fn push_request(
        &self,
        remote: &str,
        branch: &str,
        sets_upstream: bool,
    ) -> ExecRequest {
        let refspec = format!("HEAD:refs/heads/{branch}");
        let words = ["push"].into_iter().chain(sets_upstream.then_some("--set-upstream"));
        ExecRequest {
            command: "git".into(),
            args: Some(words.chain(["--", remote, &refspec]).map(String::from).collect()),
            mode: Some(ExecMode::Exec),
            cwd: Some(self.folder.to_string()),
            timeout_ms: Some(WITHIN_MS),
        }
    }
}

pub fn check_push(reply: &ExecReply, remote: &str, branch: &str) -> Result<()> {
    let said = [&*reply.stdout, &reply.stderr].concat();
    match reply.exit_code {
        0 => Ok(()),
        _ if said.contains("(fetch first)") || said.contains("(non-fast-forward)") => {
            refused(format!(
                "Nothing was pushed, because {remote}/{branch} has commits that this branch lacks. Pull, then push again. If you amended or rebased them, use `git push --force-with-lease` in Terminal."
            ))
        }
        _ => Err(failure("Nothing was pushed, and your commits are still here.", &said)),
    }
}

impl Git<'_> {
    async fn target(self) -> Result<Target> {
        let status = self.state().await?;
        let Some(own) = status.branch else {
            return refused(
                "HEAD is detached, so there is no branch to push. Make a branch first.",
            );
        };
        if status.commit.is_none() {
            return refused("There is nothing to push yet. Commit first.");
        }
        let setting = async |key: String| self.ask(&["config", "--get", &key]).await;
        let remote = setting(format!("branch.{own}.remote")).await?.filter(|name| name != ".");
        let upstream = remote.zip(setting(format!("branch.{own}.merge")).await?);
        let chosen = setting(format!("branch.{own}.pushRemote"))
            .await?
            .or(setting("remote.pushDefault".into()).await?);
        let (remote, branch, sets_upstream) = match (chosen, upstream) {
            (Some(chosen), upstream)
                if upstream.as_ref().is_none_or(|(remote, _)| *remote != chosen) =>
            {
                (chosen, own, upstream.is_none())
            }
            (_, Some((remote, name))) => {
                let name = name.trim_start_matches("refs/heads/");
                let head =
                    self.ask(&["symbolic-ref", &format!("refs/remotes/{remote}/HEAD")]).await?;
                let is_trunk =
                    TRUNKS.contains(&name) || head == Some(format!("refs/remotes/{remote}/{name}"));
                let is_meant =
                    setting("push.default".into()).await?.is_some_and(|mode| mode == "upstream");
                let is_own = is_trunk && name != own && !is_meant;
                (remote, if is_own { own } else { name.into() }, is_own)
            }
            (_, None) => (self.first_remote().await?, own, true),
        };
        let url = setting(format!("remote.{remote}.url")).await?.unwrap_or_default();
        Ok(Target { remote, branch, sets_upstream, url })
    }

    /// `origin`, if there is one.
    async fn first_remote(self) -> Result<String> {
        let all = self.run(&["remote"]).await?.or_refuse("git could not list the remotes.")?.text();
        match all.lines().min_by_key(|name| *name != "origin") {
            Some(name) => Ok(headline(name)),
            None => refused("This repository has no remote. Set one in the menu of Changes."),
        }
    }
}

/// GitHub, GitLab, Bitbucket and Gitea each print one. A hook could print anything, so it must be on the remote's host.
fn request_url(said: &str, remote: &str) -> Option<String> {
    let remote = Url::parse(remote).ok()?;
    let words = said
        .lines()
        .filter_map(|line| line.strip_prefix("remote:"))
        .flat_map(str::split_whitespace);
    let is_request = |url: &Url| {
        url.origin() == remote.origin()
            && url.username().is_empty()
            && ["/pull", "/merge_requests", "/compare/"]
                .iter()
                .any(|part| url.path().contains(part))
    };
    words.filter_map(|word| Url::parse(word).ok()).find(is_request).map(String::from)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_link_on_the_remotes_own_host_is_offered() {
        let link = |url: &str| {
            super::request_url(
                &format!("remote: Visit\nremote:   {url}  \n"),
                "https://me:k@a.example/o/r.git",
            )
        };
        for own in
            ["https://a.example/o/r/pull/new/b", "https://a.example/o/r/-/merge_requests/new?b=c"]
        {
            assert_eq!(link(own).as_deref(), Some(own));
        }
        for other in [
            "https://b.example/o/r/pull/new/b",
            "javascript:/pull",
            "https://a.example/o/r/security",
        ] {
            assert_eq!(link(other), None);
        }
    }
}
