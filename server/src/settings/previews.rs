//! Where previews live.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, bail};
use choir_previews::Naming;
use url::{Host, Url};

use super::COUNT;
use super::sources::Sources;

#[derive(Clone)]
pub struct PreviewSettings {
    pub naming: Option<Naming>,
    pub page_within: Duration,
}

impl PreviewSettings {
    pub fn read(given: &Sources, public_url: Option<&Url>) -> Result<Self> {
        let name = |text: &str| match Host::parse(text.trim()) {
            Ok(Host::Domain(name))
                if name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
                    && !name.starts_with('.') =>
            {
                Ok(name)
            }
            _ => Err(
                "it must be a host name with no scheme, port or `*`, such as previews.example.com",
            ),
        };
        let fixed = |text: &str| {
            let names = text.split(',').map(name).collect::<Result<Vec<_>, _>>()?;
            let is_desktops = |name: &String| {
                name == "localhost" || Some(name.as_str()) == public_url.and_then(Url::host_str)
            };
            if names.iter().any(is_desktops) {
                Err("a preview cannot share the desktop's host name")
            } else {
                Ok(names)
            }
        };
        let naming =
            match (given.read("preview_domain", name)?, given.read("preview_hosts", fixed)?) {
                (Some(_), Some(_)) => bail!("Set `preview_domain` or `preview_hosts`, not both."),
                (domain, names) => domain.map(Naming::Beneath).or(names.map(Naming::Fixed)),
            };
        let seconds = given.parsed("preview_page_seconds", COUNT)?.map_or(30, NonZeroU32::get);
        Ok(Self { naming, page_within: Duration::from_secs(seconds.into()) })
    }
}
