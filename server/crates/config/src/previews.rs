//! Where previews live.

use std::time::Duration;

use anyhow::{Result, bail};
use choir_previews::Naming;
use url::Url;

use crate::table::Values;

#[derive(Clone)]
pub struct PreviewSettings {
    pub naming: Option<Naming>,
    pub page_within: Duration,
}

impl PreviewSettings {
    pub(super) fn of(values: &Values) -> Result<Self> {
        let desktop = values.public_url.as_ref().and_then(Url::host_str);
        let is_desktops = |name: &&String| *name == "localhost" || Some(name.as_str()) == desktop;
        if let Some(name) = values.preview_hosts.iter().flatten().find(is_desktops) {
            bail!(
                "`preview_hosts` has {name}, but a preview cannot share the desktop's host name."
            );
        }
        let naming = match (values.preview_domain.clone(), values.preview_hosts.clone()) {
            (Some(_), Some(_)) => bail!("Set `preview_domain` or `preview_hosts`, not both."),
            (domain, names) => domain.map(Naming::Beneath).or(names.map(Naming::Fixed)),
        };
        Ok(Self { naming, page_within: values.preview_page_seconds })
    }
}
