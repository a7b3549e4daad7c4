//! The host name that each preview gets.

use std::collections::HashMap;

use choir_api::UserId;
use parking_lot::Mutex;
use url::Url;

use crate::PreviewError;

const ID_CHARS: usize = 32;

#[derive(Clone)]
pub enum Naming {
    /// Each preview has a name of its own beneath this one.
    Beneath(String),
    /// Previews take turns on these.
    Fixed(Vec<String>),
}

/// A fixed name, and the label of what it was last opened for.
type Turn = (String, Option<String>);

pub struct Hosts {
    desktop: Url,
    naming: Option<Naming>,
    /// Oldest first.
    turns: Mutex<HashMap<UserId, Vec<Turn>>>,
}

impl Hosts {
    /// Browsers find any name beneath `localhost` with no DNS.
    pub fn new(desktop: Url, naming: Option<Naming>) -> Self {
        let is_local =
            desktop.host_str().is_some_and(|host| host.rsplit('.').next() == Some("localhost"));
        let naming = naming.or_else(|| is_local.then(|| Naming::Beneath("localhost".into())));
        Self { desktop, naming, turns: Mutex::default() }
    }

    pub(crate) fn includes(&self, host: &str) -> bool {
        let is_label = |label: &str| {
            let is_kind = |kind: &str| {
                kind.parse::<u16>().is_ok() || ["dev", "live", "desktop"].contains(&kind)
            };
            let is_id =
                |id: &str| id.len() == ID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            label.split('-').next().is_some_and(is_kind)
                && label.rsplit('-').next().is_some_and(is_id)
        };
        self.desktop.host_str() != Some(host)
            && match &self.naming {
                Some(Naming::Beneath(domain)) => host
                    .split_once('.')
                    .is_some_and(|(label, rest)| rest == domain && is_label(label)),
                Some(Naming::Fixed(names)) => names.iter().any(|name| name == host),
                None => false,
            }
    }

    pub(crate) fn are_secure(&self) -> bool {
        self.desktop.scheme() == "https"
    }

    /// The port and the workspace of a preview, where its origin says them.
    pub(crate) fn port_at<'a>(&self, origin: &'a str) -> Option<(u16, &'a str)> {
        let host = origin.split_once("://")?.1.split(':').next()?;
        let is_ours = self.are_unlimited() && self.includes(host) && self.origin(host) == origin;
        let (port, workspace) = host.split('.').next().filter(|_| is_ours)?.split_once('-')?;
        Some((port.parse().ok()?, workspace))
    }

    pub(crate) fn take_turns(&self) -> bool {
        matches!(self.naming, Some(Naming::Fixed(_)))
    }

    pub(crate) fn are_unlimited(&self) -> bool {
        matches!(self.naming, Some(Naming::Beneath(_)))
    }

    pub(crate) fn choose(&self, user: &UserId, label: String) -> Result<String, PreviewError> {
        match self.naming.as_ref().ok_or(PreviewError::NoHosts)? {
            Naming::Beneath(domain) => Ok(format!("{label}.{domain}")),
            Naming::Fixed(names) => {
                let (target, mut all) = (Some(label), self.turns.lock());
                let turns = all
                    .entry(user.clone())
                    .or_insert_with(|| names.iter().map(|name| (name.clone(), None)).collect());
                let (name, _) =
                    turns.remove(turns.iter().position(|(_, other)| *other == target).unwrap_or(0));
                turns.push((name.clone(), target));
                Ok(name)
            }
        }
    }

    /// With the desktop's own scheme and port.
    pub(crate) fn origin(&self, host: &str) -> String {
        let port = self.desktop.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{host}{port}", self.desktop.scheme())
    }

    pub(crate) fn desktop(&self) -> String {
        self.desktop.origin().ascii_serialization()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_localhost_has_names_for_previews_unasked() {
        let (user, label) = (UserId("u".into()), format!("3000-{}", "a".repeat(ID_CHARS)));
        let local = Hosts::new("http://localhost:7000".parse().unwrap(), None);
        let host = local.choose(&user, label.clone()).unwrap();
        assert_eq!(local.origin(&host), format!("http://{label}.localhost:7000"));
        assert!(local.includes(&host));
        for other in ["localhost", "www.localhost", "3000-a.localhost", &format!("{host}.com")] {
            assert!(!local.includes(other), "{other}");
        }
        let public = Hosts::new("https://example.com".parse().unwrap(), None);
        assert!(matches!(public.choose(&user, label), Err(PreviewError::NoHosts)));
    }

    #[test]
    fn the_fixed_name_that_was_opened_longest_ago_passes_on() {
        let names = Naming::Fixed(vec!["a".into(), "b".into()]);
        let hosts = Hosts::new("https://example.com".parse().unwrap(), Some(names));
        let open = |label: &str| hosts.choose(&UserId("u".into()), label.into()).unwrap();
        assert_eq!(["1", "2", "1", "3", "1"].map(open), ["a", "b", "a", "b", "a"]);
    }
}
