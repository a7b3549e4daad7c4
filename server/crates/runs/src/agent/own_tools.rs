//! The two tools that are about the conversation and not the workspace: `plan` and `ask`.

use std::time::Duration;

use choir_api::{Event, PlanStatus, PlanStep, Profile, Run, RunStatus, headline};
use choir_models::{ToolCall, ToolResult, ToolSpec};
use choir_threads::Entry;
use serde::Deserialize;
use serde_json::{Value, json};

use super::AgentHost;
use crate::driver::Job;
use crate::output::ends_of;
use crate::tools::checked;
use crate::{Result, RunError};

const PLAN_STEPS: usize = 50;
const OPTIONS: usize = 8;
const TEXT_BYTES: usize = 4000;
const ANSWER_WITHIN: Duration = Duration::from_secs(3600);
const A_PLAN: &str = r#"{"steps": [{"text": "Add the test", "status": "in_progress"}]}"#;
const A_QUESTION: &str = r#"{"question": "Which database?", "options": ["SQLite", "PostgreSQL"]}"#;
const NOBODY: &str = "Nobody is there to answer. Choose what is safest, and say what you assumed.";

/// The error is for the model.
type Outcome = std::result::Result<&'static str, String>;

#[derive(Deserialize)]
struct Plan {
    steps: Vec<PlanStep>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
    #[serde(default)]
    options: Vec<String>,
}

fn own_specs() -> [ToolSpec; 2] {
    let spec = |name: &str, description: &str, required: &str, properties: Value| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": [required]}),
    };
    let text = json!({"type": "string"});
    let status = json!({"type": "string", "enum": ["pending", "in_progress", "completed"]});
    let step = json!({"type": "object", "properties": {"text": text, "status": status}, "required": ["text"]});
    let plan = json!({"steps": {"type": "array", "items": step}});
    let question = json!({"question": text, "options": {"type": "array", "items": text}});
    [
        spec("plan", "Show the person your whole plan, for a task of many steps.", "steps", plan),
        spec("ask", "Ask the person what only they can decide, and wait.", "question", question),
    ]
}

impl AgentHost<'_> {
    pub(super) fn specs(&self) -> Vec<ToolSpec> {
        let [plan, ask] = own_specs();
        let ask = (self.job.workspace.egress.rules().profile != Profile::Unattended).then_some(ask);
        let own = [plan].into_iter().chain(ask).filter(|_| self.tools.draft.is_none());
        self.tools.specs().into_iter().chain(own).collect()
    }

    /// `None` for any other tool.
    pub(super) async fn use_own_tool(&self, call: &ToolCall) -> Result<Option<ToolResult>> {
        let [plan, ask] = own_specs();
        let outcome = if self.tools.draft.is_some() {
            return Ok(None);
        } else if call.name == plan.name {
            match checked(&plan, &call.arguments, A_PLAN) {
                Ok(plan) => self.keep_plan(plan).await?,
                Err(mistake) => Err(mistake),
            }
        } else if call.name == ask.name {
            match checked(&ask, &call.arguments, A_QUESTION) {
                Ok(question) => self.ask(question).await?,
                Err(mistake) => Err(mistake),
            }
        } else {
            return Ok(None);
        };
        let (failed, text) = (outcome.is_err(), outcome.map_or_else(|why| why, Into::into));
        Ok(Some(ToolResult { call_id: call.id.clone(), text, failed, pictures: Vec::new() }))
    }

    async fn keep_plan(&self, Plan { mut steps }: Plan) -> Result<Outcome> {
        if steps.len() > PLAN_STEPS {
            return Ok(Err(format!("A plan can have {PLAN_STEPS} steps. Join some.")));
        }
        steps.iter_mut().for_each(|step| step.text = ends_of(&step.text, TEXT_BYTES / 10));
        self.append(vec![Entry::Plan { steps: steps.clone() }]).await?;
        self.tools
            .emit(Event::PlanChanged { run_id: self.job.run.id.clone(), plan: steps })
            .await?;
        Ok(Ok("The person can see the plan. Go on with it."))
    }

    /// The answer is the person's next steer, which the model hears as any other.
    async fn ask(&self, Question { question, options }: Question) -> Result<Outcome> {
        let Job { runs, workspace, control, run, .. } = self.job;
        if workspace.egress.rules().profile == Profile::Unattended {
            return Ok(Err(NOBODY.into()));
        }
        // What the person does meanwhile stays theirs.
        self.tools.end_turn().await?;
        self.tools
            .emit(Event::QuestionAsked {
                workspace_id: run.workspace_id.clone(),
                run_id: run.id.clone(),
                question: ends_of(&question, TEXT_BYTES),
                options: options.iter().take(OPTIONS).map(|option| headline(option)).collect(),
            })
            .await?;
        runs.save(&control.owner, &Run { status: RunStatus::Waiting, ..run.clone() }).await?;
        let outcome = tokio::select! {
            () = control.inbox.pending() => Ok("The person's answer follows."),
            () = tokio::time::sleep(ANSWER_WITHIN) => Err(NOBODY.into()),
            () = self.tools.stop.cancelled() => return Err(RunError::Stopped),
            () = self.tools.sandbox.stopped() => return Err(choir_daemon_rpc::SandboxError::Lost.into()),
        };
        runs.save(&control.owner, run).await.map(|()| outcome)
    }
}

pub fn written(plan: &[PlanStep]) -> String {
    let line = |step: &PlanStep| match step.status {
        PlanStatus::Pending => format!("[ ] {}", step.text),
        PlanStatus::InProgress => format!("[in progress] {}", step.text),
        PlanStatus::Completed => format!("[x] {}", step.text),
    };
    plan.iter().map(line).collect::<Vec<_>>().join("\n")
}
