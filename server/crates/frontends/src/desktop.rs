//! The customised desktop: its workspace, and how far it reaches.

use choir_api::{
    CredentialId, CustomDesktop, DESKTOP_FRONTEND, Event, ExecRequest, FrontendRole, NewWorkspace,
    ReleaseId, ReleaseStatus, Scope, User, UserId, WorkspaceId,
};
use choir_store::{Grant, Reach, StoredDesktop};
use choir_workspaces::Workspace;

use crate::{Frontend, FrontendError, Frontends, Result, succession};

const FILES: [(&str, &str); 4] = [
    ("AGENTS.md", include_str!("../template/guide.md")),
    ("public/index.html", include_str!("../template/index.html")),
    ("public/theme.css", include_str!("../template/theme.css")),
    ("public/desktop.js", include_str!("../template/desktop.js")),
];
const MANIFEST: &str = include_str!("../template/choir.toml");
const VERIFIER: &str = "[verifiers.boots]\nfrontend = \"desktop\"\n";
const NO_BROWSER: &str = "# This needs Chromium. Install it on the server, then remove the two marks below.\n# [verifiers.boots]\n# frontend = \"desktop\"\n";

impl Frontends {
    pub async fn desktop(&self, user: &UserId) -> Result<Option<CustomDesktop>> {
        let Some(StoredDesktop { workspace, granted }) = self.services.store.desktop(user).await?
        else {
            return Ok(None);
        };
        let all = self.services.store.releases(&workspace, DESKTOP_FRONTEND).await?;
        let setback = succession::setback(&all).cloned();
        let live = all.iter().find(|one| one.status == ReleaseStatus::Live).cloned();
        Ok(Some(CustomDesktop { workspace_id: workspace, granted, live, setback }))
    }

    /// Makes its workspace, unless there is one.
    pub async fn customise(&self, user: &User) -> Result<CustomDesktop> {
        let (workspaces, _alone) = (&self.services.workspaces, self.customising.lock().await);
        if self.services.store.desktop(&user.id).await?.is_none() {
            let made = workspaces
                .create(user, NewWorkspace { name: "Desktop".into(), ..Default::default() })
                .await?;
            let workspace = workspaces.get(&user.id, &made.id).await?;
            let filled = async {
                self.save_desktop(
                    &user.id,
                    StoredDesktop { granted: vec![made.id.clone()], workspace: made.id },
                )
                .await?;
                fill(&workspace).await
            };
            if let Err(error) = filled.await {
                workspaces.destroy(&workspace).await?;
                return Err(error);
            }
        }
        self.desktop(&user.id).await?.ok_or(FrontendError::NoDesktop)
    }

    pub async fn grant(&self, user: &UserId, wanted: Vec<WorkspaceId>) -> Result<CustomDesktop> {
        let StoredDesktop { workspace, granted: before } =
            self.services.store.desktop(user).await?.ok_or(FrontendError::NoDesktop)?;
        let own = self.services.workspaces.list(user).await?.into_iter().map(|own| own.id);
        let granted: Vec<WorkspaceId> =
            own.filter(|id| *id == workspace || wanted.contains(id)).collect();
        if wanted.iter().any(|id| !granted.contains(id)) {
            return Err(choir_workspaces::WorkspaceError::NotFound("workspace").into());
        }
        if granted != before {
            self.save_desktop(user, StoredDesktop { workspace, granted }).await?;
        }
        self.desktop(user).await?.ok_or(FrontendError::NoDesktop)
    }

    async fn save_desktop(&self, user: &UserId, desktop: StoredDesktop) -> Result<()> {
        let mut changed = self
            .services
            .events
            .begin(user, Event::DesktopChanged { granted: desktop.granted.clone() })
            .await?;
        changed.tx.set_desktop(user, &desktop).await?;
        changed.tx.revoke_live_desktops(user).await?;
        changed.commit().await?;
        self.services.accounts.recheck();
        Ok(())
    }
}

async fn fill(workspace: &std::sync::Arc<Workspace>) -> Result<()> {
    let search = ExecRequest::shell(&format!("command -v {}", choir_verify::BROWSERS.join(" ")));
    let verifier =
        if workspace.exec(&search).await?.exit_code == 0 { VERIFIER } else { NO_BROWSER };
    let mut files = vec![(choir_manifest::FILE, format!("{MANIFEST}\n{verifier}"))];
    files.extend(FILES.map(|(path, text)| (path, text.into())));
    Ok(workspace.files.fill("The desktop as Choir ships it", files).await?)
}

impl Frontend {
    /// What the desktop at `origin` may use the API with. `None` if `release` is no longer live.
    pub async fn credential(
        &self,
        person: &Grant,
        release: Option<&ReleaseId>,
        origin: String,
    ) -> Result<Option<CredentialId>> {
        if person.scope != Scope::Session {
            return Err(FrontendError::NeedsPerson);
        }
        // The write lock comes first, so that no roll-back or change of grants can slip between.
        let (store, mut tx) =
            (&self.services.store, self.services.store.write_for(&person.user.id).await?);
        let (role, workspaces) = match release {
            None => (FrontendRole::Dev, vec![self.workspace.info.id.clone()]),
            Some(release) if self.live_release().await?.is_none_or(|live| live.id != *release) => {
                return Ok(None);
            }
            Some(_) => (
                FrontendRole::Live,
                store.desktop(&person.user.id).await?.ok_or(FrontendError::NoDesktop)?.granted,
            ),
        };
        let credential =
            tx.desktop_credential(&person.credential, role, &Reach { origin, workspaces }).await?;
        tx.commit().await?;
        Ok(Some(credential))
    }
}
