//! Commands that go on after the request that started them, and their unread output.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use choir_daemon_rpc::{BackgroundJob, BackgroundOutput, CHUNK_BYTES, ExecSpec, Fault, FaultKind};
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::watch;

use crate::processes::{Job, Process, Processes};
use crate::{Daemon, exec};

const RUNNING: usize = 16;
const REMEMBERED: usize = 2 * RUNNING;
const UNREAD_BYTES: usize = 512 * 1024;
/// For what a command left in its pipe, which its children may hold open.
const DRAIN_WITHIN: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Background {
    entries: Mutex<BTreeMap<u32, Arc<Entry>>>,
    started: AtomicU32,
}

struct Entry {
    command: String,
    job: Job,
    /// With how many bytes before them were dropped.
    unread: Mutex<(VecDeque<u8>, usize)>,
    exit_code: watch::Sender<Option<i32>>,
}

impl Background {
    pub fn start(
        &self,
        Daemon { root, processes, .. }: &Daemon,
        spec: &ExecSpec,
        command: String,
    ) -> Result<u32, Fault> {
        let cwd = root.mounted_folder(&spec.cwd).map_err(|fault| fault.at(&spec.cwd))?;
        let jobs = self.list();
        let ended: Vec<_> = jobs.iter().filter(|job| job.exit_code.is_some()).collect();
        if jobs.len() - ended.len() >= RUNNING {
            let why = format!("{RUNNING} commands are running in the background. Stop one first.");
            return Err(Fault::new(FaultKind::Limit, why));
        } else if let Some(oldest) = ended.first().filter(|_| jobs.len() >= REMEMBERED) {
            self.entries.lock().remove(&oldest.id);
        }
        let (reader, writer) = io::pipe()?;
        let output = pipe::Receiver::from_owned_fd(reader.into())?;
        let process =
            exec::spawn(processes, spec, &cwd, Stdio::null(), [writer.try_clone()?, writer])
                .map_err(|error| {
                    Fault::new(FaultKind::Invalid, exec::failed_start(spec, &error).1)
                })?;
        let entry = Arc::new(Entry {
            command,
            job: Job::named(&spec.job, spec.by_agent),
            unread: Mutex::default(),
            exit_code: watch::Sender::new(None),
        });
        let id = self.started.fetch_add(1, Ordering::Relaxed) + 1;
        self.entries.lock().insert(id, entry.clone());
        let within = Duration::from_millis(spec.timeout_ms);
        tokio::spawn(entry.follow(process, output, within, processes.clone()));
        Ok(id)
    }

    pub async fn read(&self, id: u32, stop_first: bool) -> Result<BackgroundOutput, Fault> {
        let entry = self.get(id)?;
        if stop_first {
            entry.job.end().await;
            let _ = entry.exit_code.subscribe().wait_for(Option::is_some).await;
        }
        Ok(entry.take_output())
    }

    pub fn list(&self) -> Vec<BackgroundJob> {
        let job = |(id, entry): (&u32, &Arc<Entry>)| BackgroundJob {
            id: *id,
            command: entry.command.clone(),
            exit_code: *entry.exit_code.borrow(),
        };
        self.entries.lock().iter().map(job).collect()
    }

    fn get(&self, id: u32) -> Result<Arc<Entry>, Fault> {
        self.entries.lock().get(&id).cloned().ok_or_else(|| {
            let why = format!(
                "There is no job {id}. Jobs end with their sandbox. Give no id to list them."
            );
            Fault::new(FaultKind::NotFound, why)
        })
    }
}

impl Entry {
    async fn follow(
        self: Arc<Self>,
        mut process: Process,
        mut output: pipe::Receiver,
        within: Duration,
        processes: Arc<Processes>,
    ) {
        let entry = self.clone();
        let reading = tokio::spawn(async move {
            let mut chunk = vec![0; CHUNK_BYTES];
            while let Ok(length @ 1..) = output.read(&mut chunk).await {
                processes.tails.note(entry.job, &chunk[..length]);
                let (unread, dropped) = &mut *entry.unread.lock();
                unread.extend(&chunk[..length]);
                *dropped += unread.drain(..unread.len().saturating_sub(UNREAD_BYTES)).len();
            }
        });
        let code = match tokio::time::timeout(within, &mut process.exit_code).await {
            Ok(code) => code,
            Err(_) => {
                self.job.end().await;
                process.exit_code.await
            }
        };
        let _ = tokio::time::timeout(DRAIN_WITHIN, reading).await;
        self.exit_code.send_replace(Some(code.unwrap_or(-1)));
    }

    fn take_output(&self) -> BackgroundOutput {
        let exit_code = *self.exit_code.borrow();
        let (unread, dropped) = std::mem::take(&mut *self.unread.lock());
        BackgroundOutput { output: Vec::from(unread).into(), dropped, exit_code }
    }
}
