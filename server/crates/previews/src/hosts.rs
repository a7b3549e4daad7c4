//! The host name that each preview gets.

use std::collections::HashMap;

use choir_api::{UserId, WorkspaceId};
use parking_lot::Mutex;
use url::Url;

#[derive(Clone)]
pub enum Naming {
    /// Each preview has a name of its own beneath this one.
    Beneath(String),
    /// Previews take turns on these.
    Fixed(Vec<String>),
}

/// A fixed name, and the port that it was last opened for.
type Turn = (String, Option<(WorkspaceId, u16)>);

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
            label.split_once('-').is_some_and(|(port, id)| {
                port.parse::<u16>().is_ok() && id.bytes().all(|byte| byte.is_ascii_hexdigit())
            })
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

    pub(crate) fn take_turns(&self) -> bool {
        matches!(self.naming, Some(Naming::Fixed(_)))
    }

    pub(crate) fn choose(
        &self,
        user: &UserId,
        workspace: &WorkspaceId,
        port: u16,
    ) -> Option<String> {
        match self.naming.as_ref()? {
            Naming::Beneath(domain) => Some(format!("{port}-{workspace}.{domain}")),
            Naming::Fixed(names) => {
                let (target, mut all) = (Some((workspace.clone(), port)), self.turns.lock());
                let turns = all
                    .entry(user.clone())
                    .or_insert_with(|| names.iter().map(|name| (name.clone(), None)).collect());
                let (name, _) =
                    turns.remove(turns.iter().position(|(_, other)| *other == target).unwrap_or(0));
                turns.push((name.clone(), target));
                Some(name)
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
