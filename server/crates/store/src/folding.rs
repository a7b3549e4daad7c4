//! Once a run has ended, each stretch of its streamed text is one row, at its last piece's position.
//!
//! The row remembers where its pieces were cut, so a reader's cursor still means what it did.

use choir_api::{Envelope, RunId, UserId};
use sqlx::any::AnyRow;

use crate::columns::Columns;
use crate::events::read_envelope;
use crate::{Result, Store, Tx, event_versions, query};

/// The furthest that a piece lies before its row.
pub(crate) const SPAN: i64 = 2000;
const TEXT_BYTES: usize = 256 * 1024;
const ROWS_AT_ONCE: i64 = 2000;

/// How far before the row's own its position and its time are, and its length in bytes.
type Piece = (i64, i64, usize);

/// The events that a row stands for.
pub(crate) fn unfolded(row: &AnyRow) -> Result<Vec<Envelope>> {
    let mut whole = read_envelope(row)?;
    let pieces: Option<Vec<Piece>> = row.json("pieces").ok().flatten();
    let Some((pieces, text)) = pieces.zip(whole.event.streamed_text()) else {
        return Ok(vec![whole]);
    };
    let (text, mut start) = (std::mem::take(text), 0);
    let piece = |(before, earlier, length): Piece| {
        let mut piece =
            Envelope { cursor: whole.cursor - before, at: whole.at - earlier, ..whole.clone() };
        *piece.event.streamed_text()? = text.get(start..start + length)?.into();
        start += length;
        Some(piece)
    };
    Ok(pieces.into_iter().filter_map(piece).collect())
}

/// As one event, at the last one's cursor.
pub(crate) fn joined(mut pieces: Vec<Envelope>) -> Option<Envelope> {
    let texts = pieces.iter_mut().filter_map(|piece| piece.event.streamed_text());
    let text: String = texts.map(std::mem::take).collect();
    let mut last = pieces.pop()?;
    last.event.streamed_text().into_iter().for_each(|own| own.clone_from(&text));
    Some(last)
}

fn length(piece: &mut Envelope) -> Option<usize> {
    piece.event.streamed_text().map(|text| text.len())
}

/// Runs of two or more events that differ only in their text.
fn stretches(rows: &[AnyRow]) -> Result<Vec<Vec<Envelope>>> {
    let (mut all, mut open) = (Vec::<Vec<Envelope>>::new(), None);
    for row in rows {
        let mut piece = read_envelope(row)?;
        let Some(bytes) =
            length(&mut piece).filter(|_| matches!(row.json("pieces"), Ok(None::<()>)))
        else {
            open = None;
            continue;
        };
        let mut stream = piece.event.clone();
        stream.streamed_text().map(String::clear);
        match (&mut open, all.last_mut()) {
            (Some((same, total)), Some(stretch))
                if *same == stream
                    && *total < TEXT_BYTES
                    && piece.cursor - stretch[0].cursor <= SPAN =>
            {
                *total += bytes;
                stretch.push(piece);
            }
            _ => {
                open = Some((stream, bytes));
                all.push(vec![piece]);
            }
        }
    }
    all.retain(|stretch| stretch.len() > 1);
    Ok(all)
}

impl Store {
    /// In steps, so that no other writer waits long.
    pub async fn fold_output(&self, user: &UserId, run: &RunId) -> Result<()> {
        const NEXT: &str =
            "SELECT * FROM events WHERE run_id = $1 AND position > $2 ORDER BY position LIMIT $3";
        let mut after = 0;
        loop {
            let next = query(NEXT).bind(run.as_str()).bind(after).bind(ROWS_AT_ONCE);
            let rows = next.fetch_all(&self.readers).await?;
            let stretches = stretches(&rows)?;
            if !stretches.is_empty() {
                let mut tx = self.write_for(user).await?;
                for stretch in stretches {
                    tx.fold(run, stretch).await?;
                }
                tx.commit().await?;
            }
            match rows.get(ROWS_AT_ONCE as usize - 1) {
                Some(last) => after = read_envelope(last)?.cursor,
                None => return Ok(()),
            }
        }
    }
}

impl Tx {
    async fn fold(&mut self, run: &RunId, mut stretch: Vec<Envelope>) -> Result<()> {
        const KEEP: &str = "UPDATE events SET body = $1, pieces = $2, version = $5 WHERE run_id = $3 AND position = $4 AND pieces IS NULL";
        const DROP: &str =
            "DELETE FROM events WHERE run_id = $1 AND position >= $2 AND position < $3";
        let (first, Some(&Envelope { cursor, at, .. })) = (stretch[0].cursor, stretch.last())
        else {
            return Ok(());
        };
        let piece = |one: &mut Envelope| Some((cursor - one.cursor, at - one.at, length(one)?));
        let pieces: Vec<Piece> = stretch.iter_mut().filter_map(piece).collect();
        let body = serde_json::to_string(&joined(stretch).map(|whole| whole.event))?;
        let keep = query(KEEP).bind(body).bind(serde_json::to_string(&pieces)?);
        // Another node may have folded it meanwhile.
        if self.run(keep.bind(run.as_str()).bind(cursor).bind(event_versions::CURRENT)).await? {
            self.run(query(DROP).bind(run.as_str()).bind(first).bind(cursor)).await?;
        }
        Ok(())
    }
}
