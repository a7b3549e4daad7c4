//! Asking the person about something that a program has tried, and will likely try again.
//!
//! A question belongs to the run that was at work. It ends with that run, and so does its answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use choir_api::{ApprovalKind, ApprovalStatus, Level, Preset, Rules, RunId};
use choir_approvals::Question;
use choir_gate::Target;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Egress;
use crate::Result;
use crate::egress::active_run::RunState;

const OPEN_QUESTIONS: usize = 20;
/// How long connections wait for an answer while someone is there to give one.
const HOLD_FOR: Duration = Duration::from_secs(20);
/// An answer that has just been given takes a moment to reach the rules.
const SETTLES_WITHIN: Duration = Duration::from_millis(250);
/// "Once" is one burst of connections, since a single install makes many.
const BURST_GAP: Duration = Duration::from_secs(2);
/// An installer writes several hooks. Using the pass again does not make it last longer.
const GIT_PASS_LASTS: Duration = Duration::from_secs(10);
const UNUSED_PASS_LASTS: Duration = Duration::from_secs(15 * 60);
/// So that a program that retries does not ask again at once.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Questions(Mutex<HashMap<Key, State>>);

/// All the hosts of a preset are one question.
type Key = (Option<RunId>, String);

#[derive(Clone)]
pub enum Topic {
    /// One that is not on the allowlist.
    Host(Target),
    /// To what the host's git executes, in a linked folder.
    GitChange(String),
}

enum State {
    Open { settled: CancellationToken, asked: Instant },
    Passed { connections: usize, until: Instant },
    Refused { until: Instant },
}

pub enum Answer {
    Pass(Pass),
    Refused,
    /// Finishes when there is an answer, or when it is time to give up.
    Open(futures::future::BoxFuture<'static, ()>),
    TooMany,
}

/// Held by a connection that was allowed once.
pub struct Pass(Arc<Egress>, Option<Key>);

impl Egress {
    /// Asks, unless the question is already open or has an answer.
    pub(crate) fn answer_about(self: &Arc<Self>, topic: Topic) -> Answer {
        let (run, now) = (self.active_run.get(), Instant::now());
        let subject = match &topic {
            Topic::Host(target) => {
                let preset = self.context.services.gate.preset_of(target);
                preset.map_or(target.to_string(), |preset| format!("preset {}", preset.id))
            }
            Topic::GitChange(change) => format!("git {change}"),
        };
        let key = (run.as_ref().map(|run| run.id.clone()), subject);
        let mut all = self.questions.0.lock();
        all.retain(|_, state| !matches!(state, State::Passed { connections: 0, until } | State::Refused { until } if *until < now));
        if !all.contains_key(&key)
            && all.values().filter(|state| matches!(state, State::Open { .. })).count()
                >= OPEN_QUESTIONS
        {
            return Answer::TooMany;
        }
        let is_host = matches!(topic, Topic::Host(_));
        let ask = || {
            let settled = CancellationToken::new();
            tokio::spawn(self.clone().settle(key.clone(), topic, run, settled.clone()));
            State::Open { settled, asked: now }
        };
        match all.entry(key.clone()).or_insert_with(ask) {
            State::Refused { .. } => Answer::Refused,
            State::Passed { connections, .. } if is_host => {
                *connections += 1;
                Answer::Pass(Pass(self.clone(), Some(key)))
            }
            State::Passed { until, .. } => {
                *until = (now + GIT_PASS_LASTS).min(*until);
                Answer::Pass(Pass(self.clone(), None))
            }
            State::Open { settled, asked } => {
                let (context, settled, asked) = (self.context.clone(), settled.clone(), *asked);
                Answer::Open(Box::pin(async move {
                    let held = if context.services.is_followed(&context.owner).await {
                        asked + HOLD_FOR
                    } else {
                        now
                    };
                    let _ = tokio::time::timeout_at(
                        held.max(now + SETTLES_WITHIN),
                        settled.cancelled(),
                    )
                    .await;
                }))
            }
        }
    }

    async fn settle(
        self: Arc<Self>,
        key: Key,
        topic: Topic,
        run: Option<Arc<RunState>>,
        settled: CancellationToken,
    ) {
        let status = self
            .ask_about(topic, run)
            .await
            .inspect_err(|error| tracing::error!("a question failed: {error}"));
        let mut all = self.questions.0.lock();
        match status {
            Ok(ApprovalStatus::Approved) => all.insert(
                key,
                State::Passed { connections: 0, until: Instant::now() + UNUSED_PASS_LASTS },
            ),
            Ok(ApprovalStatus::Refused) | Err(_) => {
                all.insert(key, State::Refused { until: Instant::now() + REFUSAL_LASTS })
            }
            Ok(_) => all.remove(&key),
        };
        settled.cancel();
    }

    async fn ask_about(&self, topic: Topic, run: Option<Arc<RunState>>) -> Result<ApprovalStatus> {
        let (kind, subject, level, reason) = match &topic {
            Topic::Host(target) => {
                let covers =
                    |preset: &Preset| format!(" Allowing it covers all of {}.", preset.name);
                let covers =
                    self.context.services.gate.preset_of(target).map(covers).unwrap_or_default();
                let reason = "A program wants to reach this host, which is not on the allowlist.";
                (ApprovalKind::Host, target.to_string(), Level::B, format!("{reason}{covers}"))
            }
            Topic::GitChange(change) => {
                let reason = "In this linked folder, that can change what git executes on the host, outside the sandbox. Once you allow it, any program there can do it for 10 seconds.";
                (ApprovalKind::Action, change.clone(), Level::C, reason.into())
            }
        };
        let (workspace_id, run_id) =
            (self.context.info.id.clone(), run.as_ref().map(|run| run.id.clone()));
        let is_held = self.context.services.is_followed(&self.context.owner).await;
        let held_for = Some(if is_held { HOLD_FOR } else { Duration::ZERO });
        let question = Question { workspace_id, run_id, kind, subject, level, reason, held_for };
        let ended = run.as_ref().map_or(&self.context.closed, |run| &run.ended);
        let status = self
            .context
            .services
            .approvals
            .ask(&self.context.owner, question, ended.cancelled())
            .await?;
        if let (Topic::Host(target), ApprovalStatus::Always | ApprovalStatus::Never) =
            (topic, status)
        {
            self.list_host(&target, status == ApprovalStatus::Always).await?;
        }
        Ok(status)
    }

    /// Here, and in its original and copies.
    async fn list_host(&self, target: &Target, is_allowed: bool) -> Result<()> {
        let answer = |mut rules: Rules| {
            match (is_allowed, self.context.services.gate.preset_of(target)) {
                (false, _) => rules.denied_hosts.push(target.to_string()),
                (true, Some(preset)) => rules.presets.push(preset.id.into()),
                (true, None) => rules.allowed_hosts.push(target.to_string()),
            }
            rules
        };
        self.change_rules(answer).await?;
        let Some(all) = self.all.upgrade() else { return Ok(()) };
        for relative in all.relatives(&self.context).await? {
            if let Err(error) = relative.egress.change_rules(answer).await {
                tracing::warn!(workspace = %relative.info.id, "an answer was not passed on: {error}");
            }
        }
        Ok(())
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Some(key) = &self.1
            && let Some(State::Passed { connections, until }) =
                self.0.questions.0.lock().get_mut(key)
        {
            (*connections, *until) = (*connections - 1, Instant::now() + BURST_GAP);
        }
    }
}
