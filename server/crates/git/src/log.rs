//! The commits that were made: listing them, taking the newest back, and reverting one.

use choir_api::{GitCommit, Page, WsPath, headline};

use crate::command::Git;
use crate::{CommitId, Repository, Result, refused};

pub const PAGE_COMMITS: usize = 50;
const MESSAGE_CHARS: usize = 64 * 1024;
const UNCOMMIT: &str = r#"if git rev-parse -q --verify HEAD^ >/dev/null
then git reset --quiet --soft HEAD^; else git update-ref -d HEAD; fi"#;

impl Repository {
    pub async fn commits(
        &self,
        skipped: usize,
        path: &WsPath,
        not_in: Option<String>,
    ) -> Result<Page<GitCommit>> {
        let base = not_in.map(|name| format!("^{name}"));
        let mut items = self
            .read(async |git| {
                let name = (!path.is_root()).then(|| git.inside(path)).transpose()?;
                let name = name.map(|name| format!(":(literal){}", String::from_utf8_lossy(name)));
                let words: Vec<_> = ["HEAD"]
                    .into_iter()
                    .chain(base.as_deref())
                    .chain(["--"])
                    .chain(name.as_deref())
                    .collect();
                git.log(&words, skipped, PAGE_COMMITS + 1).await
            })
            .await?;
        let next = (items.len() > PAGE_COMMITS).then(|| (skipped + PAGE_COMMITS).to_string());
        items.truncate(PAGE_COMMITS);
        Ok(Page { next, ..Page::whole(items) })
    }

    /// Returns its message.
    pub async fn uncommit(&self, CommitId(id): CommitId) -> Result<String> {
        self.change(&format!("Took back the commit {}", short(&id)), Vec::new(), async |git| {
            let status = git.state_at_rest().await?;
            match git
                .log(&["HEAD", "--"], 0, 1)
                .await?
                .pop()
                .filter(|newest| newest.id.starts_with(&id))
            {
                None => refused("Only the newest commit can be taken back. Revert an older one."),
                Some(GitCommit { is_pushed: true, .. }) => {
                    refused("That commit was pushed, so others may have it. Revert it instead.")
                }
                Some(GitCommit { parents, .. }) if parents.len() > 1 => {
                    refused("That commit is a merge. Undo it in History.")
                }
                _ if status.branch.is_none() => refused("HEAD is detached. Make a branch first."),
                Some(GitCommit { message, .. }) => {
                    git.script(UNCOMMIT, &[], &[])
                        .await?
                        .or_refuse("The commit is still there.")?;
                    Ok(message)
                }
            }
        })
        .await
    }

    pub async fn revert(&self, CommitId(id): CommitId) -> Result<()> {
        self.check_out(&format!("Reverted {}", short(&id)), async |git| {
            git.require_settled().await?;
            git.require_no_ignored_in_the_way(&[&id, &format!("{id}^")]).await?;
            let done = git.run(&["revert", "--no-edit", "--mainline=1", &id]).await?;
            git.or_conflicts(done, "Nothing was reverted, and your changes are still there.").await
        })
        .await
    }
}

fn short(id: &str) -> &str {
    &id[..id.len().min(7)]
}

impl Git<'_> {
    /// `which` names the revisions and paths. Before the first commit there is none.
    pub async fn log(self, which: &[&str], skipped: usize, most: usize) -> Result<Vec<GitCommit>> {
        let [skip, count, all] =
            [("skip", skipped), ("max-count", most), ("max-count", skipped + most)]
                .map(|(option, number)| format!("--{option}={number}"));
        let format = "--format=%H%x00%aN%x00%ct%x00%P%x00%B";
        let words = ["log", "-z", "--no-show-signature", "--encoding=UTF-8", format, &skip, &count];
        let listed = self.ask(&[&words, which].concat()).await?.unwrap_or_default();
        let own =
            self.ask(&[&["rev-list", &all, "--not", "--remotes", "--not"], which].concat()).await?;
        let fields: Vec<_> = listed.split('\0').collect();
        let commit = |[id, author, time, parents, message]: &[&str; 5]| GitCommit {
            id: headline(id),
            author: headline(author),
            message: message.trim().chars().take(MESSAGE_CHARS).collect(),
            committed_at: time.parse::<i64>().unwrap_or(0).saturating_mul(1000),
            parents: parents.split_whitespace().take(PAGE_COMMITS).map(headline).collect(),
            is_pushed: own.as_ref().is_none_or(|own| !own.contains(id)),
        };
        Ok(fields.as_chunks().0.iter().take(most).map(commit).collect())
    }
}
