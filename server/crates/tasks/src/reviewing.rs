//! Watching a pull request for what its reviewers say.

use choir_api::{CopyState, TaskStatus, plural};
use choir_base::now_ms;
use choir_messaging::Message;
use choir_store::{Remark, StoredTask};
use serde_json::Value;

use crate::github::text;
use crate::stepping::after;
use crate::{Result, TaskError, Tasks};

/// Anyone can comment on a public repository.
const COLLABORATORS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];
const WATCHED_FOR_MS: i64 = 30 * 24 * 60 * 60 * 1000;
/// The rest wait for the next round, so that the prompt has room.
const REMARKS_A_ROUND: usize = 25;
const REMARK_BYTES: usize = 3000;

fn remark_in(said: &Value, is_review: bool) -> Remark {
    let line = said["line"].as_u64().map(|line| format!(", line {line}")).unwrap_or_default();
    let place =
        if is_review { String::new() } else { format!(" on {}{line}", text(&said["path"])) };
    let whole = format!("{}{place}:\n{}", text(&said["user"]["login"]), text(&said["body"]));
    Remark {
        thread: said["in_reply_to_id"].as_u64().or(said["id"].as_u64()).filter(|_| !is_review),
        text: whole[..whole.floor_char_boundary(REMARK_BYTES)].into(),
    }
}

impl Tasks {
    pub(crate) async fn read_reviews(&self, task: &mut StoredTask) -> Result<Option<Message>> {
        self.destroy_copy(task, CopyState::Published).await?;
        let (bot, pull) = (self.bot()?, task.info.pull_request.clone().ok_or(TaskError::NotFound)?);
        let (repository, number) = (&task.info.repository, pull.number);
        let path = format!("/repos/{repository}/pulls/{number}");
        let found = bot.get(&path).await?;
        if found["state"] != "open" || now_ms() - task.info.created_at > WATCHED_FOR_MS {
            (task.info.status, task.due_at) = (TaskStatus::Done, None);
            return Ok(None);
        }
        let (comments, reviews) = (
            bot.list(&format!("{path}/comments")).await?,
            bot.list(&format!("{path}/reviews")).await?,
        );
        // An approval's kind words ask for nothing.
        let reviews = reviews
            .iter()
            .filter(|one| ["CHANGES_REQUESTED", "COMMENTED"].contains(&text(&one["state"])));
        let new: Vec<(String, Remark)> =
            (comments.iter().map(|one| (one, false)).chain(reviews.map(|one| (one, true))))
                .filter(|(said, _)| {
                    COLLABORATORS.contains(&text(&said["author_association"]))
                        && !text(&said["body"]).trim().is_empty()
                })
                // The bot opened the pull request.
                .filter(|(said, _)| {
                    said["user"]["login"] != found["user"]["login"] && said["user"]["type"] != "Bot"
                })
                .map(|(said, is_review)| {
                    (
                        format!("{}{}", if is_review { "r" } else { "c" }, said["id"]),
                        remark_in(said, is_review),
                    )
                })
                .filter(|(id, _)| !task.notes.seen.contains(id))
                .take(REMARKS_A_ROUND)
                .collect();
        if new.is_empty() {
            task.due_at = after(bot.review_every);
            return Ok(None);
        } else if task.notes.rounds >= bot.review_rounds {
            let body = format!(
                "Choir has taken {} of review here, which is its limit. The rest is for a person.",
                plural(task.notes.rounds, "round")
            );
            bot.say(repository, number, None, &body).await?;
            (task.info.status, task.due_at) = (TaskStatus::Done, None);
            return Ok(Some(Message::new("", format!("{body}\n{}", pull.url))));
        }
        let (ids, remarks): (Vec<_>, Vec<_>) = new.into_iter().unzip();
        task.notes.seen.extend(ids);
        (task.info.status, task.notes.unanswered, task.notes.rounds) =
            (TaskStatus::Preparing, remarks, task.notes.rounds + 1);
        Ok(None)
    }
}
