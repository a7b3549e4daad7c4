//! What follows a person into every workspace: git identity, time zone, instructions, dotfiles and skills.

use std::path::Path;

use choir_api::inspect::HOME;
use choir_api::{Dotfile, Event, PersonalSetup, UserId, headline, limits};
use choir_daemon_rpc::HomeFile;
use secrecy::ExposeSecret;

use crate::sign_ins::FILES as SIGN_INS;
use crate::{Personal, Result, invalid};

pub const SKILLS_FOLDER: &str = ".agents/skills/";
const CLAUDES_SKILLS_FOLDER: &str = ".claude/skills/";
/// Where each outside agent looks for its user's instructions: in a terminal, and in a run.
const INSTRUCTION_FILES: [&str; 6] = [
    ".claude/CLAUDE.md",
    ".codex/AGENTS.md",
    ".gemini/GEMINI.md",
    ".pi/agent/AGENTS.md",
    ".local/share/choir/codex/AGENTS.md",
    ".local/share/choir/pi/AGENTS.md",
];
const INSTRUCTION_BYTES: usize = 32 * 1024;
const ZONES: &str = "/usr/share/zoneinfo";

fn purpose(user: &UserId) -> String {
    format!("personal set-up of {user}")
}

impl Personal {
    pub async fn setup(&self, user: &UserId) -> Result<PersonalSetup> {
        let sealed = self.store.sealed_setup(user).await?;
        let opened = sealed.and_then(|sealed| self.vault.unseal(&sealed, &purpose(user)));
        Ok(opened
            .and_then(|text| serde_json::from_str(text.expose_secret()).ok())
            .unwrap_or_default())
    }

    pub async fn set_setup(&self, user: &UserId, setup: PersonalSetup) -> Result<PersonalSetup> {
        let setup = checked(setup)?;
        let sealed = self.vault.seal(&serde_json::json!(setup).to_string().into(), &purpose(user));
        let mut changed = self.events.begin(user, Event::PersonalSetupChanged).await?;
        changed.tx.set_sealed_setup(user, &sealed).await?;
        changed.commit().await?;
        Ok(setup)
    }
}

/// A dotfile of the same name wins over what is made of the instructions and the skills.
pub fn home_files(setup: &PersonalSetup) -> Vec<HomeFile> {
    let file = |path: &str, content: &str| HomeFile {
        path: path.into(),
        content: content.into(),
        is_sign_in: false,
    };
    let mut all: Vec<_> = setup.dotfiles.iter().map(|one| file(&one.path, &one.content)).collect();
    let instructions = INSTRUCTION_FILES.iter().filter(|_| !setup.instructions.is_empty());
    let skills = setup.dotfiles.iter().filter_map(|one| {
        Some(file(
            &format!("{CLAUDES_SKILLS_FOLDER}{}", one.path.strip_prefix(SKILLS_FOLDER)?),
            &one.content,
        ))
    });
    let made =
        instructions.map(|path| file(path, &format!("{}\n", setup.instructions))).chain(skills);
    all.extend(made.filter(|made| setup.dotfiles.iter().all(|own| own.path != made.path)));
    all
}

/// As the system's settings, so that the person's own file and a repository's still win.
pub fn git_config(setup: &PersonalSetup, user: &str) -> String {
    let line = |(key, value): (&str, &str)| {
        let quoted = value.replace('\\', "\\\\").replace('"', "\\\"");
        if value.is_empty() { String::new() } else { format!("\t{key} = \"{quoted}\"\n") }
    };
    let identity = |name, email| [("name", name), ("email", email)].map(line).concat();
    let mailbox = user.replace(|c: char| !c.is_alphanumeric(), "-").to_lowercase();
    let address = format!("{mailbox}@choir.invalid");
    let editor = line(("editor", r#"sh "${GIT_CONFIG_SYSTEM%/*}/git-editor""#));
    // The system's own settings win over what is only a default.
    format!(
        "[user]\n{}[core]\n{editor}[include]\n\tpath = /etc/gitconfig\n[user]\n{}",
        identity(user, &address),
        identity(&setup.git_name, &setup.git_email)
    )
}

fn checked(given: PersonalSetup) -> Result<PersonalSetup> {
    let [git_name, git_email, time_zone, instructions] =
        [given.git_name, given.git_email, given.time_zone, given.instructions]
            .map(|text| as_unix_text(text.trim()));
    let is_line =
        |text: &String| text.len() <= 4 * limits::NAME_CHARS && !text.chars().any(char::is_control);
    if !is_line(&git_name) || !is_line(&git_email) {
        return invalid("git's name and email are each one short line.");
    } else if !time_zone.is_empty() && !is_zone(&time_zone) {
        return invalid(format!(
            "{:?} is not a time zone. Write it as Europe/Paris or UTC.",
            headline(&time_zone)
        ));
    } else if instructions.len() > INSTRUCTION_BYTES {
        return invalid("Instructions can be 32 KiB. Move the rest into skills.");
    }
    let mut dotfiles =
        given.dotfiles.into_iter().map(checked_dotfile).collect::<Result<Vec<_>>>()?;
    dotfiles.sort_by(|a, b| a.path.cmp(&b.path));
    let setup = PersonalSetup { git_name, git_email, time_zone, instructions, dotfiles };
    let files = home_files(&setup);
    let bytes: usize = files.iter().map(|one| one.path.len() + one.content.len()).sum();
    if setup.dotfiles.len() > limits::DOTFILES
        || bytes > limits::PERSONAL_SETUP_BYTES + INSTRUCTION_FILES.len() * INSTRUCTION_BYTES
    {
        return invalid(format!(
            "There can be {} dotfiles, of 512 KiB in all, where a skill's count twice. Remove some.",
            limits::DOTFILES
        ));
    }
    for (place, one) in files.iter().enumerate() {
        let overlaps = |other: &&HomeFile| {
            Path::new(&one.path).starts_with(&other.path)
                || Path::new(&other.path).starts_with(&one.path)
        };
        if let Some(other) = files[..place].iter().find(overlaps) {
            return invalid(format!(
                "~/{} and ~/{} cannot both be files. Remove one.",
                other.path, one.path
            ));
        }
    }
    Ok(setup)
}

fn checked_dotfile(Dotfile { path: typed, content }: Dotfile) -> Result<Dotfile> {
    let path = ["~/", "$HOME/", &format!("{HOME}/"), "./"]
        .iter()
        .find_map(|home| typed.trim().strip_prefix(home));
    let path = path.unwrap_or(typed.trim());
    let is_name = |name: &str| {
        !["", ".", ".."].contains(&name)
            && name.len() <= limits::FILE_NAME_BYTES
            && !name.chars().any(char::is_control)
    };
    if !path.split('/').all(is_name)
        || path.len() > limits::PATH_BYTES / 4
        || path.starts_with(".local/state/choir")
    {
        invalid(format!(
            "{:?} is not a file in the home folder. Write it as ~/.vimrc.",
            headline(&typed)
        ))
    } else if SIGN_INS.iter().any(|(_, file)| *file == path) {
        invalid(format!(
            "~/{path} is an agent's sign-in. Share it with chosen workspaces in Environment."
        ))
    } else {
        Ok(Dotfile { path: path.into(), content: as_unix_text(&content) })
    }
}

/// A shell cannot read a file as Windows saves it.
fn as_unix_text(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn is_zone(name: &str) -> bool {
    let is_plain = !name.starts_with('/')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte));
    is_plain
        && (name == "UTC" || Path::new(ZONES).join(name).is_file() || !Path::new(ZONES).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(paths: &[&str]) -> Result<PersonalSetup> {
        let dotfiles = paths
            .iter()
            .map(|path| Dotfile { path: path.to_string(), content: "\u{feff}a\r\n".into() });
        checked(PersonalSetup { dotfiles: dotfiles.collect(), ..PersonalSetup::default() })
    }

    #[test]
    fn a_dotfile_is_the_same_however_it_was_typed_and_stays_in_the_home_folder() {
        for typed in [".vimrc", " ~/.vimrc", "$HOME/.vimrc", "/home/choir/.vimrc"] {
            assert_eq!(
                with(&[typed]).unwrap().dotfiles,
                [Dotfile { path: ".vimrc".into(), content: "a\n".into() }]
            );
        }
        for bad in [
            &["../a"][..],
            &["/etc/a"],
            &["a/"],
            &[""],
            &["a", "~/a"],
            &["a", "a/b"],
            &[".codex/auth.json"],
        ] {
            assert!(with(bad).is_err(), "{bad:?}");
        }
    }
}
