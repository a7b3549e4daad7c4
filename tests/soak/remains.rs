//! What a server must not leave behind.

use std::fs;
use std::process::Command;

use rustix::process::Signal;

use crate::support::{Server, eventually, text_of};

pub struct Remains {
    servers: Vec<i32>,
    folder: String,
}

/// With its id, this tells a process from a later one. A zombie holds nothing, so it has none.
fn start_time(pid: i32) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    (fields[0] != "Z").then(|| fields[19].into())
}

impl Remains {
    pub fn of(server: &Server) -> Self {
        Self { servers: Vec::new(), folder: server.folder.path().display().to_string() }
    }

    /// Waits until all that it started has ended too.
    pub async fn end(&mut self, server: &mut Server, signal: Signal) {
        self.servers.push(server.pid());
        let started: Vec<_> = server
            .descendants()
            .into_iter()
            .filter_map(|pid| Some((pid, start_time(pid)?)))
            .collect();
        server.stop(signal);
        eventually("its processes have ended", async || {
            let lives = |(pid, began): &(i32, String)| start_time(*pid).as_ref() == Some(began);
            (!started.iter().any(lives) && !self.is_named_by_a_process()).then_some(())
        })
        .await;
    }

    /// Finds those that were just starting, which no list taken beforehand has.
    fn is_named_by_a_process(&self) -> bool {
        fs::read_dir("/proc").unwrap().flatten().any(|process| {
            ["cmdline", "mountinfo"].iter().any(|file| {
                let content = fs::read(process.path().join(file)).unwrap_or_default();
                String::from_utf8_lossy(&content).contains(&self.folder)
            })
        })
    }

    /// Each user has one workspace, and one root at most. A probe's files would be beside those.
    pub fn check_folders(&self, users: usize) {
        let names = |folder| -> Vec<_> {
            let entries = fs::read_dir(format!("{}/data/{folder}", self.folder));
            entries.into_iter().flatten().map(|entry| entry.unwrap().file_name()).collect()
        };
        assert_eq!(names("workspaces").len(), users, "{:?}", names("workspaces"));
        assert!(names("environments").len() <= users, "{:?}", names("environments"));
    }

    pub fn check_cgroups(&self) {
        for pid in &self.servers {
            let found = Command::new("find")
                .args([
                    "/sys/fs/cgroup",
                    "-ignore_readdir_race",
                    "-name",
                    &format!("choir-{pid}-*"),
                ])
                .output();
            assert_eq!(text_of(&found.unwrap()), "");
        }
    }
}
