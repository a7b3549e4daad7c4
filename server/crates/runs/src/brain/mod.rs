//! `choir internal brain`: the built-in agent loop, in a sandbox with no files and no network.
//! It decides what happens next. The conversation itself stays with the server.

mod repeats;

use std::io;

use choir_models::{Ending, ToolCall};
use choir_sandbox::BRAIN_TOKEN_VARIABLE;

use self::repeats::{Repeats, Verdict};
use crate::broker::{Answer, Broker, BrokerError, Call};
use crate::tools::only_reads;

const READS_AT_ONCE: usize = 8;
/// Replies in a row that are empty, cut or malformed.
const UNUSABLE_REPLIES: u32 = 3;

/// Why a reply cannot be acted on.
struct Unusable {
    /// For the model.
    advice: &'static str,
    /// For the person, if it keeps happening.
    failure: &'static str,
}

const EMPTY: Unusable = Unusable {
    advice: "Your reply was empty. Go on with the task, or say that it is done.",
    failure: "The model gave an empty reply, three times in a row. Try again, or choose another model.",
};
const CUT: Unusable = Unusable {
    advice: "Your reply reached its length limit, so any call in it was not made. Go on from there, in smaller steps.",
    failure: "The model's reply was cut at its length limit, three times in a row. Raise its output limit in Settings, or ask for less.",
};
const MALFORMED: Unusable = Unusable {
    advice: "A call in your reply did not fit its tool, so it was not made. Make it again, with valid arguments.",
    failure: "The model's calls were malformed, three times in a row. Choose another model.",
};

pub fn run() -> io::Result<()> {
    let token = std::env::var(BRAIN_TOKEN_VARIABLE).map_err(io::Error::other)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let pipe = Box::new(choir_daemon_rpc::mux::inherited_pipe()?);
        let whole_run = async {
            let broker = Broker::connect(pipe, token).await?;
            broker.finish(think(&broker).await?).await
        };
        whole_run.await.map_err(io::Error::other)
    })
}

/// Returns the reason if the task failed.
async fn think(broker: &Broker) -> Result<Option<String>, BrokerError> {
    let (mut repeats, mut unusable_replies) = (Repeats::default(), 0);
    loop {
        let Answer::Reply { calls, ending, is_empty, was_steered } =
            broker.call(Call::Model).await?
        else {
            return Err(BrokerError::Garbled);
        };
        if was_steered {
            repeats = Repeats::default();
        }
        let unusable = match ending {
            Ending::Refused(why) => {
                return Ok(Some(
                    format!("The model declined this task. Try other words. {why}")
                        .trim_end()
                        .into(),
                ));
            }
            Ending::TooLong | Ending::WindowFull => CUT,
            Ending::BadCalls => MALFORMED,
            Ending::Complete | Ending::Paused if is_empty => EMPTY,
            Ending::Complete if calls.is_empty() => return Ok(None),
            Ending::Paused if calls.is_empty() => {
                broker.call(Call::Say("Go on.".into())).await?;
                continue;
            }
            Ending::Complete | Ending::Paused => {
                unusable_replies = 0;
                match repeats.judge(&use_tools(broker, &calls).await?) {
                    Verdict::Fine => {}
                    Verdict::Warn(advice) => drop(broker.call(Call::Say(advice)).await?),
                    Verdict::Stop(failure) => return Ok(Some(failure)),
                }
                continue;
            }
        };
        unusable_replies += 1;
        for call in &calls {
            broker
                .call(Call::Skip { call_id: call.id.clone(), why: unusable.advice.into() })
                .await?;
        }
        if unusable_replies == UNUSABLE_REPLIES {
            return Ok(Some(unusable.failure.into()));
        } else if calls.is_empty() {
            broker.call(Call::Say(unusable.advice.into())).await?;
        }
    }
}

/// In order, but reads that follow one another go side by side. Returns each that ran, and whether it failed.
async fn use_tools<'a>(
    broker: &Broker,
    calls: &'a [ToolCall],
) -> Result<Vec<(&'a ToolCall, bool)>, BrokerError> {
    let use_tool = async |call: &'a ToolCall| match broker
        .call(Call::Tool { call_id: call.id.clone() })
        .await?
    {
        Answer::Tool { failed } => Ok(Some((call, failed))),
        Answer::Held => Ok(None),
        Answer::Reply { .. } | Answer::Done => Err(BrokerError::Garbled),
    };
    let mut outcomes = Vec::new();
    let groups = calls.chunk_by(|a, b| only_reads(&a.name) && only_reads(&b.name));
    for group in groups.flat_map(|group| group.chunks(READS_AT_ONCE)) {
        outcomes.extend(
            futures::future::try_join_all(group.iter().map(use_tool)).await?.into_iter().flatten(),
        );
    }
    Ok(outcomes)
}
