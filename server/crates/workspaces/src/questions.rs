//! Asking the person about a host that is not on the allowlist.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use choir_api::{ApprovalKind, ApprovalStatus, Level, Preset, Rules};
use choir_approvals::Question;
use choir_gate::Target;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{Result, Workspace};

const OPEN_QUESTIONS: usize = 20;
/// How long connections wait for an answer while someone is there to give one.
const HOLD_FOR: Duration = Duration::from_secs(20);
/// An answer that has just been given takes a moment to reach the rules.
const SETTLES_WITHIN: Duration = Duration::from_millis(250);
/// "Once" is one burst of connections, since a single install makes many.
const BURST_GAP: Duration = Duration::from_secs(2);
const UNUSED_PASS_LASTS: Duration = Duration::from_secs(15 * 60);
/// So that a program that retries does not ask again at once.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);

/// By host, or by preset for a host that is in one.
#[derive(Default)]
pub struct Questions(Mutex<HashMap<String, State>>);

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
pub struct Pass(Arc<Workspace>, String);

impl Workspace {
    /// Asks, unless the question is already open or has an answer.
    pub(crate) fn answer_about(self: &Arc<Self>, target: &Target) -> Answer {
        let (preset, now) = (self.services.gate.preset_of(target), Instant::now());
        let key = preset.map_or(target.to_string(), |preset| format!("preset {}", preset.id));
        let mut all = self.questions.0.lock();
        all.retain(|_, state| !matches!(state, State::Passed { connections: 0, until } | State::Refused { until } if *until < now));
        if !all.contains_key(&key)
            && all.values().filter(|state| matches!(state, State::Open { .. })).count()
                >= OPEN_QUESTIONS
        {
            return Answer::TooMany;
        }
        let ask = || {
            let settled = CancellationToken::new();
            tokio::spawn(self.clone().settle(
                key.clone(),
                target.to_string(),
                preset,
                settled.clone(),
            ));
            State::Open { settled, asked: now }
        };
        match all.entry(key.clone()).or_insert_with(ask) {
            State::Refused { .. } => Answer::Refused,
            State::Passed { connections, .. } => {
                *connections += 1;
                Answer::Pass(Pass(self.clone(), key))
            }
            State::Open { settled, asked } => {
                let (workspace, settled, asked) = (self.clone(), settled.clone(), *asked);
                Answer::Open(Box::pin(async move {
                    let held = if workspace.services.is_followed(&workspace.owner).await {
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
        key: String,
        host: String,
        preset: Option<&'static Preset>,
        settled: CancellationToken,
    ) {
        let status = self
            .ask_about(host, preset)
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

    async fn ask_about(&self, host: String, preset: Option<&Preset>) -> Result<ApprovalStatus> {
        let covers = preset
            .map(|preset| format!(" Allowing it covers all of {}.", preset.name))
            .unwrap_or_default();
        let question = Question {
            workspace_id: self.info.id.clone(),
            run_id: self.company.run(),
            kind: ApprovalKind::Host,
            subject: host.clone(),
            level: Level::B,
            reason: format!(
                "A program wants to reach this host, which is not on the allowlist.{covers}"
            ),
        };
        let status =
            self.services.approvals.ask(&self.owner, question, self.closed.cancelled()).await?;
        if matches!(status, ApprovalStatus::Always | ApprovalStatus::Never) {
            let answer = |mut rules: Rules| {
                match (status, preset) {
                    (ApprovalStatus::Never, _) => rules.denied_hosts.push(host.clone()),
                    (_, Some(preset)) => rules.presets.push(preset.id.into()),
                    (_, None) => rules.allowed_hosts.push(host.clone()),
                }
                rules
            };
            self.change_rules(answer).await?;
            for relative in self.relatives().await? {
                if let Err(error) = relative.change_rules(answer).await {
                    tracing::warn!(workspace = %relative.info.id, "an answer was not passed on: {error}");
                }
            }
        }
        Ok(status)
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if let Some(State::Passed { connections, until }) =
            self.0.questions.0.lock().get_mut(&self.1)
        {
            (*connections, *until) = (*connections - 1, Instant::now() + BURST_GAP);
        }
    }
}
