//! The first lines of the files in sight, fetched when the map has come to rest.

use std::collections::HashMap;
use std::time::Duration;

use choir_api::{CheckpointId, NodeKind, endpoints};
use choir_browser::api;
use choir_browser::tasks::{Tasks, effect, sleep};
use choir_desktop::WorkspaceState;
use leptos::prelude::*;

use super::camera::{Camera, Lights};

const REST: Duration = Duration::from_millis(120);
const AT_ONCE: usize = 25;
const KEPT: usize = 2000;

pub struct Preview {
    /// The checkpoint and the line.
    of: (CheckpointId, u32),
    pub text: String,
}

pub type Previews = RwSignal<HashMap<usize, Preview>>;

pub fn follow(
    camera: Camera,
    shown: Signal<Vec<usize>>,
    lights: Memo<Lights>,
    source: Signal<Option<CheckpointId>>,
) -> Previews {
    let (space, previews, tasks, newest) = (
        expect_context::<WorkspaceState>(),
        Previews::default(),
        Tasks::new(),
        StoredValue::new(0_u32),
    );
    effect(move || {
        let (checkpoint, shown) = (source.get()?, shown.get());
        lights.track();
        *newest.write_value() += 1;
        let number = newest.get_value();
        tasks.spawn(async move {
            sleep(REST).await;
            let of = |id: &usize| {
                (checkpoint.clone(), lights.read_untracked().get(id).map_or(0, |light| light.line))
            };
            let is_wanted = |id: &usize| {
                camera.atlas.read_untracked().nodes[*id].kind == NodeKind::File
                    && previews.read_untracked().get(id).is_none_or(|known| known.of != of(id))
            };
            let wanted: Vec<_> = shown
                .into_iter()
                .filter(|_| number == newest.get_value())
                .filter(is_wanted)
                .map(|id| (id, of(&id)))
                .collect();
            for batch in wanted.chunks(AT_ONCE) {
                let query: String = batch
                    .iter()
                    .map(|(id, (_, line))| {
                        format!("&path={}&line={line}", camera.path_of(*id).encoded())
                    })
                    .collect();
                let Ok(texts) =
                    api::call(endpoints::previews(space.id(), &checkpoint).query(&query)).await
                else {
                    return;
                };
                if source.get_untracked().as_ref() == Some(&checkpoint) {
                    let mut known = previews.write();
                    if known.len() > KEPT {
                        known.clear();
                    }
                    known.extend(
                        batch
                            .iter()
                            .cloned()
                            .zip(texts.items)
                            .map(|((id, of), text)| (id, Preview { of, text })),
                    );
                }
            }
        });
        Some(())
    });
    previews
}
