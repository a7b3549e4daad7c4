//! A child in a process group of its own, all of which is killed on drop.
//!
//! `kill_on_drop` is not enough for bubblewrap: killed as it starts, it leaves a child that waits
//! for it for ever and has not yet armed `--die-with-parent`.

use std::io;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

pub struct ProcessGroup {
    pub leader: Child,
}

impl ProcessGroup {
    /// Ctrl-C in the server's terminal does not reach it, so the server can checkpoint first.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Ok(Self { leader: command.process_group(0).spawn()? })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // A leader that was waited for has no id, so a number that is used again is never killed.
        if let Some(group) = self.leader.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;
    use std::time::Duration;

    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn bubblewrap_dropped_as_it_starts_leaves_no_process() {
        let mut command = Command::new("bwrap");
        command.args(["--unshare-user", "--unshare-pid", "--die-with-parent"]);
        // It reports its child, and holds it back until there is input.
        command.args(["--info-fd", "1", "--userns-block-fd", "0", "--ro-bind", "/", "/", "true"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = ProcessGroup::spawn(&mut command).unwrap();
        let (_input, mut errors) = (group.leader.stdin.take(), group.leader.stderr.take().unwrap());
        let mut report = String::new();
        group.leader.stdout.take().unwrap().read_to_string(&mut report).await.unwrap();
        assert!(report.contains("child-pid"), "{report}");

        drop(group);
        let closed = tokio::time::timeout(Duration::from_secs(30), errors.read(&mut [0])).await;
        assert_eq!(closed.expect("a process still holds the pipe").unwrap(), 0);
    }
}
