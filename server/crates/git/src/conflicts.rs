//! Settling conflicts, and finishing or aborting what stopped at them.

use std::collections::BTreeMap;

use choir_api::{Conflict, Resolution, Settlement, WsPath, plural};

use crate::command::{Git, Output};
use crate::{GitError, Repository, Result, refused};

const AT_ONCE: usize = 20;
const TEXT_BYTES: usize = 400 * 1024;
/// Its arguments are the side that wins where they clash, and the blobs of the base, ours and theirs.
const MERGE: &str = r#"side=$1; scratch=$(mktemp -d) || exit; trap 'rm -rf "$scratch"' EXIT
for name in base ours theirs; do shift; { [ -z "$1" ] || git cat-file blob "$1"; } >"$scratch/$name" || exit; done
git merge-file --stdout "--$side" "$scratch/ours" "$scratch/base" "$scratch/theirs""#;

#[derive(Clone)]
struct Entry {
    mode: String,
    blob: String,
}

/// The base, ours and theirs.
#[derive(Default)]
struct Stages([Option<Entry>; 3]);

impl Repository {
    pub async fn conflicts(&self) -> Result<Vec<Conflict>> {
        self.read(async |git| {
            let mut all = Vec::new();
            for (path, stages) in git.unmerged().await? {
                if all.len() == AT_ONCE {
                    break;
                } else if git.is_settled_by_hand(&path, &stages).await? {
                    continue;
                }
                let texts =
                    git.merged(&stages, "ours").await?.zip(git.merged(&stages, "theirs").await?);
                let texts = texts.and_then(|(ours, theirs)| text_of(ours).zip(text_of(theirs)));
                let reason = match &stages.0 {
                    [_, None, _] => "Deleted here, and changed by what comes in",
                    [_, _, None] => "Changed here, and deleted by what comes in",
                    [None, ..] => "Both sides added it",
                    _ => "Both sides changed it",
                };
                let (kept_text, undone_text) = texts.unzip();
                all.push(Conflict {
                    path: path.to_string(),
                    encoded_path: path,
                    reason: reason.into(),
                    version: stages.version(),
                    kept_text,
                    undone_text,
                    other_path: None,
                });
            }
            Ok(all)
        })
        .await
    }

    pub async fn settle(&self, resolutions: Vec<Resolution>) -> Result<()> {
        let label = format!("Settled {}", plural(resolutions.len(), "conflict"));
        let paths = resolutions.iter().map(|one| one.encoded_path.clone()).collect();
        self.change(&label, paths, async |git| {
            let (mut unmerged, mut plan) = (git.unmerged().await?, Vec::new());
            for Resolution { encoded_path, version, choice } in resolutions {
                let stages = unmerged.remove(&encoded_path).filter(|it| it.version() == version);
                let stages = stages.ok_or(GitError::Stale)?;
                if git.is_settled_by_hand(&encoded_path, &stages).await? {
                    return refused(format!(
                        "{encoded_path} was settled by hand. Mark it as settled instead."
                    ));
                }
                plan.push((git.chosen(&stages, choice).await?, encoded_path));
            }
            for (entry, path) in plan {
                git.put(path, entry).await?;
            }
            Ok(())
        })
        .await
    }

    /// `word` is `continue` or `abort`.
    pub async fn finish_operation(&self, word: &str) -> Result<()> {
        let status = self.status().await?;
        let Some(operation) = status.operation.map(|operation| operation.name()) else {
            return refused("No merge, rebase, cherry-pick or revert is under way.");
        };
        let label = match (word, status.conflicts().count()) {
            ("abort", _) => format!("Aborted the {operation}"),
            (_, 0) => format!("Went on with the {operation}"),
            (_, count) => {
                return refused(format!("Settle the {} first.", plural(count, "conflict")));
            }
        };
        self.check_out(&label, async |git| {
            let done = git.run(&[&operation, &format!("--{word}")]).await?;
            let what = format!("The {operation} is still under way.");
            match word {
                "abort" => done.or_refuse(&what).map(drop),
                _ => git.or_conflicts(done, &what).await,
            }
        })
        .await
    }
}

impl Stages {
    fn version(&self) -> String {
        self.blobs().join("-")
    }

    fn blobs(&self) -> [&str; 3] {
        self.0.each_ref().map(|entry| entry.as_ref().map_or("", |entry| &entry.blob))
    }
}

fn text_of(content: Vec<u8>) -> Option<String> {
    String::from_utf8(content).ok().filter(|text| text.len() <= TEXT_BYTES)
}

impl Git<'_> {
    /// To stop at conflicts is no failure.
    pub async fn or_conflicts(self, done: Output, what: &str) -> Result<()> {
        match done.code != 0 && !self.unmerged().await?.is_empty() {
            true => Ok(()),
            false => done.or_refuse(what).map(drop),
        }
    }

    async fn unmerged(self) -> Result<BTreeMap<WsPath, Stages>> {
        let (listed, mut all) =
            (self.run(&["ls-files", "--unmerged", "-z"]).await?, BTreeMap::<_, Stages>::new());
        for record in listed.stdout.split(|byte| *byte == 0) {
            let Some(tab) = record.iter().position(|byte| *byte == b'\t') else { continue };
            let facts = String::from_utf8_lossy(&record[..tab]);
            if let [mode, blob, stage @ ("1" | "2" | "3")] =
                facts.split(' ').collect::<Vec<_>>()[..]
            {
                let stages = all.entry(self.outside(&record[tab + 1..])?).or_default();
                stages.0[usize::from(stage.as_bytes()[0] - b'1')] =
                    Some(Entry { mode: mode.into(), blob: blob.into() });
            }
        }
        Ok(all)
    }

    /// Its text has no markers left, so a choice between the sides would overwrite the person's work.
    async fn is_settled_by_hand(self, path: &WsPath, stages: &Stages) -> Result<bool> {
        Ok(self.with_markers(std::slice::from_ref(path)).await?.is_none()
            && self.merged(stages, "ours").await?.is_some())
    }

    /// `None` unless both sides are files of text.
    async fn merged(self, stages: &Stages, side: &str) -> Result<Option<Vec<u8>>> {
        let is_file =
            |entry: &Option<Entry>| entry.as_ref().is_some_and(|it| it.mode.starts_with("100"));
        if !stages.0[1..].iter().all(is_file) {
            return Ok(None);
        }
        let merged = self.script(MERGE, &[&[side][..], &stages.blobs()].concat(), &[]).await?;
        Ok((merged.code == 0 && !merged.is_cut).then_some(merged.stdout))
    }

    /// `None` if the file is to go.
    async fn chosen(self, stages: &Stages, choice: Settlement) -> Result<Option<Entry>> {
        let [_, ours, theirs] = stages.0.clone();
        let (content, entry) = match choice {
            Settlement::Keep => (self.merged(stages, "ours").await?, ours),
            Settlement::Undo => (self.merged(stages, "theirs").await?, theirs),
            Settlement::Text(text) => (Some(text.into()), ours.or(theirs)),
            Settlement::Both => match self.merged(stages, "union").await? {
                None => {
                    return Err(GitError::BadRequest("It is not text, so choose one side.".into()));
                }
                both => (both, ours),
            },
        };
        let (Some(content), Some(Entry { mode, .. })) = (content, entry.clone()) else {
            return Ok(entry);
        };
        let stored = self.feed(&["hash-object", "-w", "--stdin"], &content).await?;
        Ok(Some(Entry { mode, blob: stored.or_refuse("It was not settled.")?.text() }))
    }

    /// Through the index, so that the file gets its line endings and its filters.
    async fn put(self, path: WsPath, entry: Option<Entry>) -> Result<()> {
        let what = format!("{path} was not settled.");
        let Some(Entry { mode, blob }) = entry else {
            return self
                .on_paths(&["rm", "--quiet", "--force"], &[path])
                .await?
                .or_refuse(&what)
                .map(drop);
        };
        let name = [self.inside(&path)?, b"\0"].concat();
        let record = [format!("{mode} {blob} 0\t").as_bytes(), &name].concat();
        self.feed(&["update-index", "-z", "--index-info"], &record).await?.or_refuse(&what)?;
        let words = ["checkout-index", "--force", "--index", "-z", "--stdin"];
        self.feed(&words, &name).await?.or_refuse(&what).map(drop)
    }
}
