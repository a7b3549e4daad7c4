//! What has happened in the workspace that the model has not seen: undos, other writers' edits to
//! files that it knows, and the instructions of a folder that it has just entered.

use std::collections::{HashMap, HashSet};

use choir_api::{RunId, WsPath};
use choir_models::{Message, ToolCall};
use choir_threads::{Entry, Lineage, Seen};
use choir_workspaces::Download;

use super::{AgentHost, instructions};
use crate::driver::Job;
use crate::{Result, recap};

/// A thread remembers no more of the files that it has read.
const REMEMBERED_FILES: usize = 500;

#[derive(Default)]
pub struct Watch {
    /// The model knows of every change up to this time.
    until: i64,
    /// The thread's own.
    own_runs: Vec<RunId>,
    /// The ETag under which it knew each file that someone else then edited.
    outdated: HashMap<WsPath, String>,
    unchecked_folders: Vec<WsPath>,
    checked_folders: HashSet<WsPath>,
}

impl Watch {
    /// Also returns what to say if the person has gone back.
    pub async fn begin(job: &Job, lineage: &Lineage, until: Option<i64>) -> Result<(Self, String)> {
        let of_agents = lineage.thread_runs.iter().filter(|run| run.driver.takes_prompts());
        let own_runs = of_agents.map(|run| run.id.clone()).collect();
        let began = lineage.ancestors.first().map_or(&job.run, |first| &first.run).created_at;
        let (until, note) = match recap::going_back(job, lineage).await? {
            Some(note) => (choir_base::now_ms(), note),
            None => (until.unwrap_or(began), String::new()),
        };
        Ok((Self { until, own_runs, ..Self::default() }, note))
    }

    pub fn note_call(&mut self, call: &ToolCall) {
        let arguments: serde_json::Value =
            serde_json::from_str(&call.arguments).unwrap_or_default();
        let named = ["path", "cwd"]
            .iter()
            .filter_map(|name| WsPath::parse_mounted(arguments[name].as_str()?).ok());
        for path in named {
            let is_file = matches!(call.name.as_str(), "read" | "edit" | "write");
            let folders = std::iter::successors(Some(path), WsPath::parent).skip(is_file.into());
            let new = folders
                .filter(|folder| !folder.is_root() && self.checked_folders.insert(folder.clone()));
            self.unchecked_folders.extend(new);
        }
    }
}

impl AgentHost<'_> {
    pub(super) async fn gather_news(&self) -> Result<Vec<Entry>> {
        let (workspace, watch) = (&self.job.workspace, &mut *self.news.lock().await);
        let (mut notes, mut entries) = (Vec::new(), Vec::new());
        let reversed = workspace.history.rewinds_after(watch.until).await?;
        let edited = workspace.history.edits_after(watch.until, &watch.own_runs).await?;
        if let Some((note, time)) = reversed {
            notes.push(note);
            watch.until = time;
        }
        if let Some((paths, time)) = edited {
            let mut stale = self.tools.read_set.files();
            stale.retain(|(path, _)| paths.contains(path));
            watch.outdated.extend(stale.clone());
            if !stale.is_empty() {
                notes.push(format!(
                    "<changed by=\"someone else\">\n{}\nRead these files again before you rely on them.\n</changed>",
                    recap::some_of(stale.iter().map(|(path, _)| path.to_string()))
                ));
            }
            watch.until = watch.until.max(time);
        }
        // Outer folders first, since the inner ones refine them.
        watch.unchecked_folders.sort_by_key(|folder| folder.as_bytes().len());
        for folder in std::mem::take(&mut watch.unchecked_folders) {
            for section in instructions::in_folder(self.tools, &folder).await {
                if !section.is_known(&self.log.lock().await.briefed) {
                    notes.push(format!(
                        "Follow these in {folder}/ and below.\n{}",
                        section.tagged()
                    ));
                    entries.push(section.briefed());
                }
            }
        }
        entries.extend(
            (!notes.is_empty())
                .then(|| Entry::Message { message: Message::user(notes.join("\n\n")) }),
        );
        Ok(entries)
    }

    /// Takes up the files that earlier runs knew. One that someone else has edited since must be read
    /// again before it is written over. An undo, or the agent's own command, makes no such demand.
    pub(super) async fn recall_files(&self, seen: &Seen) -> Result<()> {
        let own_runs = self.news.lock().await.own_runs.clone();
        let (edited, _) = self
            .job
            .workspace
            .history
            .edits_after(seen.news_until, &own_runs)
            .await?
            .unwrap_or_default();
        let mut files = Vec::new();
        for path in &seen.files {
            let etag = match edited.contains(path) || seen.stale.contains(path) {
                true => Some(String::new()),
                false => Download::open(&self.tools.sandbox, path)
                    .await
                    .ok()
                    .map(|file| file.info.stamp.etag()),
            };
            files.extend(etag.map(|etag| (path.clone(), etag)));
        }
        self.tools.read_set.restore(files);
        Ok(())
    }

    /// For a conversation that starts afresh, and so has heard no folder's instructions.
    pub(super) async fn forget_folders(&self) {
        self.news.lock().await.checked_folders.clear();
    }

    pub(super) async fn seen(&self) -> Seen {
        let (watch, mut known) = (self.news.lock().await, self.tools.read_set.files());
        known.truncate(REMEMBERED_FILES);
        let is_stale = |(path, etag): &&(WsPath, String)| {
            etag.is_empty() || watch.outdated.get(path) == Some(etag)
        };
        let stale = known.iter().filter(is_stale).map(|(path, _)| path.clone()).collect();
        Seen {
            files: known.into_iter().map(|(path, _)| path).collect(),
            stale,
            news_until: watch.until,
        }
    }

    /// Each turn, so that a crash or a step back does not forget which files it knows.
    pub(super) async fn newly_seen(&self) -> Option<Entry> {
        let (seen, log) = (self.seen().await, self.log.lock().await);
        let is_stored =
            |stored: &Seen| (&stored.files, &stored.stale) == (&seen.files, &seen.stale);
        (!log.seen.as_ref().is_some_and(is_stored)).then_some(Entry::Seen(seen))
    }
}
