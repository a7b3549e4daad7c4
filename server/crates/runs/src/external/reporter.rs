//! Turns what an agent streams into events: gathered, without repeats, and bounded for each turn.

use std::collections::HashMap;

use choir_api::{AgentStatus, Event, PlanStep, RunId, limits};

use crate::Result;
use crate::output::{Output, ends_of};
use crate::tools::Toolbox;

/// An agent that is no agent could otherwise fill the event log. Text and thoughts have one such
/// allowance, and plans, status and notices have another.
const BYTES_A_TURN: usize = limits::MIB;
/// What the smallest of the latter counts for.
const EVENT_BYTES: usize = 4096;
const NOTICE_BYTES: usize = 2000;
const SUMMARY_BYTES: usize = 64 * 1024;

pub struct Reporter<'a> {
    tools: &'a Toolbox,
    run_id: RunId,
    /// These four are not told yet.
    thinking: String,
    text: String,
    plan: Option<Vec<PlanStep>>,
    pub status: AgentStatus,
    /// Of the calls that are printing, by number.
    outputs: HashMap<u32, Output>,
    has_output: bool,
    told_plan: Vec<PlanStep>,
    told_status: AgentStatus,
    /// In this turn.
    text_bytes: usize,
    other_bytes: usize,
}

impl<'a> Reporter<'a> {
    pub fn new(tools: &'a Toolbox, run_id: RunId) -> Self {
        Self {
            tools,
            run_id,
            thinking: String::new(),
            text: String::new(),
            plan: None,
            status: AgentStatus::default(),
            outputs: HashMap::new(),
            has_output: false,
            told_plan: Vec::new(),
            told_status: AgentStatus::default(),
            text_bytes: 0,
            other_bytes: 0,
        }
    }

    pub fn next_turn(&mut self) {
        (self.text_bytes, self.other_bytes) = (0, 0);
    }

    pub fn text(&mut self, more: String) {
        self.text_bytes += more.len();
        self.text.extend((self.text_bytes <= BYTES_A_TURN).then_some(more));
    }

    pub fn thinking(&mut self, more: String) {
        self.text_bytes += more.len();
        self.thinking.extend((self.text_bytes <= BYTES_A_TURN).then_some(more));
    }

    pub fn plan(&mut self, plan: Vec<PlanStep>) {
        self.plan = (plan != self.told_plan).then_some(plan);
    }

    pub fn output(&mut self, call: u32, more: &str) {
        self.outputs.entry(call).or_insert_with(Output::for_transcript).push(more.as_bytes());
        self.has_output = true;
    }

    /// The context's size is not worth an event of its own.
    pub fn has_news(&self) -> bool {
        let has_text = !self.text.is_empty() || !self.thinking.is_empty();
        let has_status = self.status.commands.is_some() || self.status.mode.is_some();
        has_text || has_status || self.has_output || self.plan.is_some()
    }

    pub async fn flush(&mut self) -> Result<()> {
        let (tools, run) = (self.tools, self.run_id.clone());
        let taken = |text: &mut String| Some(std::mem::take(text)).filter(|text| !text.is_empty());
        if let Some(text) = taken(&mut self.thinking) {
            tools.emit(Event::ModelThinking { run_id: run.clone(), text }).await?;
        }
        if let Some(text) = taken(&mut self.text) {
            tools.emit(Event::ModelText { run_id: run.clone(), text }).await?;
        }
        self.has_output = false;
        for (call, output) in &mut self.outputs {
            tools.external_printed(*call, output.take_new()).await?;
        }
        if let Some(plan) = self.plan.take() {
            self.told_plan = plan.clone();
            self.emit(Event::PlanChanged { run_id: run.clone(), plan }).await?;
        }
        let (new, told) = (std::mem::take(&mut self.status), &mut self.told_status);
        let status = AgentStatus {
            commands: changed(new.commands, &mut told.commands),
            mode: changed(new.mode, &mut told.mode),
            context: changed(new.context, &mut told.context),
        };
        if status != AgentStatus::default() {
            self.emit(Event::AgentStatusChanged { run_id: run, status }).await?;
        }
        Ok(())
    }

    /// Tells all that is left of it.
    pub async fn end_output(&mut self, call: u32) -> Result<()> {
        let rest = self.outputs.remove(&call).map(Output::take_rest);
        self.tools.external_printed(call, rest.unwrap_or_default()).await
    }

    pub async fn finish(&mut self) -> Result<()> {
        self.flush().await?;
        for (call, output) in std::mem::take(&mut self.outputs) {
            self.tools.external_printed(call, output.take_rest()).await?;
        }
        Ok(())
    }

    pub async fn notice(&mut self, text: &str) -> Result<()> {
        let text = ends_of(text.trim(), NOTICE_BYTES);
        self.tell(Event::RunNotice { run_id: self.run_id.clone(), text }).await
    }

    pub async fn compacted(&mut self, summary: &str) -> Result<()> {
        let summary = ends_of(summary, SUMMARY_BYTES);
        self.tell(Event::Compacted { run_id: self.run_id.clone(), summary }).await
    }

    pub async fn retrying(
        &mut self,
        reason: &str,
        wait: Option<std::time::Duration>,
    ) -> Result<()> {
        let wait_ms = wait.map(|wait| u32::try_from(wait.as_millis()).unwrap_or(u32::MAX));
        self.tell(Event::ModelRetry {
            run_id: self.run_id.clone(),
            reason: ends_of(reason, NOTICE_BYTES),
            wait_ms: wait_ms.unwrap_or_default().into(),
            retry_at: wait_ms.map(|wait| choir_base::now_ms() + i64::from(wait)),
        })
        .await
    }

    async fn tell(&mut self, event: Event) -> Result<()> {
        if self.other_bytes <= BYTES_A_TURN {
            self.flush().await?;
        }
        self.emit(event).await
    }

    async fn emit(&mut self, event: Event) -> Result<()> {
        self.other_bytes +=
            serde_json::to_vec(&event).map_or(0, |json| json.len()).max(EVENT_BYTES);
        if self.other_bytes > BYTES_A_TURN {
            return Ok(());
        }
        self.tools.emit(event).await
    }
}

/// `new`, if it is not what was last told.
fn changed<T: Clone + PartialEq>(new: Option<T>, told: &mut Option<T>) -> Option<T> {
    new.filter(|new| told.replace(new.clone()).as_ref() != Some(new))
}
