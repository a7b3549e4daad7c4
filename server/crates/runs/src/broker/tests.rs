//! The broker against a brain that the test plays.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

use super::*;
use crate::RunError;

fn pipe() -> (Box<dyn choir_sandbox::Pipe>, Box<dyn choir_sandbox::Pipe>) {
    let (ours, theirs) = tokio::io::duplex(64 * 1024);
    (Box::new(ours), Box::new(theirs))
}

fn numbered(number: u64) -> Call {
    Call::Tool { call_id: number.to_string() }
}

fn answer_to(number: u64) -> Answer {
    let calls = vec![ToolCall { id: "x".repeat(number as usize), ..ToolCall::default() }];
    Answer::Reply { calls, ending: Ending::Complete, is_empty: false, was_steered: false }
}

/// Later requests are answered sooner, so answers come back out of order.
async fn slow_echo(call: Call) -> crate::Result<Answer> {
    let Call::Tool { call_id } = call else { return std::future::pending().await };
    let number: u64 = call_id.parse().unwrap();
    tokio::time::sleep(Duration::from_millis(1000 - number)).await;
    Ok(answer_to(number))
}

fn broker_error(outcome: crate::Result<()>) -> BrokerError {
    match outcome {
        Err(RunError::Broker(error)) => error,
        other => panic!("expected a broker error, got {other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn parallel_requests_never_cross() {
    let (ours, theirs) = pipe();
    let answered = parking_lot::Mutex::new(Vec::new());
    let brain = async {
        let broker = Broker::connect(theirs, "right".into()).await.unwrap();
        let ask = async |number| {
            assert_eq!(broker.call(numbered(number)).await.unwrap(), answer_to(number));
            answered.lock().push(number);
        };
        futures::future::join_all((0..500).map(ask)).await;
        broker.finish(None).await.unwrap();
    };
    let stop = CancellationToken::new();
    tokio::join!(serve(ours, "right", &stop, slow_echo), brain).0.unwrap();
    assert_eq!(answered.lock().len(), 500);
    assert!(!answered.lock().is_sorted(), "the answers should have been out of order");
}

#[tokio::test(start_paused = true)]
async fn a_wrong_or_missing_hello_is_refused_before_any_request() {
    let hello = |token: &str| Some(FromBrain::Hello { token: token.into() });
    for (first, served) in [(hello("right"), 1), (hello("wrong"), 0), (hello(""), 0), (None, 0)] {
        let (ours, theirs) = pipe();
        let mut brain = frames(theirs);
        let rest =
            [FromBrain::Request { id: 1, call: numbered(1) }, FromBrain::Finish { failure: None }];
        for message in first.into_iter().chain(rest) {
            futures::SinkExt::send(&mut brain, encode(&message).unwrap()).await.unwrap();
        }
        let calls = AtomicUsize::new(0);
        let count = |call| {
            calls.fetch_add(1, Ordering::Relaxed);
            slow_echo(call)
        };
        let outcome = serve(ours, "right", &CancellationToken::new(), count).await;
        assert_eq!(calls.into_inner(), served);
        match served {
            0 => assert_eq!(broker_error(outcome), BrokerError::WrongToken),
            _ => outcome.unwrap(),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_brain_that_never_says_hello_is_given_up_on() {
    let (ours, _theirs) = pipe();
    let outcome = serve(ours, "right", &CancellationToken::new(), slow_echo).await;
    assert_eq!(broker_error(outcome), BrokerError::NoHello);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_gets_no_answer_times_out() {
    let (ours, theirs) = pipe();
    let brain = async {
        let broker = Broker::connect(theirs, "right".into()).await.unwrap();
        assert!(broker.call(Call::Say(String::new())).await.is_err());
        broker
    };
    let stop = CancellationToken::new();
    let (outcome, _broker) = tokio::join!(serve(ours, "right", &stop, slow_echo), brain);
    assert_eq!(broker_error(outcome), BrokerError::TimedOut);
}
