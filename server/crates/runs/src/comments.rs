//! A review's comments, as one message for the agent.

use choir_api::{LineComment, WsPath, limits};
use choir_workspaces::Workspace;

use crate::{Result, RunError};

const OPENING: &str = "Address my comments on these lines.";

pub async fn prompt_with(
    workspace: &Workspace,
    prompt: &str,
    comments: &[LineComment],
) -> Result<String> {
    if comments.len() > limits::COMMENTS {
        let why =
            format!("A message can have {} comments. Send the rest in another.", limits::COMMENTS);
        return Err(RunError::BadRequest(why));
    }
    let mut whole = if prompt.trim().is_empty() { OPENING } else { prompt.trim() }.to_owned();
    for comment in comments {
        let LineComment { path, line, text, is_removed, .. } = comment;
        let refuse =
            |why: &str| RunError::BadRequest(format!("The comment on {path}:{line} {why}"));
        if text.trim().is_empty() {
            return Err(refuse("is empty. Write something, or leave it out."));
        }
        let quote = quote_of(workspace, comment).await;
        let quote = quote
            .ok_or_else(|| refuse("names no line of a text file. Correct it, or give `quote`."))?;
        let place = if *is_removed { ", a line that was removed" } else { "" };
        let quote = choir_api::DiffLine::shown(quote.lines().next().unwrap_or_default());
        whole += &format!("\n\n{path}:{line}{place}\n> {}\n{}", quote.trim(), text.trim());
    }
    Ok(whole)
}

async fn quote_of(workspace: &Workspace, comment: &LineComment) -> Option<String> {
    if comment.quote.is_some() || comment.is_removed {
        return comment.quote.clone();
    }
    let content =
        workspace.files.content(&WsPath::parse_mounted(&comment.path).ok()?).await.ok()?;
    choir_text::decode(&content)?.0.lines().nth(comment.line.checked_sub(1)?).map(String::from)
}
