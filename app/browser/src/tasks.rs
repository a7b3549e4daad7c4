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
    boxed_effect(Box::new(move || drop(run())));
}

/// Not generic, so that the wasm holds it once.
fn boxed_effect(run: Box<dyn Fn()>) {
    Effect::new(run);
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
        let value = RwSignal::new(None);
        let ask = move || {
            let answer = fetch();
            let arrival = async move {
                let answer = answer.await;
                // The event stream can outlive a blip that fails a request, and then nothing else would ask again.
                let is_blip = answer.as_ref().is_err_and(|problem| {
                    problem.code == ErrorCode::Unreachable || AWAY.contains(&problem.code)
                });
                let show = move || {
                    let stays = |old: &Option<Outcome<T>>| {
                        old.as_ref().is_some_and(|old| is_blip || *old == answer)
                    };
                    if !value.with_untracked(stays) {
                        value.set(Some(answer));
                    }
                };
                Arrival { is_blip, show: Box::new(show) }
            };
            arrival.boxed_local()
        };
        let has_value = move || value.with_untracked(Option::is_some);
        Self { value, again: keep_asking(Box::new(ask), Box::new(has_value)) }
    }

    pub fn refresh(self) {
        self.again.notify();
    }

    pub fn read<R>(self, read: impl FnOnce(&T) -> R) -> Option<R> {
        self.value.with(|value| value.as_ref()?.as_ref().ok().map(read))
    }
}

struct Arrival {
    is_blip: bool,
    show: Box<dyn FnOnce()>,
}

/// The part of [`Fetched`] that is the same for every type, so that the wasm holds it once.
fn keep_asking(
    ask: Box<dyn Fn() -> LocalBoxFuture<'static, Arrival>>,
    has_value: Box<dyn Fn() -> bool>,
) -> Trigger {
    let (again, tasks, newest) = (Trigger::new(), Tasks::new(), StoredValue::new(0_u32));
    let online = expect_context::<super::live::Live>().online;
    effect(move || {
        again.track();
        if !online.get() && has_value() {
            return;
        }
        newest.update_value(|number| *number += 1);
        let (number, arrival) = (newest.get_value(), ask());
        tasks.spawn(async move {
            let Arrival { is_blip, show } = arrival.await;
            let is_newest = || number == newest.get_value();
            is_newest().then(show);
            if is_blip {
                sleep(RETRY_AFTER).await;
                is_newest().then(|| again.notify());
            }
        });
    });
    again
}
