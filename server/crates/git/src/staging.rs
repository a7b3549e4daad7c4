//! Staging, unstaging and discarding, by file or by hunk.

use choir_api::{Change, DiffLine, GitFile, GitScope, GitSelection, GitStatus, WsPath, plural};

use crate::command::Git;
use crate::diff::{Compared, files_in};
use crate::{GitError, Repository, Result, refused};

const MARKERS: &str = r"xargs -0 git grep -lE -e '^(<{7}|>{7})( |$)' --";

impl Repository {
    pub async fn stage(&self, selection: GitSelection) -> Result<()> {
        self.change(&label("Staged", &selection), Vec::new(), async |git| {
            if let Some(hunk) = &selection.hunk {
                return git.apply(&selection, hunk, GitScope::Unstaged, &["--cached"]).await;
            }
            let status = git.state().await?;
            if status.changes.iter().all(|file| file.unstaged.is_none() && !file.is_conflict) {
                return Err(GitError::Stale);
            }
            let is_named = selection.encoded_paths.is_some();
            let paths = match (is_named, status.conflicts().next()) {
                (false, None) => vec![self.folder.clone()],
                _ => paths_of(
                    chosen(&status.changes, &selection)
                        .filter(|file| file.unstaged.is_some() || (file.is_conflict && is_named)),
                    false,
                )?,
            };
            let conflicts = status.conflicts().map(|file| file.encoded_path.clone());
            git.require_no_markers(conflicts.filter(|one| paths.contains(one)).collect()).await?;
            git.prepare_lfs(chosen(&status.changes, &selection).collect()).await?;
            git.on_paths(&["add", "--all"], &paths).await?.or_refuse("Nothing was staged.")?;
            git.require_effect(&status).await
        })
        .await
    }

    pub async fn unstage(&self, selection: GitSelection) -> Result<()> {
        self.change(&label("Unstaged", &selection), Vec::new(), async |git| {
            let status = git.state().await?;
            if let Some(name) = status.operation.map(|operation| operation.name()) {
                return refused(format!(
                    "What is staged is part of the {name}, which would silently lack it. Finish or abort the {name} first."
                ));
            }
            if let Some(hunk) = &selection.hunk {
                let words = ["--cached", "--reverse"];
                return git.apply(&selection, hunk, GitScope::Staged, &words).await;
            }
            let staged = chosen(&status.changes, &selection).filter(|file| file.staged.is_some());
            let done = git.on_paths(&["reset", "--quiet"], &paths_of(staged, true)?).await?;
            done.or_refuse("Nothing was unstaged.").map(drop)
        })
        .await
    }

    pub async fn discard(&self, selection: GitSelection) -> Result<()> {
        let Some(named) = selection.encoded_paths.clone() else {
            return Err(GitError::BadRequest("Name what to discard, in `encoded_paths`.".into()));
        };
        self.change(&label("Discarded", &selection), named, async |git| {
            if let Some(hunk) = &selection.hunk {
                return git.apply(&selection, hunk, GitScope::Unstaged, &["--reverse"]).await;
            }
            let status = git.state().await?;
            let files = chosen(&status.changes, &selection).filter(|file| file.unstaged.is_some());
            let (new, tracked): (Vec<_>, Vec<_>) =
                files.partition(|file| file.unstaged == Some(Change::Added));
            if new.is_empty() || !tracked.is_empty() {
                let done = git.on_paths(&["restore"], &paths_of(tracked, false)?).await?;
                done.or_refuse("Nothing was discarded.")?;
            }
            // The first is for those that were added with `--intent-to-add`.
            for line in ["rm -fq --ignore-unmatch", "clean -fq"].iter().filter(|_| !new.is_empty())
            {
                let paths = git.pathspecs(&paths_of(new.iter().copied(), false)?)?;
                let done = git.script(&format!("xargs -0 git {line} --"), &[], &paths).await?;
                done.or_refuse("The new files were not deleted.")?;
            }
            git.require_effect(&status).await
        })
        .await
    }
}

impl Git<'_> {
    /// The diff is made again, so the patch has the file's own bytes, and a stale hunk is not found.
    async fn apply(
        self,
        selection: &GitSelection,
        hunk: &[DiffLine],
        scope: GitScope,
        words: &[&str],
    ) -> Result<()> {
        let Some([path]) = selection.encoded_paths.as_deref() else {
            return Err(GitError::BadRequest("A `hunk` goes with one path.".into()));
        };
        let (output, name) = (
            self.patches(&Compared::Scope(scope), std::slice::from_ref(path)).await?,
            self.inside(path)?,
        );
        let file = files_in(&output)?.into_iter().find(|file| file.path == name);
        let patch = file
            .and_then(|file| file.only(hunk, words.contains(&"--reverse")))
            .ok_or(GitError::Stale)?;
        let words = [&["apply", "--whitespace=nowarn"], words].concat();
        self.feed(&words, &patch).await?.or_refuse("That hunk could not be applied.").map(drop)
    }

    /// git succeeds, and does nothing, for what is changed inside a submodule.
    pub async fn require_effect(self, before: &GitStatus) -> Result<()> {
        match self.status().await? == *before {
            true => refused(
                "That changed nothing. If it is a repository of its own, choose it at the top of Changes.",
            ),
            false => Ok(()),
        }
    }

    /// The name of one of these that has conflict markers.
    pub async fn with_markers(self, paths: &[WsPath]) -> Result<Option<String>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let found = self.script(MARKERS, &[], &self.pathspecs(paths)?).await?.text();
        Ok(found.lines().next().map(choir_api::headline))
    }

    async fn require_no_markers(self, paths: Vec<WsPath>) -> Result<()> {
        self.with_markers(&paths).await?.map_or(Ok(()), |name| {
            refused(format!(
                "{name} still has conflict markers. Take them out, or settle it in the merge view."
            ))
        })
    }
}

fn chosen<'a>(
    all: &'a [GitFile],
    selection: &'a GitSelection,
) -> impl Iterator<Item = &'a GitFile> {
    all.iter().filter(|file| {
        let named = selection.encoded_paths.as_ref();
        named.is_none_or(|named| named.iter().any(|path| file.encoded_path.is_within(path)))
    })
}

/// There must be one, since to git no path means every path.
fn paths_of<'a>(
    files: impl IntoIterator<Item = &'a GitFile>,
    with_old_names: bool,
) -> Result<Vec<WsPath>> {
    let both = |file: &GitFile| {
        [Some(file.encoded_path.clone()), file.moved_from.clone().filter(|_| with_old_names)]
    };
    let all: Vec<_> = files.into_iter().flat_map(both).flatten().collect();
    if all.is_empty() { Err(GitError::Stale) } else { Ok(all) }
}

fn label(verb: &str, GitSelection { encoded_paths, hunk }: &GitSelection) -> String {
    match encoded_paths.as_deref() {
        Some([path]) if hunk.is_some() => format!("{verb} a hunk of {path}"),
        Some([path]) => format!("{verb} {path}"),
        Some(paths) => format!("{verb} {}", plural(paths.len(), "file")),
        None => format!("{verb} every change"),
    }
}
