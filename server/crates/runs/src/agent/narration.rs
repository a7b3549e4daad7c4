//! Turns a model call's progress into the run's events.

use std::time::Duration;

use choir_api::{Event, RunId};
use choir_base::now_ms;
use choir_models::{Progress, Usage};
use tokio::sync::mpsc;

use super::turn::Purpose;
use crate::Result;
use crate::tools::Toolbox;

/// Each event is a write to disk, so streamed text is gathered for this long.
pub const TEXT_EVERY: Duration = Duration::from_millis(80);

/// Returns what the server had counted of each attempt.
pub async fn narrate(
    tools: &Toolbox,
    run: &RunId,
    mut progress: mpsc::UnboundedReceiver<Progress>,
    purpose: Purpose,
) -> Result<Vec<Usage>> {
    let (mut steps, mut attempts, mut counted) = (Vec::new(), Vec::new(), Usage::default());
    while progress.recv_many(&mut steps, usize::MAX).await > 0 {
        let mut events = Vec::new();
        for step in steps.drain(..) {
            let run_id = run.clone();
            match (step, events.last_mut()) {
                (Progress::Counted(usage), _) => counted = usage,
                (Progress::Retry { reason, wait }, _) => {
                    attempts.push(std::mem::take(&mut counted));
                    let wait_ms = wait.as_millis() as u64;
                    events.retain(|event| matches!(event, Event::ModelRetry { .. }));
                    events.push(Event::ModelRetry {
                        run_id,
                        reason,
                        wait_ms,
                        retry_at: Some(now_ms() + wait_ms as i64),
                    });
                }
                _ if purpose == Purpose::Summary => {}
                (Progress::Text(more), Some(Event::ModelText { text, .. }))
                | (Progress::Thinking(more), Some(Event::ModelThinking { text, .. })) => {
                    *text += &more
                }
                (Progress::Text(text), _) => events.push(Event::ModelText { run_id, text }),
                (Progress::Thinking(text), _) => events.push(Event::ModelThinking { run_id, text }),
            }
        }
        for event in events {
            tools.emit(event).await?;
        }
        if !progress.is_closed() {
            tokio::time::sleep(TEXT_EVERY).await;
        }
    }
    attempts.push(counted);
    Ok(attempts)
}
