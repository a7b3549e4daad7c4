//! Telling the replay which files a run touches.

use std::collections::HashSet;

use choir_api::{Event, Touch, TouchKind, WsPath};
use choir_daemon_rpc::{Exchange, TouchQuery, calls};

use super::Toolbox;
use crate::Result;

/// Past this, a command's reads are not told, and its writes only when its turn ends.
const TOUCHES_A_COMMAND: usize = 2000;

/// Kept from one command to the next, because setting its watches takes time.
#[derive(Default)]
pub struct TouchWatch {
    exchange: Option<Exchange<calls::WatchTouches>>,
    told: HashSet<(WsPath, TouchKind)>,
}

impl TouchWatch {
    /// A sandbox that cannot watch still runs the command.
    async fn ask(&mut self, query: TouchQuery) -> Option<Vec<Touch>> {
        let mut exchange = self.exchange.take()?;
        exchange.send(&query).await.ok()?;
        let touches = exchange.replies.next().await.ok()?;
        self.exchange = Some(exchange);
        Some(touches)
    }
}

impl Toolbox {
    pub(super) async fn touch(
        &self,
        path: &WsPath,
        kind: TouchKind,
        lines: Option<(usize, usize)>,
    ) -> Result<()> {
        let lines = lines.map(|(first, last)| (first as u32, last as u32)).into_iter().collect();
        self.tell_touches(vec![Touch { lines, ..Touch::new(path.clone(), kind) }]).await
    }

    pub(super) async fn begin_watching(&self) {
        let mut watch = self.touch_watch.lock().await;
        if watch.exchange.is_none() {
            watch.exchange = self.sandbox.stream(calls::WatchTouches).await.ok();
        }
        watch.told.clear();
        watch.ask(TouchQuery::Begin).await;
    }

    /// What the command has touched since this was last called.
    pub(super) async fn report_touches(&self) -> Result<()> {
        let mut watch = self.touch_watch.lock().await;
        let mut touches = watch.ask(TouchQuery::Report).await.unwrap_or_default();
        let told = &mut watch.told;
        touches.retain(|touch| {
            told.len() < TOUCHES_A_COMMAND && told.insert((touch.encoded_path.clone(), touch.kind))
        });
        self.tell_touches(touches).await
    }

    async fn tell_touches(&self, touches: Vec<Touch>) -> Result<()> {
        if touches.is_empty() {
            return Ok(());
        }
        self.emit(Event::FilesTouched { run_id: self.run.id.clone(), touches }).await
    }
}
