//! What a workspace's rules say of a host.

use choir_api::{PRESETS, Preset, Rules};
use choir_models::is_public;

use crate::{Gate, Pattern, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum HostVerdict {
    Allowed {
        may_be_private: bool,
    },
    /// The person may be asked.
    Unlisted {
        may_be_private: bool,
    },
    Denied,
    /// An address on the server's own network, which no answer to a question can open.
    Private,
}

fn patterns<'a>(
    list: impl IntoIterator<Item = &'a (impl AsRef<str> + 'a)>,
) -> impl Iterator<Item = Pattern> {
    list.into_iter().filter_map(|text| text.as_ref().parse().ok())
}

impl Gate {
    pub fn verdict(&self, rules: &Rules, by_admin: bool, target: &Target) -> HostVerdict {
        let preset = self.preset_of(target);
        let is_listed = patterns(&rules.allowed_hosts).any(|pattern| pattern.matches(target));
        // A network may point a registry's name at its own cache. Any other name could be pointed
        // inwards by whoever owns it, so an admin's list opens only literal addresses.
        let may_be_private = preset.is_some()
            || self.private_hosts.iter().any(|pattern| pattern.covers(target))
            || (by_admin && is_listed && target.address().is_some());
        if patterns(&rules.denied_hosts).any(|pattern| pattern.covers(target)) {
            HostVerdict::Denied
        } else if !may_be_private && target.address().is_some_and(|address| !is_public(address)) {
            HostVerdict::Private
        } else if is_listed
            || preset.is_some_and(|preset| rules.presets.iter().any(|id| id == preset.id))
        {
            HostVerdict::Allowed { may_be_private }
        } else {
            HostVerdict::Unlisted { may_be_private }
        }
    }

    /// The host's own mirror of a registry is a part of that registry's preset.
    pub fn preset_of(&self, target: &Target) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| {
            patterns(preset.hosts).any(|pattern| pattern.matches(target))
                || self.setup.mirrors.iter().any(|mirror| {
                    mirror.preset == preset.id && Target::of(&mirror.url).as_ref() == Some(target)
                })
        })
    }
}
