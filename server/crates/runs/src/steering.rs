//! What a person says to an agent that is at work.

use choir_api::{Event, Run, UserId, limits};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{Result, RunError, Runs};

const UNHEARD_NOTES: usize = 20;

/// Open only while an agent is sure to hear what is put in.
#[derive(Default)]
pub struct Inbox {
    notes: Mutex<Option<Vec<String>>>,
    arrived: Notify,
}

impl Inbox {
    pub fn open(&self) {
        self.notes.lock().get_or_insert_default();
    }

    pub fn take(&self) -> Vec<String> {
        self.notes.lock().as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Safe to cancel.
    pub async fn next(&self) -> Vec<String> {
        self.arrived.notified().await;
        self.take()
    }

    /// When the agent has finished. It must go on if this returns any.
    pub fn close_if_empty(&self) -> Vec<String> {
        let mut notes = self.notes.lock();
        notes.take_if(|notes| notes.is_empty());
        notes.as_mut().map(std::mem::take).unwrap_or_default()
    }

    fn put(&self, note: String) -> Result<()> {
        let mut notes = self.notes.lock();
        notes
            .as_mut()
            .filter(|notes| notes.len() < UNHEARD_NOTES)
            .ok_or(RunError::NotListening)?
            .push(note);
        self.arrived.notify_one();
        Ok(())
    }
}

impl Runs {
    pub async fn steer(&self, owner: &UserId, run: &Run, message: String) -> Result<()> {
        if message.trim().is_empty() || message.len() > limits::PROMPT_BYTES {
            return Err(RunError::BadRequest(format!(
                "A message is from 1 to {} bytes.",
                limits::PROMPT_BYTES
            )));
        }
        self.require_here(run).await?;
        let control = self.unfinished.lock().get(&run.id).cloned().ok_or(RunError::NotListening)?;
        // The event's transaction comes first, so that it is in the transcript before any answer.
        let steered = self
            .services
            .events
            .begin(owner, Event::Steered { run_id: run.id.clone(), message: message.clone() })
            .await?;
        control.inbox.put(message)?;
        Ok(steered.commit().await?)
    }
}
