//! Projects: the workspaces whose repository the bot may work on for a user.

use choir_api::{Project, ProjectSettings, User, WorkspaceId};

use crate::{Identity, Result, TaskError, Tasks};

impl Tasks {
    pub async fn projects(&self, user: &User) -> Result<Vec<Project>> {
        let (bot, mut all) = (self.bot()?, Vec::new());
        for workspace in self.services.workspaces.list(&user.id).await? {
            let url = workspace.clone_url.filter(|_| workspace.copy_of.is_none());
            let repository = url.and_then(|url| bot.site.repository_at(&url));
            if let Some(repository) = repository
                .filter(|one| user.admin || bot.repositories.contains(&one.to_lowercase()))
            {
                all.push(Project {
                    name: workspace
                        .name
                        .to_lowercase()
                        .split_whitespace()
                        .collect::<Vec<_>>()
                        .join("-"),
                    settings: self.services.store.project_settings(&workspace.id).await?,
                    workspace_id: workspace.id,
                    repository,
                });
            }
        }
        Ok(all)
    }

    /// By its name or id, or else by its repository. `within` narrows where it may be.
    pub async fn project(
        &self,
        user: &User,
        wanted: &str,
        within: Option<&[WorkspaceId]>,
    ) -> Result<Project> {
        let (mut all, wanted) = (self.projects(user).await?, wanted.to_lowercase());
        all.retain(|one| within.is_none_or(|granted| granted.contains(&one.workspace_id)));
        let mut found: Vec<_> =
            all.iter().filter(|one| one.name == wanted || one.workspace_id.0 == wanted).collect();
        if found.is_empty() {
            found.extend(all.iter().filter(|one| {
                format!("/{}", one.repository.to_lowercase()).ends_with(&format!("/{wanted}"))
            }));
        }
        let names = || all.iter().map(|one| one.name.as_str()).collect::<Vec<_>>().join(", ");
        Err(TaskError::Refused(match found[..] {
            [only] => return Ok(only.clone()),
            [] if all.is_empty() => "You have no project here. A project is a workspace cloned from a repository that the bot may use.".into(),
            [] => format!("There is no such project. Yours are: {}.", names()),
            _ => format!("Several projects fit. Name one by its workspace's id: {}.", found.iter().map(|one| one.workspace_id.as_str()).collect::<Vec<_>>().join(", ")),
        }))
    }

    pub async fn set_up(
        &self,
        workspace: &WorkspaceId,
        settings: ProjectSettings,
    ) -> Result<ProjectSettings> {
        let filled = |text: Option<String>| {
            text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
        };
        let settings = ProjectSettings {
            bot_name: filled(settings.bot_name),
            bot_email: filled(settings.bot_email),
            agent: filled(settings.agent),
        };
        self.identity(&settings)?;
        settings
            .agent
            .as_deref()
            .map(choir_api::checked_name)
            .transpose()
            .map_err(choir_workspaces::WorkspaceError::from)?;
        let mut tx = self.services.store.write_for_key(workspace.as_str()).await?;
        tx.set_project_settings(workspace, &settings).await?;
        tx.commit().await?;
        Ok(settings)
    }

    pub(crate) fn identity(&self, settings: &ProjectSettings) -> Result<Identity> {
        let Identity { name, email } = &self.bot()?.identity;
        Identity::checked(
            settings.bot_name.as_ref().unwrap_or(name),
            settings.bot_email.as_ref().unwrap_or(email),
        )
        .map_err(|why| TaskError::Refused(why.into()))
    }
}
