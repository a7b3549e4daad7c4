//! Skills: folders with a SKILL.md. The model is told what each is for, and reads one when it needs it.

use std::sync::Arc;

use choir_api::inspect::HOME;
use choir_api::{Dotfile, Page, SlashCommand, WsPath, headline};
use choir_daemon_rpc::Sandbox;
use choir_environments::SKILLS_FOLDER;
use choir_workspaces::{Download, Workspace};
use futures::TryStreamExt;

use super::compaction;
use crate::{Result, Runs};

const FOLDERS: [&str; 6] =
    [".agents/skills", ".claude/skills", ".codex/skills", ".github/skills", ".pi/skills", "skills"];
const SKILLS: usize = 100;
const FILE_BYTES: u64 = 64 * 1024;
const DESCRIPTION_CHARS: usize = 400;

pub struct Skill {
    command: SlashCommand,
    /// As the model names it.
    path: String,
    text: String,
    /// Its author wants it used only when the person asks.
    is_manual: bool,
}

impl Runs {
    /// What a prompt for the built-in agent can start with.
    pub async fn commands(&self, workspace: &Arc<Workspace>) -> Result<Page<SlashCommand>> {
        let compact = SlashCommand {
            name: compaction::COMMAND.into(),
            description: "Summarise the conversation, to free its context".into(),
        };
        let skills = in_workspace(workspace).await?.into_iter().map(|skill| skill.command);
        Ok(Page::whole(std::iter::once(compact).chain(skills).collect()))
    }
}

/// The project's, and then the person's own.
pub async fn in_workspace(workspace: &Arc<Workspace>) -> Result<Vec<Skill>> {
    let (sandbox, mut skills) = (workspace.sandbox().await?, Vec::<Skill>::new());
    for folder in FOLDERS.iter().filter_map(|folder| WsPath::parse(folder).ok()) {
        let Ok(listing) = workspace.files.list(&folder, b"").await else { continue };
        for entry in listing.entries.iter().take(SKILLS - skills.len()) {
            let Ok(path) = WsPath::parse(format!("{folder}/{}/SKILL.md", entry.name)) else {
                continue;
            };
            let skill =
                read(&sandbox, &path).await.map(|text| parse(&entry.name, path.to_string(), text));
            let is_new =
                |skill: &Skill| skills.iter().all(|other| other.command.name != skill.command.name);
            skills.extend(skill.filter(is_new));
        }
    }
    for Dotfile { path, content } in workspace.environment.personal_setup().await?.dotfiles {
        let folder =
            path.strip_prefix(SKILLS_FOLDER).and_then(|rest| rest.strip_suffix("/SKILL.md"));
        let skill = folder.map(|folder| parse(folder, format!("{HOME}/{path}"), content));
        let is_new =
            |skill: &Skill| skills.iter().all(|other| other.command.name != skill.command.name);
        skills.extend(skill.filter(is_new));
    }
    Ok(skills)
}

/// For the system prompt, in about `bytes`.
pub fn listed(skills: &[Skill], bytes: usize) -> String {
    let offered: Vec<&Skill> = skills.iter().filter(|skill| !skill.is_manual).collect();
    let Some(room) = bytes.checked_div(offered.len()) else { return String::new() };
    let line = |skill: &&Skill| {
        format!(
            "\n- {}: {}",
            skill.path,
            skill.command.description.chars().take(room).collect::<String>()
        )
    };
    format!(
        "When a task fits one of these, read its file first.{}",
        offered.iter().map(line).collect::<String>()
    )
}

/// The skill that a prompt such as `/release 1.2` names, as the model is given it.
pub async fn invoked_by(workspace: &Arc<Workspace>, prompt: &str) -> Result<Option<String>> {
    let Some(rest) = prompt.trim().strip_prefix('/') else { return Ok(None) };
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let skill = in_workspace(workspace).await?.into_iter().find(|skill| skill.command.name == name);
    Ok(skill.map(|Skill { path, text, .. }| {
        let text = text.replace("$ARGUMENTS", arguments.trim());
        format!(
            "The person asks you to follow this skill.\n<skill path={path:?}>\n{}\n</skill>",
            text.trim()
        )
    }))
}

async fn read(sandbox: &Sandbox, path: &WsPath) -> Option<String> {
    let file = Download::open(sandbox, path).await.ok()?;
    let size = file.info.size.min(FILE_BYTES);
    let chunks: Vec<_> = file.stream(0..size).await.ok()?.try_collect().await.ok()?;
    Some(choir_text::decode(&chunks.concat())?.0)
}

fn parse(folder: &str, path: String, text: String) -> Skill {
    let name =
        field(&text, "name").filter(|name| !name.contains(' ')).unwrap_or(folder.replace(' ', "-"));
    let description = field(&text, "description")
        .unwrap_or_else(|| headline(text.trim_start_matches(['-', '#', '\n'])));
    let command = SlashCommand {
        name: headline(&name),
        description: description.chars().take(DESCRIPTION_CHARS).collect(),
    };
    Skill {
        command,
        is_manual: field(&text, "disable-model-invocation").as_deref() == Some("true"),
        path,
        text,
    }
}

/// From the front matter. Real descriptions hold bare colons, which a YAML parser refuses.
fn field(text: &str, name: &str) -> Option<String> {
    let mut lines = text
        .trim_start()
        .strip_prefix("---")?
        .lines()
        .skip(1)
        .take_while(|line| line.trim_end() != "---");
    let first = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.trim();
    let first = if first.starts_with(['>', '|']) { "" } else { first };
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let value = std::iter::once(first)
        .chain(rest)
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ");
    let unquoted =
        ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
    Some(unquoted.unwrap_or(&value).to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_reads_the_same_however_it_was_typed() {
        for typed in [
            "description: Use when: cutting a release",
            "description: \"Use when: cutting a release\"  \r",
            "description: >-\n  Use when: cutting\n  a release",
            "description:\n  Use when: cutting\n\n  a release",
        ] {
            let text = format!("---\r\nname: release\n{typed}\nlicense: MIT\n---\ndescription: no");
            let SlashCommand { name, description } = parse("folder", String::new(), text).command;
            assert_eq!([name, description], ["release", "Use when: cutting a release"], "{typed}");
        }
    }
}
