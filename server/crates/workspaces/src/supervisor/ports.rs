//! What listens in a workspace's sandbox.

use std::time::Duration;

use choir_api::{Event, OpenPort, headline, limits};
use choir_daemon_rpc::{Sandbox, calls};

use super::Supervisor;

impl Supervisor {
    pub fn ports(&self) -> Vec<OpenPort> {
        self.ports.lock().clone()
    }

    pub(crate) async fn report_ports(&self, sandbox: &Sandbox) {
        let Ok(mut watch) = sandbox.stream(calls::WatchPorts).await else { return };
        while let Ok(ports) = watch.replies.wait().await {
            let short = |one: OpenPort| OpenPort { command: headline(&one.command), ..one };
            self.set_ports(
                ports
                    .into_iter()
                    .filter(|one| !limits::FRONTEND_PORTS.contains(&one.port))
                    .take(limits::OFFERED_PORTS)
                    .map(short)
                    .collect(),
            )
            .await;
            // The daemon keeps a slower pace than this, but is not trusted to.
            tokio::time::sleep(Duration::from_millis(400)).await;
        }
        self.set_ports(Vec::new()).await;
    }

    async fn set_ports(&self, ports: Vec<OpenPort>) {
        if std::mem::replace(&mut *self.ports.lock(), ports.clone()) != ports {
            self.context
                .emit_or_log(Event::PortsChanged {
                    workspace_id: self.context.info.id.clone(),
                    ports,
                })
                .await;
        }
    }
}
