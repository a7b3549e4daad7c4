//! What a run did, read from its events and its checkpoints.

use choir_api::{Driver, Event, Receipt, Remark, Run, RunStatus, Transcript, UserId};
use choir_base::now_ms;

use crate::{Result, Runs};

const REPORTED_FILES: usize = 1000;

fn duration_ms(run: &Run) -> i64 {
    run.started_at.map_or(0, |began| run.ended_at.unwrap_or_else(now_ms) - began)
}

impl Runs {
    pub async fn receipt(&self, user: &UserId, run: &Run) -> Result<Receipt> {
        let transcript = self.transcript(run).await?;
        let changes = self.workspace_of(user, run).await?.history.run_changes(&run.id).await?;
        let unheld = changes.unheld.into_iter().map(|(file, reason)| Remark {
            subject: file.path,
            reason: format!("History does not hold it, since it is {}.", reason.describe()),
        });
        let is_applied = (run.driver, run.status) == (Driver::Environment, RunStatus::Succeeded);
        let applied = is_applied.then(|| Remark {
            subject: "The environment".into(),
            reason: "It stays until another is applied. Undo reverses only its set-up's changes to the workspace.".into(),
        });
        Ok(Receipt {
            run_id: run.id.clone(),
            status: run.status,
            files: changes.files,
            git: changes.git,
            commands: transcript.commands(),
            checks: transcript.checks(),
            proof: self.run_proof(run).await?,
            denied: transcript.denied(),
            irreversible: transcript
                .irreversible()
                .into_iter()
                .chain(unheld)
                .chain(applied)
                .collect(),
            turns: transcript.turns,
            tokens: transcript.tokens,
            cost_usd: transcript.cost_usd,
            unpriced: transcript.unpriced,
            model: transcript.model,
            proposal: transcript.proposal,
            hosts: transcript.hosts,
            secrets: transcript.secrets,
            approvals: transcript.approvals,
            isolation: transcript.confinement,
            duration_ms: duration_ms(run),
        })
    }

    /// For the audit log, which outlives the workspace and its history.
    pub(crate) async fn report(&self, owner: &UserId, run: &Run) -> Result<Event> {
        let changes = async {
            Ok::<_, crate::RunError>(
                self.workspace_of(owner, run).await?.history.run_changes(&run.id).await?,
            )
        };
        let files = changes
            .await
            .unwrap_or_default()
            .files
            .into_iter()
            .take(REPORTED_FILES)
            .map(|file| file.path)
            .collect();
        let Transcript { cost_usd, unpriced, .. } = self.transcript(run).await?;
        Ok(Event::RunReported {
            run_id: run.id.clone(),
            run: run.clone(),
            files,
            cost_usd,
            unpriced,
            duration_ms: duration_ms(run),
        })
    }

    pub async fn transcript(&self, run: &Run) -> Result<Transcript> {
        let (mut transcript, mut cursor) = (Transcript::default(), 0);
        loop {
            let page = self.events(run, cursor).await?;
            for envelope in &page.items {
                transcript.apply(&envelope.event);
                cursor = envelope.cursor;
            }
            if page.next.is_none() {
                return Ok(transcript);
            }
        }
    }
}
