//! A person's variables and secrets, and the order in which all that set a variable have their say.

use choir_api::inspect::{HOME, HOME_PATH, RUSTUP_SHIMS, rustup_variables};
use choir_api::{
    Declaration, Event, NewSecret, PersonalSetup, UserId, Variable, WorkspaceId, check_variable,
    limits,
};
use choir_base::new_id;
use choir_daemon_rpc::{FILES_FOLDER, Variables};
use choir_gate::{Pattern, Secret};
use choir_store::StoredVariable;
use secrecy::{ExposeSecret, SecretString};

use crate::{EnvironmentError, Personal, Result, Root, invalid};

const SECRET_HOSTS: usize = 50;
/// An image sets these to folders of root's, which are read-only here.
const NOT_FROM_IMAGES: [&str; 18] = [
    "BUNDLE_APP_CONFIG",
    "BUN_INSTALL_BIN",
    "CARGO_HOME",
    "COMPOSER_HOME",
    "DENO_DIR",
    "GEM_HOME",
    "GOPATH",
    "GRADLE_USER_HOME",
    "HOME",
    "LOGNAME",
    "MAVEN_CONFIG",
    "NPM_CONFIG_PREFIX",
    "PGDATA",
    "PIPX_BIN_DIR",
    "PIPX_HOME",
    "RUSTUP_HOME",
    "SHELL",
    "USER",
];
/// The gate's own options are in these, and stay.
const ADDED_TO: [(&str, char); 5] = [
    ("JAVA_TOOL_OPTIONS", ' '),
    ("MAVEN_OPTS", ' '),
    ("NODE_OPTIONS", ' '),
    ("NO_PROXY", ','),
    ("no_proxy", ','),
];
/// With a key of the person's own, a program must go to the vendor and not to the gate's endpoint.
const MODEL_KEYS: [(&str, &str); 2] =
    [("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"), ("OPENAI_API_KEY", "OPENAI_BASE_URL")];

/// As a sandbox gets it: of a secret, the placeholder.
pub struct Visible {
    pub name: String,
    pub value: String,
    pub is_for_all: bool,
}

/// Each wins over those before it. A person's variables for all workspaces come before the declared
/// ones, and those for this workspace after.
pub struct Layers<'a> {
    pub root: Option<&'a Root>,
    pub gate: Vec<(String, String)>,
    /// Their name.
    pub user: &'a str,
    pub setup: &'a PersonalSetup,
    pub declared: Option<&'a Declaration>,
    pub personal: &'a [Visible],
}

impl Layers<'_> {
    pub fn merged(self) -> Variables {
        let personal = |for_all| {
            let own = self.personal.iter().filter(move |one| one.is_for_all == for_all);
            own.map(|one| (one.name.clone(), one.value.clone()))
        };
        let declared = self.declared.into_iter().flat_map(|declared| declared.variables.clone());
        let added = |(name, value): (String, String)| match ADDED_TO
            .iter()
            .find(|(known, _)| *known == name)
        {
            Some((_, between)) if !value.contains(&name) => {
                (name.clone(), format!("${{{name}}}{between}{value}"))
            }
            _ => (name, value),
        };
        let theirs: Vec<_> =
            personal(true).chain(declared).chain(personal(false)).map(added).collect();
        let is_set = |wanted: &str| theirs.iter().any(|(name, _)| name == wanted);
        let mut ours = self.root.map(of_root).unwrap_or_default();
        let is_replaced =
            |name: &str| MODEL_KEYS.iter().any(|(key, url)| name == *url && is_set(key));
        ours.extend(self.gate.into_iter().filter(|(name, _)| !is_replaced(name)));
        ours.extend(
            Some(("TZ".into(), self.setup.time_zone.clone())).filter(|(_, zone)| !zone.is_empty()),
        );
        ours.push(("GIT_CONFIG_SYSTEM".into(), format!("{FILES_FOLDER}/gitconfig")));
        let files = vec![
            ("gitconfig".into(), crate::setup::git_config(self.setup, self.user).into()),
            ("git-editor".into(), include_str!("git-editor.sh").into()),
        ];
        Variables { ours, theirs, files }
    }
}

fn of_root(root: &Root) -> Vec<(String, String)> {
    let given = &root.built.variables;
    let is_taken = |(name, value): &(String, String)| {
        !NOT_FROM_IMAGES.contains(&&**name) && check_variable(name, value).is_ok()
    };
    let mut all: Vec<_> = given.iter().filter(|one| is_taken(one)).cloned().collect();
    let mut path = format!("{HOME_PATH}:{HOME}/go/bin:{HOME}/.gem/ruby/bin");
    if let Some((_, rustup)) = given.iter().find(|(name, _)| name == "RUSTUP_HOME") {
        all.extend(rustup_variables(rustup));
        path = format!("{path}:{RUSTUP_SHIMS}");
    }
    all.extend([
        ("PATH".into(), format!("{path}:$PATH")),
        ("GEM_HOME".into(), format!("{HOME}/.gem/ruby")),
    ]);
    all
}

/// A value opens only for the hosts that it was given with.
fn purpose(user: &UserId, variable: &StoredVariable) -> String {
    let scope = variable.workspace.as_ref().map_or("", WorkspaceId::as_str);
    format!("variable {} of {user} in {scope} for {}", variable.name, variable.hosts.join(" "))
}

impl Personal {
    pub async fn variables(
        &self,
        user: &UserId,
        workspace: Option<&WorkspaceId>,
    ) -> Result<Vec<Variable>> {
        let listed = |one: StoredVariable| Variable {
            value: self
                .value_of(user, &one)
                .filter(|_| one.hosts.is_empty())
                .map(|value| value.expose_secret().into()),
            name: one.name,
            workspace_id: one.workspace,
            hosts: one.hosts,
        };
        Ok(self.store.variables(user, workspace).await?.into_iter().map(listed).collect())
    }

    pub async fn visible(&self, user: &UserId, workspace: &WorkspaceId) -> Result<Vec<Visible>> {
        let visible = |one: StoredVariable| {
            let value = match one.hosts.is_empty() {
                true => self.value_of(user, &one)?.expose_secret().into(),
                false => one.placeholder,
            };
            Some(Visible { name: one.name, value, is_for_all: one.workspace.is_none() })
        };
        Ok(self
            .store
            .variables(user, Some(workspace))
            .await?
            .into_iter()
            .filter_map(visible)
            .collect())
    }

    /// Without those for all workspaces that this one has replaced.
    pub async fn secrets(&self, user: &UserId, workspace: &WorkspaceId) -> Result<Vec<Secret>> {
        let all = self.store.variables(user, Some(workspace)).await?;
        let is_replaced = |one: &StoredVariable| {
            one.workspace.is_none()
                && all.iter().any(|other| other.workspace.is_some() && other.name == one.name)
        };
        let opened = |one: &StoredVariable| {
            Some(Secret {
                name: one.name.clone(),
                placeholder: one.placeholder.clone(),
                value: self.value_of(user, one)?,
                hosts: one.hosts.iter().filter_map(|host| host.parse().ok()).collect(),
            })
        };
        Ok(all
            .iter()
            .filter(|one| !one.hosts.is_empty() && !is_replaced(one))
            .filter_map(opened)
            .collect())
    }

    pub async fn set_variable(
        &self,
        user: &UserId,
        workspace: Option<&WorkspaceId>,
        name: &str,
        value: &str,
    ) -> Result<()> {
        self.save(user, workspace, name, value, Vec::new()).await
    }

    pub async fn set_secret(
        &self,
        user: &UserId,
        workspace: Option<&WorkspaceId>,
        name: &str,
        new: NewSecret,
    ) -> Result<()> {
        // A pasted key often ends in a newline.
        let value = new.value.trim();
        if value.is_empty() || value.chars().any(char::is_control) {
            return invalid(
                "A secret goes in a header, so it is one line of text. Anything else can only be a variable.",
            );
        } else if !(1..=SECRET_HOSTS).contains(&new.hosts.len()) {
            return invalid(format!(
                "A secret needs 1 to {SECRET_HOSTS} `hosts` that may get it, such as api.example.com."
            ));
        }
        let hosts = new.hosts.iter().map(|host| match host.parse::<Pattern>() {
            Ok(host) => Ok(host.to_string()),
            // It may be the secret, pasted in the wrong field.
            Err(_) => invalid("One of `hosts` is not a host. Write each as example.com, *.example.com or example.com:8080."),
        });
        self.save(user, workspace, name, value, hosts.collect::<Result<_>>()?).await
    }

    pub async fn delete_variable(
        &self,
        user: &UserId,
        workspace: Option<&WorkspaceId>,
        name: &str,
    ) -> Result<()> {
        check_variable(name, "").or(Err(EnvironmentError::NotFound))?;
        let event = Event::VariableChanged {
            workspace_id: workspace.cloned(),
            name: name.into(),
            hosts: Vec::new(),
            deleted: true,
        };
        let mut changed = self.events.begin(user, event).await?;
        match changed.tx.delete_variable(user, workspace, name).await? {
            true => Ok(changed.commit().await?),
            false => Err(EnvironmentError::NotFound),
        }
    }

    async fn save(
        &self,
        user: &UserId,
        workspace: Option<&WorkspaceId>,
        name: &str,
        value: &str,
        hosts: Vec<String>,
    ) -> Result<()> {
        check_variable(name, value).or_else(invalid)?;
        let event = Event::VariableChanged {
            workspace_id: workspace.cloned(),
            name: name.into(),
            hosts: hosts.clone(),
            deleted: false,
        };
        let mut changed = self.events.begin(user, event).await?;
        let mut others = self.store.variables(user, workspace).await?;
        others.retain(|one| one.workspace.as_ref() == workspace);
        let old = others.extract_if(.., |one| one.name == name).last();
        let bytes =
            value.len() + others.iter().map(|one| one.sealed_value.len() / 2).sum::<usize>();
        if others.len() >= limits::VARIABLES || bytes > limits::ALL_VARIABLES_BYTES {
            return invalid(format!(
                "There can be {} variables and secrets here, of 128 KiB in all. Delete some.",
                limits::VARIABLES
            ));
        }
        // It stays when the value changes, since programs and files may hold it.
        let placeholder = match old.map(|old| old.placeholder).filter(|old| !old.is_empty()) {
            _ if hosts.is_empty() => String::new(),
            old => old.unwrap_or_else(|| format!("choir-placeholder-{}", new_id::<String>())),
        };
        let mut new = StoredVariable {
            workspace: workspace.cloned(),
            name: name.into(),
            sealed_value: String::new(),
            hosts,
            placeholder,
        };
        new.sealed_value = self.vault.seal(&value.into(), &purpose(user, &new));
        changed.tx.save_variable(user, &new).await?;
        Ok(changed.commit().await?)
    }

    fn value_of(&self, user: &UserId, variable: &StoredVariable) -> Option<SecretString> {
        self.vault.unseal(&variable.sealed_value, &purpose(user, variable))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_variable_comes_last_and_the_gates_options_are_kept() {
        let pair = |name: &str, value: &str| (name.to_owned(), value.to_owned());
        let own = |name: &str, value: &str, is_for_all| Visible {
            name: name.into(),
            value: value.into(),
            is_for_all,
        };
        let declared = Declaration {
            variables: [pair("A", "2"), pair("NODE_OPTIONS", "-x")].into(),
            ..Declaration::default()
        };
        let merged = Layers {
            root: None,
            gate: vec![pair("OPENAI_BASE_URL", "gate"), pair("ANTHROPIC_BASE_URL", "gate")],
            user: "me",
            setup: &PersonalSetup::default(),
            declared: Some(&declared),
            personal: &[
                own("A", "3", false),
                own("A", "1", true),
                own("OPENAI_API_KEY", "k", false),
            ],
        }
        .merged();
        let names: Vec<_> = merged.ours.iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["ANTHROPIC_BASE_URL", "GIT_CONFIG_SYSTEM"]);
        let values: Vec<_> = merged.theirs.iter().map(|(_, value)| value).collect();
        assert_eq!(values, ["1", "2", "${NODE_OPTIONS} -x", "3", "k"]);
    }
}
