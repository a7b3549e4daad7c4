//! The branch, and the files that differ from it.

use std::time::Duration;

use choir_api::{Change, ExecRequest, GitFile, GitGlance, GitStatus, WsPath, headline, limits};
use choir_base::new_id;
use choir_workspaces::{Execution, Workspace, exec_spec};

use crate::command::{Git, NOT_A_REPOSITORY};
use crate::{Repository, Result, refused};

const SCRIPT: &str = include_str!("status.sh");
const FIND: &str = r"find . -maxdepth 5 \( -name node_modules -o -name .venv -o -name target \) -prune -o -name .git -prune -print";
const FOUND_WITHIN: Duration = Duration::from_secs(30);

impl Repository {
    pub async fn status(&self) -> Result<GitStatus> {
        Ok(shortened(self.read(async |git| git.status().await).await?, limits::GIT_FILES))
    }

    pub async fn glance(&self) -> GitGlance {
        let status = match self.workspace.supervisor.if_running().await {
            Some(sandbox) => self.git(&sandbox).status().await.ok(),
            None => None,
        };
        GitGlance { status: status.map(|status| shortened(status, 0)) }
    }
}

/// Their folders.
pub async fn repositories_in(workspace: &Workspace) -> Result<Vec<WsPath>> {
    let timeout_ms = Some(FOUND_WITHIN.as_millis() as u64);
    let spec = exec_spec(&ExecRequest { timeout_ms, ..ExecRequest::shell(FIND) }, new_id())?;
    let sandbox = workspace.sandbox().await?;
    let found = Execution::start(&sandbox, spec).await?.reply().await?.stdout;
    let mut all: Vec<_> =
        found.lines().filter_map(|line| WsPath::parse(line).ok()?.parent()).collect();
    all.sort();
    all.truncate(limits::PAGE_ITEMS);
    Ok(all)
}

fn shortened(mut status: GitStatus, most: usize) -> GitStatus {
    status.more_changes = status.changes.len().saturating_sub(most) as u64;
    status.changes.truncate(most);
    status
}

impl Git<'_> {
    /// With every change.
    pub async fn status(self) -> Result<GitStatus> {
        let output = self.script(SCRIPT, &[], &[]).await?;
        if output.found_no_repository() {
            return Ok(GitStatus::default());
        } else if output.is_cut {
            return refused(
                "Too many files have changed to list. Add what is generated to .gitignore.",
            );
        }
        let output = output.or_refuse("git could not read this repository.")?;
        let mut status = GitStatus { is_repository: true, ..GitStatus::default() };
        let mut records = output.stdout.split(|byte| *byte == 0);
        while let Some(record) = records.next() {
            // How many fields come before the path.
            let fields = match record.first() {
                Some(b'1') => 8,
                Some(b'2') => 9,
                Some(b'u') => 10,
                Some(b'?') => 1,
                _ => {
                    read_header(&mut status, &String::from_utf8_lossy(record));
                    continue;
                }
            };
            let path = record.splitn(fields + 1, |byte| *byte == b' ').last().unwrap_or_default();
            let (encoded_path, is_untracked, is_conflict) =
                (self.outside(path)?, record[0] == b'?', record[0] == b'u');
            let moved_from = (record[0] == b'2').then(|| records.next()).flatten();
            let side = |at: usize| match record.get(at)? {
                _ if is_conflict || is_untracked => None,
                b'.' => None,
                letter => Some(change_of(*letter)),
            };
            status.changes.push(GitFile {
                path: encoded_path.to_string(),
                encoded_path,
                moved_from: moved_from.map(|path| self.outside(path)).transpose()?,
                staged: side(2),
                unstaged: if is_untracked { Some(Change::Added) } else { side(3) },
                is_untracked,
                is_conflict,
            });
        }
        status.changes.sort_by_key(|file| !file.is_conflict);
        Ok(status)
    }

    /// For an action, which needs a repository.
    pub async fn state(self) -> Result<GitStatus> {
        match self.status().await? {
            status if status.is_repository => Ok(status),
            _ => refused(NOT_A_REPOSITORY),
        }
    }

    /// For one that may meet conflicts of its own.
    pub async fn require_settled(self) -> Result<GitStatus> {
        let status = self.state_at_rest().await?;
        let has_conflicts = status.conflicts().next().is_some();
        if has_conflicts { refused("Settle the conflicts first.") } else { Ok(status) }
    }

    /// For an action that cannot begin during a merge or the like.
    pub async fn state_at_rest(self) -> Result<GitStatus> {
        let status = self.state().await?;
        match status.operation {
            Some(operation) => {
                refused(format!("A {} is under way. Finish or abort it first.", operation.name()))
            }
            None => Ok(status),
        }
    }
}

pub fn change_of(letter: u8) -> Change {
    match letter {
        b'A' | b'C' => Change::Added,
        b'D' => Change::Deleted,
        _ => Change::Modified,
    }
}

fn read_header(status: &mut GitStatus, line: &str) {
    let count = |text: &str| text.trim_start_matches(['+', '-']).parse().unwrap_or(0);
    let name = |text: &str| Some(text.chars().take(limits::PATH_BYTES).collect());
    match line.split(' ').collect::<Vec<_>>()[..] {
        ["#", "branch.oid", id] if id != "(initial)" => status.commit = Some(headline(id)),
        ["#", "branch.head", head] if head != "(detached)" => status.branch = name(head),
        ["#", "branch.upstream", upstream] => {
            (status.upstream, status.is_upstream_gone) = (name(upstream), status.commit.is_some())
        }
        ["#", "branch.ab", ahead, behind] => {
            (status.ahead, status.behind, status.is_upstream_gone) =
                (count(ahead), count(behind), false)
        }
        ["#", "stashes", number] => status.stashes = count(number),
        ["#", "operation", name] => status.operation = serde_json::from_value(name.into()).ok(),
        _ => {}
    }
}
