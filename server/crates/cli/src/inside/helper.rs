//! A helper's end of its pipe to the server: a line of JSON in, and one out.

use anyhow::Result;
use choir_daemon_rpc::helper::Reply;
use serde::de::DeserializeOwned;

/// `None` once the server has hung up.
pub async fn next_request<T: DeserializeOwned>() -> Result<Option<T>> {
    let line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?;
    Ok(line.transpose()?.map(|line| serde_json::from_str(&line)).transpose()?)
}

pub fn answer(outcome: Result<Reply>) -> Result<()> {
    let failure = |error| Reply { text: format!("{error:#}"), failed: true, ..Reply::default() };
    println!("{}", serde_json::to_string(&outcome.unwrap_or_else(failure))?);
    Ok(())
}
