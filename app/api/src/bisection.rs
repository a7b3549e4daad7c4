//! The search of history for the change that broke a command.

use serde::{Deserialize, Serialize};

use crate::{
    BisectionId, Checkpoint, CheckpointId, ExperimentStatus, FileDiff, ProbeOutcome, ProbeResult,
    ThreadId, WorkspaceId,
};

/// Give `command` or `verifier`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewBisection {
    /// A shell line. It passes with 0, and with 125 says that these files cannot be judged.
    pub command: Option<String>,
    pub verifier: Option<String>,
    /// Files and folders that every probe has as they are today, such as a new test.
    #[serde(default)]
    pub keep: Vec<String>,
    /// For each probe. By default the verifier's, or 300.
    pub timeout_seconds: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum BisectionVerdict {
    Found,
    /// It broke among `suspects`.
    Ambiguous,
    /// It passes in a probe of today's files.
    Passes,
    Flaky,
    NeverPassed,
    /// It fails on files on which it once passed, or broke where history was thinned.
    OutsideHistory,
    /// Today's files cannot be judged, or the time ran out.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Bisection {
    pub id: BisectionId,
    pub workspace_id: WorkspaceId,
    pub command: Option<String>,
    pub verifier: Option<String>,
    pub status: ExperimentStatus,
    pub created_at: i64,
    pub verdict: Option<BisectionVerdict>,
    /// The verdict in words, or why there is none.
    pub summary: String,
    /// The change that broke it. Absent if that is not known.
    pub checkpoint_id: Option<CheckpointId>,
    /// That change, or else those of which one broke it, oldest first.
    pub suspects: Vec<Suspect>,
    /// The fewest hunks found without which it passed there.
    pub hunks: Vec<FileDiff>,
    /// Whether it passes on today's files with that change undone. Absent if the undo has conflicts.
    pub undo_passes: Option<bool>,
    /// Without `narrowing_probes`, which looked for the hunks.
    pub probes: u32,
    pub narrowing_probes: u32,
    /// How many states of the workspace there were to choose from. The last is today's.
    pub states: u32,
    pub trail: Vec<TriedState>,
    /// What it did on today's files.
    pub today: Option<ProbeResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Suspect {
    pub checkpoint: Checkpoint,
    /// Of the thread that the checkpoint's run is in.
    pub thread_id: Option<ThreadId>,
    pub thread_title: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct TriedState {
    /// From 0, oldest first.
    pub state: u32,
    pub outcome: ProbeOutcome,
}

impl Bisection {
    /// What was tried.
    pub fn subject(&self) -> &str {
        self.verifier.as_ref().or(self.command.as_ref()).map_or("", String::as_str)
    }

    /// For a terminal or a model.
    pub fn report(&self) -> String {
        let mut text = format!("{}\n", self.summary);
        for Suspect { checkpoint, thread_title, .. } in &self.suspects {
            let author = crate::wire_name(&checkpoint.author.kind);
            text += &format!("\n{}  {author}  {}\n", checkpoint.id, checkpoint.label);
            text.extend(thread_title.iter().map(|title| format!("In the thread “{title}”\n")));
        }
        for file in &self.hunks {
            text += &format!("\n{}\n", file.file.path);
            text.extend(file.note.iter().map(|note| format!("{note}\n")));
            for hunk in &file.hunks {
                text += &format!("@@ line {} @@\n", crate::first_changed_line(hunk));
                for line in hunk {
                    let sign = line.old.map_or('+', |_| if line.new.is_some() { ' ' } else { '-' });
                    text += &format!("{sign}{}\n", line.text);
                }
            }
        }
        text
    }
}
