//! Threads. Each message of the person's starts a run in one, or steers the run at work.

use serde::{Deserialize, Serialize};

use crate::{ContextUse, Run, RunId, SlashCommand, ThreadId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Thread {
    pub id: ThreadId,
    pub title: String,
    /// Oldest first, with those that the person went back on.
    pub runs: Vec<Run>,
    /// Of the model calls whose price is known.
    pub cost_usd: f64,
    /// Whether it made a model call whose price is unknown.
    pub unpriced: bool,
    pub context: Option<ContextUse>,
}

impl Thread {
    /// The conversation as it stands: the newest run and all that it follows, oldest first.
    pub fn current_runs(&self) -> Vec<&Run> {
        let mut wanted = self.runs.last().map(|run| &run.id);
        let mut chain = Vec::new();
        for run in self.runs.iter().rev() {
            if wanted == Some(&run.id) {
                wanted = run.follows.as_ref();
                chain.push(run);
            }
        }
        chain.reverse();
        chain
    }
}

/// A row in a list of threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ThreadSummary {
    pub id: ThreadId,
    pub title: String,
    pub last_run: Run,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct InboxThread {
    pub thread: ThreadSummary,
    pub needs: Need,
    /// The agent's question, or its last reply.
    pub said: Option<String>,
    /// Present if `said` is a question, which a steer answers.
    pub options: Option<Vec<String>>,
}

/// What a thread needs from the person, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// To a question, or to an approval.
    Answer,
    Review,
    /// It is at work.
    Time,
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct ThreadTitle {
    pub title: String,
}

/// One message of the person's: the prompt of a run, or a steer in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct MessageRef {
    pub run_id: RunId,
    /// Which of the run's `steered` events, from 1.
    pub steer: Option<u32>,
}

/// What an external agent has said of itself. An absent field is as it was.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct AgentStatus {
    pub commands: Option<Vec<SlashCommand>>,
    /// The name of the mode that it is in.
    pub mode: Option<String>,
    pub context: Option<ContextUse>,
}

/// One task for several models or agents, each in a copy and a thread of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct NewComparison {
    pub prompt: String,
    #[serde(default)]
    pub attachments: Vec<crate::WsPath>,
    pub contenders: Vec<Contender>,
}

/// Each field is as for a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Contender {
    pub agent: Option<String>,
    pub model_id: Option<crate::ModelId>,
    pub effort: Option<crate::Effort>,
}
