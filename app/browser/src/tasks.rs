//! Async work that belongs to a component.

use std::task::Poll;
use std::time::Duration;

use choir_api::ErrorCode;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use leptos::prelude::*;

use super::api::{AWAY, Outcome};

const RETRY_AFTER: Duration = Duration::from_secs(2);

/// Work started here stops when the component that made it goes away. Reading a signal after
/// that would panic, and a panic stops the whole page.
#[derive(Clone, Copy)]
pub struct Tasks(StoredValue<()>);

impl Default for Tasks {
    fn default() -> Self {
        Self::new()
    }
}

impl Tasks {
    pub fn new() -> Self {
        Self(StoredValue::new(()))
    }

    pub fn spawn(self, work: impl Future<Output = ()> + 'static) {
        self.spawn_boxed(work.boxed_local());
    }

    fn spawn_boxed(self, mut work: LocalBoxFuture<'static, ()>) {
        wasm_bindgen_futures::spawn_local(std::future::poll_fn(move |cx| {
            if self.0.is_disposed() { Poll::Ready(()) } else { work.poll_unpin(cx) }
        }));
    }
}

/// An effect whose result is dropped, so that it can use `?`.
pub fn effect<T>(run: impl Fn() -> T + 'static) {
    let boxed: Box<dyn Fn()> = Box::new(move || drop(run()));
    Effect::new(boxed);
}

pub async fn sleep(duration: Duration) {
    let (wake, woken) = futures::channel::oneshot::channel();
    set_timeout(move || wake.send(()).unwrap_or_default(), duration);
    let _ = woken.await;
}

/// Data from the server. It keeps its last value while a newer one is on the way.
pub struct Fetched<T: Send + Sync + 'static> {
    pub value: RwSignal<Option<Outcome<T>>>,
    again: Trigger,
}

impl<T: Send + Sync> Clone for Fetched<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Send + Sync> Copy for Fetched<T> {}

impl<T: PartialEq + Send + Sync + 'static> Fetched<T> {
    /// Fetches again whenever a signal changes that `fetch` read before its first await.
    pub fn new<F: Future<Output = Outcome<T>> + 'static>(fetch: impl Fn() -> F + 'static) -> Self {
        let (value, again, tasks) = (RwSignal::new(None), Trigger::new(), Tasks::new());
        let newest = StoredValue::new(0_u32);
        let online = expect_context::<super::live::Live>().online;
        Effect::new(move || {
            again.track();
            if !online.get() && value.with_untracked(Option::is_some) {
                return;
            }
            newest.update_value(|number| *number += 1);
            let (number, answer) = (newest.get_value(), fetch());
            tasks.spawn(async move {
                let answer = answer.await;
                let is_newest = || number == newest.get_value();
                // The event stream can outlive a blip that fails a request, and then nothing else would ask again.
                let is_blip = answer.as_ref().is_err_and(|problem| {
                    problem.code == ErrorCode::Unreachable || AWAY.contains(&problem.code)
                });
                let stays = |old: &Option<Outcome<T>>| {
                    old.as_ref().is_some_and(|old| is_blip || *old == answer)
                };
                if is_newest() && !value.with_untracked(stays) {
                    value.set(Some(answer));
                }
                if is_blip {
                    sleep(RETRY_AFTER).await;
                    is_newest().then(|| again.notify());
                }
            });
        });
        Self { value, again }
    }

    pub fn refresh(self) {
        self.again.notify();
    }

    pub fn read<R>(self, read: impl FnOnce(&T) -> R) -> Option<R> {
        self.value.with(|value| value.as_ref()?.as_ref().ok().map(read))
    }
}
