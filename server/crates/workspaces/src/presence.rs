//! The run that is at work in a sandbox, to which the gate puts down what it sees.

use std::sync::Arc;
use std::time::{Duration, Instant};

use choir_api::{ModelId, RunId, format};
use parking_lot::Mutex;

use crate::Workspace;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Default)]
pub struct Company(Mutex<State>);

#[derive(Default)]
struct State {
    run: Option<AtWork>,
    /// What was spent outside runs, and since when.
    day: Option<(Instant, f64)>,
}

struct AtWork {
    id: RunId,
    cap_usd: f64,
    spent_usd: f64,
    /// The one that the gate relays to, if it is not the default.
    model: Option<ModelId>,
    /// Each [`LeaveToPush`] holds it too.
    leave_to_push: Arc<()>,
}

/// Held by the run.
pub struct Attendance(Arc<Workspace>);

/// While any is held, the gate does not ask about a push again.
pub struct LeaveToPush {
    _held: Option<Arc<()>>,
}

impl Workspace {
    pub fn attend(self: &Arc<Self>, id: RunId, cap_usd: f64) -> Attendance {
        self.company.0.lock().run = Some(AtWork {
            id,
            cap_usd,
            spent_usd: 0.0,
            model: None,
            leave_to_push: Arc::default(),
        });
        Attendance(self.clone())
    }
}

impl Company {
    pub fn run(&self) -> Option<RunId> {
        self.0.lock().run.as_ref().map(|run| run.id.clone())
    }

    pub fn model(&self) -> Option<ModelId> {
        self.0.lock().run.as_ref()?.model.clone()
    }

    pub fn may_push(&self) -> bool {
        self.0.lock().run.as_ref().is_some_and(|run| Arc::strong_count(&run.leave_to_push) > 1)
    }

    pub fn spend(&self, cost_usd: f64) {
        let State { run, day } = &mut *self.0.lock();
        match run {
            Some(run) => run.spent_usd += cost_usd,
            None => day.get_or_insert((Instant::now(), 0.0)).1 += cost_usd,
        }
    }

    /// The cap that has been reached, if one has.
    pub fn exhausted(&self, daily_usd: f64) -> Option<String> {
        let State { run, day } = &mut *self.0.lock();
        day.take_if(|(since, _)| since.elapsed() > DAY);
        match (run, day) {
            (Some(run), _) => (run.spent_usd >= run.cap_usd)
                .then(|| format!("{} for this run", format::dollars(run.cap_usd))),
            (None, day) => day
                .filter(|(_, spent)| *spent >= daily_usd)
                .map(|_| format!("{} a day", format::dollars(daily_usd))),
        }
    }
}

impl Attendance {
    pub fn spend(&self, cost_usd: f64) {
        self.0.company.spend(cost_usd);
    }

    pub fn use_model(&self, model: Option<ModelId>) {
        if let Some(run) = &mut self.0.company.0.lock().run {
            run.model = model;
        }
    }

    pub fn is_spent(&self) -> bool {
        self.0.company.exhausted(f64::INFINITY).is_some()
    }

    pub fn allow_pushes(&self) -> LeaveToPush {
        LeaveToPush {
            _held: self.0.company.0.lock().run.as_ref().map(|run| run.leave_to_push.clone()),
        }
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.company.0.lock().run = None;
    }
}
