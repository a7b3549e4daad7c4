//! A workspace's profile and allowlist.

use choir_api::{Confinement, Event, PRESETS, Rules, RulesUpdate, headline, limits};
use choir_gate::Pattern;

use super::Egress;
use crate::{Result, WorkspaceError};

impl Egress {
    pub fn rules(&self) -> Rules {
        self.rules.borrow().clone()
    }

    pub fn confinement(&self) -> Confinement {
        let provider = &self.context.provider;
        Confinement {
            tier: provider.tier().name().into(),
            confined: provider.tier() != choir_api::Tier::Host,
            limits: provider.limits().into(),
            rules: self.rules(),
        }
    }

    /// Takes effect at once, on open connections too.
    pub async fn update_rules(&self, update: RulesUpdate) -> Result<Rules> {
        self.change_rules(|rules| Rules {
            profile: update.profile.unwrap_or(rules.profile),
            presets: update.presets.unwrap_or(rules.presets),
            allowed_hosts: update.allowed_hosts.unwrap_or(rules.allowed_hosts),
            denied_hosts: update.denied_hosts.unwrap_or(rules.denied_hosts),
            model_access: update.model_access.unwrap_or(rules.model_access),
            proof_seconds: update.proof_seconds.unwrap_or(rules.proof_seconds),
        })
        .await
    }

    pub(crate) async fn change_rules(&self, change: impl FnOnce(Rules) -> Rules) -> Result<Rules> {
        let _alone = self.changing_rules.lock().await;
        self.context.require_open()?;
        let rules = checked(change(self.rules())).map_err(WorkspaceError::BadRequest)?;
        let event = Event::RulesChanged {
            workspace_id: self.context.info.id.clone(),
            rules: rules.clone(),
        };
        let mut changed = self.context.services.events.begin(&self.context.owner, event).await?;
        changed.tx.set_rules(&self.context.info.id, &rules).await?;
        changed.commit().await?;
        self.rules.send_replace(rules.clone());
        Ok(rules)
    }
}

/// With each entry once, in its one spelling.
fn checked(mut rules: Rules) -> std::result::Result<Rules, String> {
    if let Some(unknown) =
        rules.presets.iter().find(|id| PRESETS.iter().all(|preset| preset.id != *id))
    {
        let known: Vec<&str> = PRESETS.iter().map(|preset| preset.id).collect();
        return Err(format!(
            "There is no preset {:?}. The presets are: {}.",
            headline(unknown),
            known.join(", ")
        ));
    }
    if rules.proof_seconds > limits::PROOF_MOST_SECONDS {
        return Err(format!("`proof_seconds` must be from 0 to {}.", limits::PROOF_MOST_SECONDS));
    }
    for host in rules.allowed_hosts.iter_mut().chain(&mut rules.denied_hosts) {
        *host = host.parse::<Pattern>().map_err(|error| error.to_string())?.to_string();
    }
    for list in [&mut rules.presets, &mut rules.allowed_hosts, &mut rules.denied_hosts] {
        list.sort();
        list.dedup();
        if list.len() > limits::LISTED_HOSTS {
            return Err(format!(
                "A list can have {} hosts. Use `*.domain` for a family of them.",
                limits::LISTED_HOSTS
            ));
        }
    }
    Ok(rules)
}
