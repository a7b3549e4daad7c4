//! Reading a model server's response: its status, and then its events or its body.

use eventsource_stream::Eventsource;
use futures::{StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use crate::dialects::Assembler;
use crate::failure::Failure;
use crate::{Progress, Reply};

const STREAM_BYTES: usize = 128 * 1024 * 1024;
const ERROR_BODY_BYTES: usize = 16 * 1024;

pub async fn accepted(response: Response) -> Result<Response, Failure> {
    if response.status().is_success() {
        return Ok(response);
    }
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let body = body_of(response, ERROR_BODY_BYTES).await;
    Err(Failure::of_status(status, &headers, &String::from_utf8_lossy(&body)))
}

/// As much as arrives, until it has passed `most` bytes.
pub async fn body_of(mut response: Response, most: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < most
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    body
}

pub async fn assemble(
    response: Response,
    mut assembler: Box<dyn Assembler>,
    report: &(impl Fn(Progress) + Sync),
) -> Result<(Reply, Vec<Value>), Failure> {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if let Some(kind) =
        kind.filter(|it| it.starts_with("text/html") || it.starts_with("application/json"))
    {
        return Err(Failure::Final(format!(
            "The model server sent {kind}, not a stream. Check its URL in Settings."
        )));
    }
    let (mut received, mut unfinished) = (0, Vec::new());
    let bytes = response.bytes_stream().map_err(drop).and_then(|chunk| {
        received += chunk.len();
        unfinished.extend_from_slice(&chunk);
        // The parser reads an unfinished line from its start at each chunk.
        let ends_a_line = chunk.iter().any(|byte| b"\r\n".contains(byte));
        let lines = if ends_a_line { std::mem::take(&mut unfinished) } else { Vec::new() };
        std::future::ready(if received > STREAM_BYTES { Err(()) } else { Ok(lines) })
    });
    let report = |progress: Progress| match &progress {
        Progress::Text(text) | Progress::Thinking(text) if text.is_empty() => {}
        _ => report(progress),
    };
    let (mut events, mut saw_done) = (bytes.eventsource(), false);
    while let Some(Ok(event)) = events.next().await {
        saw_done = event.data.trim() == "[DONE]";
        if saw_done {
            break;
        } else if !event.data.trim().is_empty() {
            let garbled =
                |_| Failure::Cut("The model server sent an event that is not JSON".into());
            let before = assembler.usage();
            assembler.take(&serde_json::from_str(&event.data).map_err(garbled)?, &report)?;
            if assembler.usage() != before {
                report(Progress::Counted(assembler.usage()));
            }
        }
    }
    assembler
        .finish(saw_done)
        .ok_or_else(|| Failure::Cut("The model's reply was cut off midway".into()))
}
