//! Which commit wrote each line of a file.

use std::collections::HashMap;

use choir_api::{CommittedLines, WsPath, headline};

use crate::{Repository, Result};

const MOST_RANGES: usize = 20_000;

impl Repository {
    pub async fn blame(&self, path: &WsPath) -> Result<Vec<CommittedLines>> {
        self.read(async |git| {
            let script = "xargs -0 git blame --incremental --no-textconv --encoding=UTF-8 --";
            Ok(parse(
                &git.script(script, &[], &git.names(std::slice::from_ref(path))?).await?.text(),
            ))
        })
        .await
    }
}

/// git tells of a commit only the first time that it names it, and ends each range with a file's name.
fn parse(output: &str) -> Vec<CommittedLines> {
    let (mut all, mut known) = (Vec::new(), HashMap::<&str, CommittedLines>::new());
    let mut lines = output.lines();
    while let Some(opening) = lines.next().filter(|_| all.len() < MOST_RANGES) {
        let [id, _, line, count] = opening.split(' ').collect::<Vec<_>>()[..] else { break };
        let own = known.entry(id).or_default();
        for fact in lines.by_ref().take_while(|fact| !fact.starts_with("filename ")) {
            match fact.split_once(' ') {
                Some(("author", name)) => own.author = headline(name),
                Some(("summary", subject)) => own.subject = headline(subject),
                Some(("author-time", time)) => {
                    own.written_at = time.parse::<i64>().unwrap_or(0).saturating_mul(1000)
                }
                _ => {}
            }
        }
        let [line, count] = [line, count].map(|number| number.parse::<u32>().unwrap_or(0) as usize);
        all.push(CommittedLines { line, count, commit: headline(id), ..own.clone() });
    }
    all.sort_by_key(|range| range.line);
    all
}
