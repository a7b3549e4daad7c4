//! The settings that say which tiers of isolation there are.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use choir_api::Tier;
use choir_sandbox::sprites::Account;

use crate::table::Values;

#[derive(Clone)]
pub struct TierSettings {
    /// Never empty. The default is first.
    pub allowed: Vec<Tier>,
    pub vm_guest: PathBuf,
    pub may_use_kvm: bool,
    pub sprites: Option<Account>,
}

impl TierSettings {
    pub(super) fn of(values: &Values, data: &Path) -> Result<Self> {
        let (default, listed, url) =
            (values.isolation, values.tiers.clone(), values.sprites_url.clone());
        let sprites =
            values.sprites_token.clone().map(|token| Account { url, token: token.into() });
        ensure!(
            default.zip(listed.as_ref()).is_none_or(|(default, listed)| listed.contains(&default)),
            "`isolation` names a tier that `tiers` does not list. List it, or remove one of the two."
        );
        let usual =
            [Tier::Bubblewrap, Tier::Vm].into_iter().chain(sprites.as_ref().map(|_| Tier::Sprites));
        let others =
            listed.unwrap_or_else(|| usual.filter(|_| default != Some(Tier::Host)).collect());
        let mut allowed = Vec::from_iter(default);
        for tier in others {
            allowed.extend((!allowed.contains(&tier)).then_some(tier));
        }
        ensure!(
            sprites.is_some() || !allowed.contains(&Tier::Sprites),
            "The sprites tier needs a token of sprites.dev. Set CHOIR_SPRITES_TOKEN."
        );
        Ok(Self {
            allowed,
            vm_guest: std::path::absolute(values.vm_guest.clone().unwrap_or(data.join("guest")))?,
            may_use_kvm: values.vm_kvm,
            sprites,
        })
    }
}
