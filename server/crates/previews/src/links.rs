//! One-time links: to a port, and to a frontend in one of its roles.

use std::sync::Arc;

use choir_api::{
    FrontendLink, FrontendRole, FrontendVisit, NewPreview, PreviewLink, Scope, WorkspaceId,
};
use choir_auth::Grant;
use choir_frontends::{Frontend, FrontendError};

use crate::admission::{Pass, Target};
use crate::{PreviewError, Previews};

impl Previews {
    pub fn open(
        &self,
        grant: &Grant,
        workspace: &WorkspaceId,
        NewPreview { port, path }: NewPreview,
    ) -> Result<PreviewLink, PreviewError> {
        if port == 0 {
            return Err(PreviewError::BadPort);
        }
        let host = self.services.hosts.choose(&grant.user.id, format!("{port}-{workspace}"))?;
        Ok(PreviewLink {
            url: self.issue(host, Pass::new(grant, workspace, Target::Port(port)), path)?,
        })
    }

    pub async fn open_frontend(
        &self,
        grant: &Grant,
        frontend: &Arc<Frontend>,
        FrontendVisit { role, path }: FrontendVisit,
    ) -> Result<FrontendLink, PreviewError> {
        let (hosts, name, workspace) =
            (&self.services.hosts, &frontend.name, &frontend.workspace.info.id);
        if frontend.is_desktop {
            self.check_desktops_have_hosts()?;
            (grant.scope == Scope::Session).then_some(()).ok_or(FrontendError::NeedsPerson)?;
        }
        let mut pass = Pass::new(grant, workspace, Target::Frontend(name.clone(), role));
        loop {
            let release_id = frontend.prepare(role).await?;
            let label = match &release_id {
                // A fresh origin, so that nothing that an earlier release left in the browser runs in it.
                Some(release) if frontend.is_desktop && role == FrontendRole::Live => {
                    format!("desktop-{release}")
                }
                _ => format!("{}-{name}-{workspace}", role.name()),
            };
            let host = hosts.choose(&grant.user.id, label)?;
            if frontend.is_desktop {
                pass.desktop =
                    frontend.credential(grant, release_id.as_ref(), hosts.origin(&host)).await?;
                if pass.desktop.is_none() {
                    continue;
                }
            }
            return Ok(FrontendLink { url: self.issue(host, pass, path)?, release_id });
        }
    }

    /// On a shared host name, a page that an earlier app left open could use the desktop's cookie.
    pub fn check_desktops_have_hosts(&self) -> Result<(), PreviewError> {
        self.services.hosts.are_unlimited().then_some(()).ok_or(PreviewError::NoDesktopHosts)
    }
}
