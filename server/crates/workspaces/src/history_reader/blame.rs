//! Who wrote each line of a file.

use std::collections::HashMap;

use choir_api::{Blame, LineOrigin, WsPath};
use choir_store::CheckpointFilter;

use super::span;
use crate::{HistoryReader, Result};

const SEARCHED_CHECKPOINTS: usize = 10_000;

impl HistoryReader {
    /// With no threads' titles.
    pub async fn blame(&self, path: WsPath) -> Result<Blame> {
        let (store, filter) = (
            &self.context.services.store,
            CheckpointFilter { with_folded: true, ..Default::default() },
        );
        let rows = store.checkpoints(&self.context.info.id, &filter, SEARCHED_CHECKPOINTS).await?;
        let spans = rows.iter().map(span).collect::<Result<Vec<_>>>()?;
        let (text, mut lines) =
            self.context.with_history(move |history| history.blame(&spans, &path)).await?;
        let (mut origins, mut places) = (Vec::new(), HashMap::new());
        for row in lines.iter_mut().flatten() {
            *row = *places.entry(*row).or_insert_with(|| {
                origins
                    .push(LineOrigin { checkpoint: rows[*row].info.clone(), thread_title: None });
                origins.len() - 1
            });
        }
        Ok(Blame { text, lines, origins })
    }
}
