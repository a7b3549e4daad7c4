//! One life of an agent's process: it is prompted, steered and answered, and its work is recorded.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use choir_agents::{AcpOptions, AcpSession, AgentEvent, Message, PiSession, Session};
use choir_api::{SlashCommand, format};
use choir_workspaces::PushPermit;
use tokio::time::{Instant, sleep_until};

use super::ExternalAgent;
use super::conversation::{Conversation, message_of};
use super::probe::Installation;
use super::process::Process;
use super::reporter::Reporter;
use super::roster::Kind;
use crate::agent::TEXT_EVERY;
use crate::driver::Job;
use crate::output::ends_of;
use crate::steering::Steer;
use crate::tools::Toolbox;
use crate::{Result, RunError};

/// Longer than a model's silence, and than most commands.
const SILENT_FOR: Duration = Duration::from_secs(15 * 60);
/// An ACP agent lists its commands just after it has opened a session, if it has any.
const COMMANDS_WITHIN: Duration = Duration::from_secs(5);

pub struct AgentDriver<'a> {
    pub(super) job: &'a Job,
    pub(super) tools: &'a Toolbox,
    pub(super) agent: &'a ExternalAgent,
    pub(super) found: &'a Installation,
    pub(super) conversation: &'a mut Conversation,
    pub(super) reporter: Reporter<'a>,
    pub(super) session: Box<dyn Session>,
    pub(super) process: Process,
    pub(super) commands: Option<Vec<SlashCommand>>,
    pub(super) is_open: bool,
    /// In this turn.
    pub(super) calls: u32,
    pub(super) questions: u32,
    /// Our number for each call that has not returned.
    pub(super) open_calls: HashMap<String, u32>,
    /// Those of them whose push the person approved.
    pub(super) pushing: HashMap<u32, PushPermit>,
    prompts: VecDeque<Message>,
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    Open,
    /// Or this time.
    Commands(Instant),
    Done,
}

impl<'a> AgentDriver<'a> {
    pub async fn start(
        job: &'a Job,
        tools: &'a Toolbox,
        agent: &'a ExternalAgent,
        found: &'a Installation,
        conversation: &'a mut Conversation,
    ) -> Result<Self> {
        let (resume, effort) = (conversation.session.clone(), job.run.effort);
        let launch = agent.launch(agent.uses_sign_in(found), resume.as_deref(), effort);
        let (name, model) = (format!("{}/agent", job.run.id), launch.model.clone());
        let (process, input, output, folder) =
            Process::start(&tools.sandbox, launch, name, job.budget.time).await?;
        let session: Box<dyn Session> = if agent.kind == Kind::Pi {
            Box::new(PiSession::new(input, output))
        } else {
            let title = Some(job.run.title());
            let options = AcpOptions { folder, resume, title, model, effort };
            Box::new(AcpSession::new(input, output, options))
        };
        Ok(Self {
            job,
            tools,
            agent,
            found,
            conversation,
            reporter: Reporter::new(tools, job.run.id.clone()),
            session,
            process,
            commands: None,
            is_open: false,
            calls: 0,
            questions: 0,
            open_calls: HashMap::new(),
            pushing: HashMap::new(),
            prompts: VecDeque::new(),
        })
    }

    /// Until the agent has answered this, and all that the person has said meanwhile.
    pub async fn work(&mut self, message: Message) -> Result<()> {
        let outcome = self.prompt_all(message).await;
        self.reporter.finish().await?;
        outcome
    }

    /// Returns whether the process had exited by itself before its session was open.
    pub async fn end(self) -> bool {
        let exited_unopened = !self.is_open && self.process.has_exited();
        self.process.end(&self.tools.sandbox).await;
        exited_unopened
    }

    async fn prompt_all(&mut self, first: Message) -> Result<()> {
        let inbox = &self.job.control.inbox;
        self.follow(Until::Open).await?;
        if self.conversation.owes_recap && self.commands.is_none() && first.text.starts_with('/') {
            self.follow(Until::Commands(Instant::now() + COMMANDS_WITHIN)).await?;
        }
        self.prompts.push_back(first);
        self.queue(inbox.take());
        while let Some(mut message) = self.prompts.pop_front() {
            // A command must come first, and would take the recap for its argument.
            if self.conversation.owes_recap && !self.is_command(&message) {
                message = self.conversation.caught_up(message);
                self.remember_session().await?;
            }
            self.session.prompt(message);
            self.follow(Until::Done).await?;
            self.queue(if self.prompts.is_empty() { inbox.close_if_empty() } else { inbox.take() });
        }
        Ok(())
    }

    /// A session that lacks the recap is not worth resuming.
    pub(super) async fn remember_session(&mut self) -> Result<()> {
        match &self.conversation.session {
            Some(id) if !self.conversation.owes_recap => self.job.remember_session(id).await,
            _ => Ok(()),
        }
    }

    fn is_command(&self, message: &Message) -> bool {
        message.command(self.commands.as_deref().unwrap_or_default()).is_some()
    }

    /// Messages in a row become one prompt, but a command is a prompt of its own.
    fn queue(&mut self, steers: Vec<Steer>) {
        for steer in steers {
            let message = message_of(&steer.text, &steer.pictures);
            let is_text = |message: &Message| !message.text.starts_with('/');
            match self.prompts.back_mut().filter(|last| is_text(last) && is_text(&message)) {
                Some(last) => last.append(message),
                None => self.prompts.push_back(message),
            }
        }
    }

    fn steer(&mut self, steers: Vec<Steer>) {
        for steer in steers {
            let message = message_of(&steer.text, &steer.pictures);
            if self.is_command(&message) {
                self.prompts.push_back(message);
            } else {
                self.session.steer(message);
            }
        }
    }

    async fn follow(&mut self, until: Until) -> Result<()> {
        let (mut heard_at, mut told_at) = (Instant::now(), Instant::now());
        loop {
            let deadline = match until {
                Until::Open if self.is_open => return Ok(()),
                Until::Commands(_) if self.commands.is_some() => return Ok(()),
                Until::Commands(deadline) => deadline,
                Until::Open | Until::Done => heard_at + SILENT_FOR,
            };
            let event = tokio::select! {
                biased;
                () = self.tools.stop.cancelled() => return Err(RunError::Stopped),
                () = sleep_until(told_at + TEXT_EVERY), if self.reporter.has_news() => {
                    self.reporter.flush().await?;
                    told_at = Instant::now();
                    continue;
                }
                steers = self.job.control.inbox.next(), if until == Until::Done => {
                    self.steer(steers);
                    continue;
                }
                () = sleep_until(deadline) => {
                    if let Until::Commands(_) = until {
                        return Ok(());
                    }
                    let silence = format::span(SILENT_FOR.as_secs());
                    return Err(self.failure(&format!("It said nothing for {silence}.")));
                }
                event = self.session.next() => event,
            };
            match event {
                None => return Err(self.failure(&self.process.ending())),
                Some(AgentEvent::Done(outcome)) => {
                    return outcome.map_err(|why| self.failure(&why));
                }
                Some(AgentEvent::Junk(line)) => self.process.note(line.as_bytes()),
                Some(event) => {
                    self.record(event).await?;
                    heard_at = Instant::now();
                }
            }
        }
    }

    pub(super) fn failure(&self, why: &str) -> RunError {
        let last_words = Some(self.process.last_words())
            .filter(|words| !words.is_empty())
            .map(|words| format!("\nIts last output:\n{words}"));
        RunError::Failed(format!(
            "{} did not finish. {}{}",
            self.agent.title(),
            ends_of(why, 2000),
            last_words.unwrap_or_default()
        ))
    }
}
