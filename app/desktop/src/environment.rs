//! Following a workspace's environment.

use choir_api::{Driver, Environment, Event, WorkspaceId, endpoints};
use choir_browser::api;
use choir_browser::tasks::Fetched;

use crate::Desktop;

/// Fetched again whenever it may have changed.
pub fn follow(desktop: Desktop, id: WorkspaceId) -> Fetched<Environment> {
    let route = endpoints::get_environment(&id);
    let environment = Fetched::new(move || api::call(route.clone()));
    desktop.live.listen(move |envelope| {
        let matters = match &envelope.event {
            Event::RunChanged { run, .. } => run.driver == Driver::Environment,
            event => matches!(
                event,
                Event::CheckpointCreated { .. }
                    | Event::EnvironmentChanged { .. }
                    | Event::RulesChanged { .. }
                    | Event::SandboxChanged { .. }
                    | Event::WorkspaceChanged { .. }
            ),
        };
        if matters && envelope.event.workspace_id() == Some(&id) {
            environment.refresh();
        }
    });
    environment
}
