//! Listing branches, switching to one, merging and deleting.

use choir_api::{BranchChoice, GitBranch, headline, limits};

use crate::{GitError, Repository, Result, refused};

const LISTED: [&str; 5] =
    ["for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads", "refs/remotes"];

const NAMED_COMMITS: usize = 8;
/// Prints `origin`'s default branch, and how many of its commits `HEAD` lacks.
const DEFAULT: &str = r#"for name in "$(git symbolic-ref -q --short refs/remotes/origin/HEAD)" origin/main origin/master; do
count=$(git rev-list --count "HEAD..refs/remotes/$name" -- 2>/dev/null) && echo "$name $count" && break; done"#;

impl Repository {
    pub async fn branches(&self) -> Result<Vec<GitBranch>> {
        let listed = self.read(async |git| git.ask(&LISTED).await).await?.unwrap_or_default();
        let own: Vec<_> =
            listed.lines().filter_map(|one| one.strip_prefix("refs/heads/")).collect();
        let theirs = listed
            .lines()
            .filter_map(|one| one.strip_prefix("refs/remotes/")?.split_once('/'))
            .filter(|(_, name)| *name != "HEAD")
            .map(|(remote, name)| (Some(remote.into()), name));
        let all = own.iter().map(|name| (None, *name)).chain(theirs).take(limits::GIT_FILES);
        let mut all: Vec<_> = all
            .map(|(remote, name)| GitBranch { name: name.into(), remote, new_commits: None })
            .collect();
        let told = self.read(async |git| git.script(DEFAULT, &[], &[]).await).await?.text();
        if let Some((name, count)) = told.split_once(' ') {
            let default =
                all.iter_mut().find(|one| one.remote.is_some() && one.full_name() == name);
            default.into_iter().for_each(|default| default.new_commits = count.parse().ok());
        }
        Ok(all)
    }

    pub async fn merge(&self, name: &str) -> Result<()> {
        self.check_out(&format!("Merged {name}"), async |git| {
            let before = git.require_settled().await?;
            git.require_no_ignored_in_the_way(&[&format!("HEAD...{name}")]).await?;
            let words = ["merge", "--quiet", "--no-edit", "--no-overwrite-ignore", "--", name];
            let what = "Nothing was merged, and your changes are still there.";
            git.or_conflicts(git.run(&words).await?, what).await?;
            match git.status().await? == before {
                true => refused(format!("This branch already has all that {name} has.")),
                false => Ok(()),
            }
        })
        .await
    }

    pub async fn rebase(&self, name: &str) -> Result<()> {
        self.check_out(&format!("Rebased onto {name}"), async |git| {
            git.require_settled().await?;
            let base = format!("^{name}");
            let count = async |more: &[&str]| git.ask(&[&["rev-list", "--count", "HEAD", &base], more, &["--"]].concat()).await;
            if count(&[]).await? != count(&["--not", "--remotes"]).await? {
                return refused("Some of this branch's commits were pushed, and a push is never forced. Merge instead.");
            }
            git.require_no_ignored_in_the_way(&[&format!("HEAD...{name}")]).await?;
            let done = git.run(&["rebase", "--quiet", "--", name]).await?;
            git.or_conflicts(done, "Nothing was rebased, and your changes are still there.").await
        })
        .await
    }

    pub async fn delete_branch(&self, name: &str, force: bool) -> Result<()> {
        self.change(&format!("Deleted the branch {name}"), Vec::new(), async |git| {
            let (own, others) = (format!("refs/heads/{name}"), format!("--exclude={name}"));
            let alone = git
                .log(
                    &[&own, "--not", &others, "--branches", "--remotes", "--tags", "--"],
                    0,
                    NAMED_COMMITS,
                )
                .await?;
            if !alone.is_empty() && !force {
                let subjects: Vec<_> = alone.iter().map(|one| headline(&one.message)).collect();
                return Err(GitError::Unmerged(subjects.join("\n")));
            }
            let done = git.run(&["branch", "--quiet", "--delete", "--force", "--", name]).await?;
            done.or_refuse("The branch was not deleted.").map(drop)
        })
        .await
    }

    pub async fn switch(&self, BranchChoice { name, create }: BranchChoice) -> Result<()> {
        let name = name.trim();
        let checked = self.read(async |git| {
            git.state().await?;
            git.run(&["check-ref-format", &format!("refs/heads/{name}")]).await
        });
        if checked.await?.code != 0 || name.starts_with('-') || ["HEAD", "@"].contains(&name) {
            return Err(GitError::BadRequest(
                "git does not allow that as a branch's name. Use letters, digits, dashes and slashes, and no spaces.".into(),
            ));
        } else if create {
            let label = format!("Made the branch {name}");
            return self
                .change(&label, Vec::new(), async |git| {
                    let done =
                        git.run(&["switch", "--quiet", "--no-track", "--create", name]).await?;
                    done.or_refuse("The branch was not made.").map(drop)
                })
                .await;
        }
        self.check_out(&format!("Switched to {name}"), async |git| {
            let status = git.state().await?;
            let holders = ["for-each-ref", "--contains=HEAD", "--count=1"];
            if status.branch.is_none() && git.ask(&holders).await?.is_none() {
                return refused(
                    "No branch has the commits that are here. Make a branch first, to keep them.",
                );
            }
            let done =
                git.run(&["switch", "--quiet", "--guess", "--no-overwrite-ignore", name]).await?;
            done.or_refuse("The branch was not switched, and your changes are still there. The menu above can stash them.")
                .map(drop)
        })
        .await
    }
}
