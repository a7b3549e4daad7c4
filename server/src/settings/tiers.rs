//! The settings that say which tiers of isolation there are.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use choir_api::Tier;
use choir_sandbox::sprites::Account;

use super::guards::{items, one_of};
use super::sources::Sources;

#[derive(Clone)]
pub struct TierSettings {
    /// Never empty. The default is first.
    pub allowed: Vec<Tier>,
    pub vm_guest: PathBuf,
    pub may_use_kvm: bool,
    pub sprites: Option<Account>,
}

impl TierSettings {
    pub(super) fn read(given: &Sources, data: &Path) -> Result<Self> {
        let named =
            |name: &str| Tier::ALL.into_iter().find(|tier| tier.name().eq_ignore_ascii_case(name));
        let default = given.read("isolation", |text| {
            named(text).ok_or("it must be bubblewrap, vm, sprites or host")
        })?;
        let listed = given.read("tiers", |text| {
            let all: Option<Vec<Tier>> =
                items(text).map(|name| named(name).filter(|tier| *tier != Tier::Host)).collect();
            all.filter(|all| !all.is_empty())
                .ok_or("it must list some of bubblewrap, vm and sprites")
        })?;
        let url = super::outside::base_url(given, "sprites_url", "https://api.sprites.dev")?;
        let sprites = given.text("sprites_token").map(|token| Account { url, token: token.into() });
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
            vm_guest: std::path::absolute(
                given.text("vm_guest").map_or_else(|| data.join("guest"), Into::into),
            )?,
            may_use_kvm: one_of(given, "vm_kvm", &[("auto", true), ("off", false)])?,
            sprites,
        })
    }
}
