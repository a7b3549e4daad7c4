//! What a thread shows, once the person has gone back on parts of it.

use choir_api::{MessageRef, Run, RunId, Thread};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// The conversation goes on from just before the steer `cut`, if there is one.
    Run { id: RunId, cut: Option<u32> },
    /// Runs that the next one took the place of.
    Abandoned(Vec<RunId>),
}

impl Entry {
    pub fn run_id(&self) -> Option<&RunId> {
        match self {
            Self::Run { id, .. } => Some(id),
            Self::Abandoned(_) => None,
        }
    }
}

/// Oldest first.
pub fn entries(thread: &Thread) -> Vec<Entry> {
    let (current, mut entries) = (thread.current_runs(), Vec::new());
    let mut ahead = current.into_iter().peekable();
    for run in &thread.runs {
        let id = run.id.clone();
        if ahead.next_if(|next| next.id == id).is_some() {
            let cut = ahead.peek().and_then(|next| replaced_steer(thread, next));
            entries.push(Entry::Run { id, cut });
        } else if let Some(Entry::Abandoned(ids)) = entries.last_mut() {
            ids.push(id);
        } else {
            entries.push(Entry::Abandoned(vec![id]));
        }
    }
    entries
}

/// A prompt that replaces another stands where that one stood, which may be in place of a steer.
fn replaced_steer(thread: &Thread, run: &Run) -> Option<u32> {
    let mut replaced = run.replaces.as_ref()?;
    for earlier in thread.runs.iter().rev() {
        if *replaced == (MessageRef { run_id: earlier.id.clone(), steer: None }) {
            replaced = earlier.replaces.as_ref()?;
        }
    }
    replaced.steer
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_steer_stays_cut_when_what_replaced_it_is_replaced() {
        let run = |id, follows: Option<&str>, replaces| {
            json!({ "id": id, "thread_id": "a", "workspace_id": "w", "driver": "brain", "input": "",
                "status": "succeeded", "created_at": 0, "follows": follows, "replaces": replaces })
        };
        let runs = [
            run("a", None, json!(null)),
            run("b", Some("a"), json!(null)),
            run("c", Some("a"), json!({ "run_id": "a", "steer": 2 })),
            run("d", Some("a"), json!({ "run_id": "c" })),
            run("e", Some("d"), json!(null)),
        ];
        let thread =
            json!({ "id": "a", "title": "", "runs": runs, "cost_usd": 0.0, "unpriced": false });
        let id = |id: &str| RunId(id.into());
        assert_eq!(
            entries(&serde_json::from_value(thread).expect("a thread")),
            [
                Entry::Run { id: id("a"), cut: Some(2) },
                Entry::Abandoned(vec![id("b"), id("c")]),
                Entry::Run { id: id("d"), cut: None },
                Entry::Run { id: id("e"), cut: None },
            ]
        );
    }
}
