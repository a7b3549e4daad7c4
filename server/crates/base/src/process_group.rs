//! A child in a process group of its own, all of which is killed on drop.
//!
//! `kill_on_drop` is not enough. Bubblewrap, killed as it starts, leaves a child that waits for ever
//! and has not yet armed `--die-with-parent`. Git leaves a remote helper that waits for its host.

use std::io;
use std::process::{Output, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

pub struct ProcessGroup {
    pub leader: Child,
}

impl ProcessGroup {
    /// Ctrl-C in the server's terminal does not reach it, so the server can checkpoint first.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Ok(Self { leader: command.process_group(0).spawn()? })
    }

    /// Runs it to its end, with `input`, which it need not read.
    pub async fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Self::spawn(piped)?;
        let Child { stdin, stdout, stderr, .. } = &mut group.leader;
        let feed = async {
            if let Some(mut pipe) = stdin.take() {
                let _ = pipe.write_all(input).await;
            }
        };
        let ((), stdout, stderr) = tokio::join!(feed, all_of(stdout), all_of(stderr));
        Ok(Output { status: group.leader.wait().await?, stdout: stdout?, stderr: stderr? })
    }
}

async fn all_of(pipe: &mut Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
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
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn git_given_up_on_a_silent_host_leaves_no_remote_helper() {
        let host = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut git = Command::new("git");
        git.args(["ls-remote", &format!("http://{}/a.git", host.local_addr().unwrap())]);
        let (mut connection, _) = tokio::select! {
            output = ProcessGroup::output(git.env("no_proxy", "*"), b"") => panic!("{output:?}"),
            accepted = host.accept() => accepted.unwrap(),
        };
        let mut request = Vec::new();
        let closed =
            tokio::time::timeout(Duration::from_secs(30), connection.read_to_end(&mut request));
        closed.await.expect("a process still holds the connection").unwrap();
    }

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
