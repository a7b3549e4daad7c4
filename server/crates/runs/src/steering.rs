//! What a person says to an agent that is at work.

use choir_api::{Event, Run, Steering, UserId, limits};
use choir_models::Picture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{Result, RunError, Runs, attachments};

const UNHEARD_STEERS: usize = 20;

pub struct Steer {
    /// Among its run's, from 1.
    pub number: u32,
    pub text: String,
    pub pictures: Vec<Picture>,
}

/// Open only while an agent is sure to hear what is put in.
#[derive(Default)]
pub struct Inbox {
    state: Mutex<State>,
    arrived: Notify,
}

#[derive(Default)]
struct State {
    is_open: bool,
    unheard: Vec<Steer>,
    count: u32,
}

impl Inbox {
    pub fn open(&self) {
        self.state.lock().is_open = true;
    }

    pub fn take(&self) -> Vec<Steer> {
        std::mem::take(&mut self.state.lock().unheard)
    }

    pub fn is_pending(&self) -> bool {
        !self.state.lock().unheard.is_empty()
    }

    /// Until there is something to take.
    pub async fn pending(&self) {
        while !self.is_pending() {
            self.arrived.notified().await;
        }
    }

    /// Safe to cancel.
    pub async fn next(&self) -> Vec<Steer> {
        self.pending().await;
        self.take()
    }

    /// When the agent has finished. It must go on if this is false.
    pub fn close_unless_pending(&self) -> bool {
        let mut state = self.state.lock();
        state.is_open = !state.unheard.is_empty();
        !state.is_open
    }

    /// The same, for an agent that takes at once what it must go on with.
    pub fn close_if_empty(&self) -> Vec<Steer> {
        self.close_unless_pending();
        self.take()
    }

    fn put(&self, text: String, pictures: Vec<Picture>) -> Result<()> {
        let mut state = self.state.lock();
        if !state.is_open || state.unheard.len() >= UNHEARD_STEERS {
            return Err(RunError::NotListening);
        }
        state.count += 1;
        let number = state.count;
        state.unheard.push(Steer { number, text, pictures });
        self.arrived.notify_one();
        Ok(())
    }
}

impl Runs {
    pub async fn steer(
        &self,
        owner: &UserId,
        run: &Run,
        Steering { message, attachments }: Steering,
    ) -> Result<()> {
        if message.trim().is_empty() || message.len() > limits::PROMPT_BYTES {
            return Err(RunError::BadRequest(format!(
                "A message is from 1 to {} bytes.",
                limits::PROMPT_BYTES
            )));
        }
        self.require_here(run).await?;
        let control = self.unfinished.lock().get(&run.id).cloned().ok_or(RunError::NotListening)?;
        let pictures =
            attachments::pictures_in(&self.workspace_of(owner, run).await?, &attachments).await?;
        let text = attachments::with_mentions(&message, &attachments);
        // The event's transaction comes first, so that it is in the transcript before any answer.
        let steered = self
            .services
            .events
            .begin(owner, Event::Steered { run_id: run.id.clone(), message, attachments })
            .await?;
        control.inbox.put(text, pictures)?;
        Ok(steered.commit().await?)
    }
}
