//! What the person has had running. The kernel does not say who wrote a file, so a change that
//! did not come through the API is put down to what was active.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

const QUIET_AFTER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Activity {
    state: Mutex<State>,
    command_ended: Notify,
}

#[derive(Default)]
struct State {
    running: usize,
    /// Since the last checkpoint.
    started: usize,
    latest: String,
}

pub struct RunningCommand<'a>(&'a Activity);

impl Activity {
    pub fn command(&self, line: &str) -> RunningCommand<'_> {
        let mut state = self.state.lock();
        state.running += 1;
        state.started += 1;
        state.latest = line.into();
        RunningCommand(self)
    }

    /// A label for the commands that ran since this was last asked, if any did.
    pub fn take_commands(&self) -> Option<String> {
        let mut state = self.state.lock();
        let running = state.running;
        match std::mem::replace(&mut state.started, running) {
            0 => None,
            1 => Some(format!("$ {}", state.latest)),
            many => Some(format!("{many} commands, ending with $ {}", state.latest)),
        }
    }

    pub async fn commands_fell_quiet(&self) {
        self.command_ended.notified().await;
        tokio::time::sleep(QUIET_AFTER).await;
    }
}

impl Drop for RunningCommand<'_> {
    fn drop(&mut self) {
        self.0.state.lock().running -= 1;
        self.0.command_ended.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_labels_each_checkpoint_that_it_could_have_written_in() {
        let activity = Activity::default();
        drop(activity.command("ls"));
        let running = activity.command("make");
        assert_eq!(activity.take_commands().unwrap(), "2 commands, ending with $ make");
        drop(running);
        assert_eq!(activity.take_commands().unwrap(), "$ make");
        assert_eq!(activity.take_commands(), None);
    }
}
