//! A checkpoint's files drawn as a tree, for Map and Replay.

mod atlas;
mod camera;
mod node;
mod previews;
mod view;

use choir_api::{CheckpointId, RunId, endpoints};
use choir_browser::api::{self, Outcome};
use choir_desktop::WorkspaceState;

pub use self::camera::{Camera, Light, Lights};
pub use self::view::Mindmap;

/// The newest checkpoint, or the last before an event.
pub async fn checkpoint_before(
    space: WorkspaceState,
    moment: Option<(RunId, i64)>,
) -> Outcome<Option<CheckpointId>> {
    let of_run = moment
        .map(|(run, cursor)| format!("&all=true&cursor={cursor}&run={}", api::encoded(&run.0)));
    let route = endpoints::list_checkpoints(space.id())
        .query(format!("limit=1{}", of_run.unwrap_or_default()));
    Ok(api::call(&route).await?.items.pop().map(|checkpoint| checkpoint.id))
}
