//! `choir fix` and `choir feat`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use choir_api::{NewTask, Task, TaskStatus, endpoints};
use clap::Args;

use super::{Client, Target, plain, say, say_json};

const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Ask {
    /// A workspace that was cloned from GitHub, or its repository
    project: String,
    /// For `fix`, an issue's number. Otherwise, what you want
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    target: Target,
}

impl Ask {
    pub async fn run(self, verb: &str) -> Result<ExitCode> {
        let parsed = NewTask::parse(&format!("/{verb} - {}", self.words.join(" ")));
        let new = NewTask {
            project: self.project,
            ..parsed.unwrap_or(Err(NewTask::USAGE)).map_err(anyhow::Error::msg)?
        };
        let client = Client::connect(&self.target)?;
        let (mut task, mut shown): (Task, _) =
            (client.submit(endpoints::add_task(), &new).await?, String::new());
        loop {
            let line = choir_tasks::status_line(&task);
            if line != shown && client.json {
                say_json(&task)?;
            } else if line != shown {
                eprintln!("{}", plain(&line));
            }
            if !task.status.is_busy() {
                break;
            }
            tokio::time::sleep(LOOK_EVERY).await;
            (task, shown) = (client.call(endpoints::get_task(&task.id)).await?, line);
        }
        if let Some(pull) = task.pull_request.filter(|_| !client.json) {
            say(&(plain(&pull.url) + "\n"))?;
        }
        Ok(ExitCode::from(match task.status {
            TaskStatus::Failed => 1,
            TaskStatus::Cancelled => 130,
            _ => 0,
        }))
    }
}
