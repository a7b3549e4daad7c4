//! The runs that a run follows, and the conversation that they left.

use choir_api::{Run, UserId};
use choir_store::{Result, Store};

use crate::{Entry, Log};

pub struct Ancestor {
    pub run: Run,
    /// The person went back to this steer of it, so all from there on is set aside.
    pub cut_at_steer: Option<u32>,
}

pub struct Lineage {
    /// Oldest first.
    pub ancestors: Vec<Ancestor>,
    /// Every run of the thread, those set aside too.
    pub thread_runs: Vec<Run>,
}

/// The conversation so far.
pub struct Resumed<'a> {
    pub log: Log,
    /// The last run that the log holds, and the last of its steers that the model heard.
    pub last: Option<(&'a Ancestor, u32)>,
    /// Those that came after it and added nothing: commands, and other agents' runs.
    pub unlogged: &'a [Ancestor],
}

impl Lineage {
    pub async fn of(store: &Store, user: &UserId, run: &Run) -> Result<Self> {
        let thread_runs = store.thread_runs(user, &run.thread_id).await?;
        let (mut ancestors, mut child) = (Vec::new(), run);
        for earlier in thread_runs.iter().rev() {
            if child.follows.as_ref() == Some(&earlier.id) {
                ancestors.push(Ancestor {
                    run: earlier.clone(),
                    cut_at_steer: cut_by(child, &thread_runs),
                });
                child = earlier;
            }
        }
        ancestors.reverse();
        Ok(Self { ancestors, thread_runs })
    }

    /// Reads back only as far as the last compaction.
    pub async fn resume(&self, store: &Store) -> Result<Resumed<'_>> {
        let (mut newest_first, mut last, mut logged) = (Vec::new(), None, 0);
        for (at, ancestor) in self.ancestors.iter().enumerate().rev() {
            let entries = ancestor.entries(store).await?;
            if last.is_none() && entries.iter().any(|entry| !matches!(entry, Entry::Session { .. }))
            {
                (last, logged) = (
                    Some((ancestor, entries.iter().filter_map(steer_of).max().unwrap_or(0))),
                    at + 1,
                );
            }
            let starts = entries.iter().any(|entry| matches!(entry, Entry::Start(_)));
            newest_first.push(entries);
            if starts {
                break;
            }
        }
        let mut log = Log::default();
        newest_first.into_iter().rev().flatten().for_each(|entry| log.apply(entry));
        Ok(Resumed { log, last, unlogged: &self.ancestors[logged..] })
    }

    /// The external agent's session that holds just this conversation, and the runs that came after it.
    pub async fn session(&self, store: &Store, run: &Run) -> Result<Option<(String, &[Ancestor])>> {
        let Some(at) = self.ancestors.iter().rposition(|one| one.run.driver.takes_prompts()) else {
            return Ok(None);
        };
        let (last, later) = (&self.ancestors[at], &self.ancestors[at + 1..]);
        let mut since = self.thread_runs.iter().skip_while(|other| other.id != last.run.id).skip(1);
        let has_gone_on = since.any(|other| {
            other.id != run.id && other.agent == run.agent && other.started_at.is_some()
        });
        if last.run.agent != run.agent || last.cut_at_steer.is_some() || has_gone_on {
            return Ok(None);
        }
        let id = |entry| if let Entry::Session { id } = entry { Some(id) } else { None };
        Ok(last.entries(store).await?.into_iter().rev().find_map(id).map(|id| (id, later)))
    }

    /// When the message that `run` replaces reached the agent.
    pub async fn replaced_at(&self, store: &Store, run: &Run) -> Result<Option<i64>> {
        let Some(message) = &run.replaces else { return Ok(None) };
        let heard_at = |entry| match entry {
            Entry::Prompt { steer, at, .. } if steer == message.steer => Some(at),
            _ => None,
        };
        let heard = store.thread_entries(&message.run_id).await?.into_iter().find_map(heard_at);
        let replaced = self.thread_runs.iter().find(|other| other.id == message.run_id);
        Ok(heard.or(replaced.map(|run| run.started_at.unwrap_or(run.created_at))))
    }
}

impl Ancestor {
    async fn entries(&self, store: &Store) -> Result<Vec<Entry>> {
        let is_kept = |entry: &Entry| {
            steer_of(entry).zip(self.cut_at_steer).is_none_or(|(steer, cut)| steer < cut)
        };
        Ok(store.thread_entries(&self.run.id).await?.into_iter().take_while(is_kept).collect())
    }
}

fn steer_of(entry: &Entry) -> Option<u32> {
    if let Entry::Prompt { steer, .. } = entry { *steer } else { None }
}

/// A prompt that replaces another begins where that one began.
fn cut_by(run: &Run, thread_runs: &[Run]) -> Option<u32> {
    let mut message = run.replaces.as_ref()?;
    while message.steer.is_none() {
        message = thread_runs.iter().find(|other| other.id == message.run_id)?.replaces.as_ref()?;
    }
    message.steer
}
