//! Why a request did not reach its app, or got no answer from it.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use choir_api::{Diagnosis, FrontendRole, Hop, format};
use choir_daemon_rpc::calls;
use choir_frontends::ServeError;
use choir_workspaces::Workspace;

const OUTPUT_WITHIN: Duration = Duration::from_secs(2);
const OUTPUT_CHARS: usize = 8000;
const REOPEN: &str = "Open it again from Preview, in the Choir desktop.";

pub struct Failure {
    pub status: StatusCode,
    pub diagnosis: Diagnosis,
    /// In a frame, that means a browser which keeps no cookie there.
    pub is_cookieless: bool,
}

impl Failure {
    fn new(
        status: StatusCode,
        hop: Hop,
        title: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self {
            status,
            is_cookieless: false,
            diagnosis: Diagnosis {
                hop,
                title: title.into(),
                advice: advice.into(),
                output: String::new(),
            },
        }
    }

    pub(crate) fn used_link() -> Self {
        Self::new(
            StatusCode::UNAUTHORIZED,
            Hop::SignIn,
            "This link has been used or has expired",
            REOPEN,
        )
    }

    pub(crate) fn signed_out() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, Hop::SignIn, "This preview is private", REOPEN)
    }

    pub(crate) fn cookieless() -> Self {
        Self { is_cookieless: true, ..Self::signed_out() }
    }

    pub(crate) fn from_elsewhere() -> Self {
        Self::new(
            StatusCode::FORBIDDEN,
            Hop::SignIn,
            "Another site cannot use this preview",
            "Only the pages of its own workspace can.",
        )
    }

    pub(crate) fn unframed() -> Self {
        Self::new(
            StatusCode::FORBIDDEN,
            Hop::SignIn,
            "A customised desktop runs only in its frame",
            "Open Choir at its own address.",
        )
    }

    pub(crate) fn not_serving(
        frontend: &str,
        role: FrontendRole,
        ServeError { hop, reason, output }: ServeError,
    ) -> Self {
        let status = if hop == Hop::Sandbox {
            StatusCode::SERVICE_UNAVAILABLE
        } else {
            StatusCode::BAD_GATEWAY
        };
        Self {
            status,
            is_cookieless: false,
            diagnosis: Diagnosis {
                hop,
                title: format!("The {} role of {frontend} is not serving", role.name()),
                advice: reason,
                output,
            },
        }
    }

    pub(crate) fn service_worker() -> Self {
        Self::new(
            StatusCode::FORBIDDEN,
            Hop::SignIn,
            "This preview cannot have a service worker",
            "It would outlast the app on a shared host name. Set `preview_domain` on the server.",
        )
    }

    pub(crate) fn sandbox(cause: impl ToString) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            Hop::Sandbox,
            "The sandbox cannot be reached",
            cause.to_string(),
        )
    }

    pub(crate) fn closed(port: u16) -> Self {
        Self::new(
            StatusCode::BAD_GATEWAY,
            Hop::Port,
            format!("Nothing is listening on port {port}"),
            "The sandbox is running. Start the app in Terminal, or check which port it uses.",
        )
    }

    pub(crate) fn cut_off(port: u16) -> Self {
        Self::new(
            StatusCode::BAD_GATEWAY,
            Hop::App,
            format!("The app on port {port} hung up"),
            "It took the request, and closed the connection with no answer. It may have crashed.",
        )
    }

    pub(crate) fn not_http(port: u16) -> Self {
        Self::new(
            StatusCode::BAD_GATEWAY,
            Hop::App,
            format!("The app on port {port} does not speak HTTP"),
            "A preview needs plain HTTP. If the app serves HTTPS, turn that off.",
        )
    }

    pub(crate) fn silent(port: u16, waited: Duration) -> Self {
        let advice = format!(
            "It sent nothing for {}. It may be stuck, or still building.",
            format::span(waited.as_secs())
        );
        Self::new(
            StatusCode::GATEWAY_TIMEOUT,
            Hop::App,
            format!("The app on port {port} is not answering"),
            advice,
        )
    }

    pub(crate) fn blank(port: u16, status: StatusCode) -> Self {
        Self::new(
            status,
            Hop::App,
            format!("The app on port {port} answered {status}"),
            "It sent no page with that. Its output may say why.",
        )
    }

    pub(crate) async fn with_output(mut self, workspace: &Arc<Workspace>, port: u16) -> Self {
        let output =
            async { workspace.sandbox().await.ok()?.call(calls::LastOutput(port)).await.ok() };
        if self.diagnosis.hop != Hop::Sandbox
            && let Ok(Some(output)) = tokio::time::timeout(OUTPUT_WITHIN, output).await
        {
            self.diagnosis.output = output.chars().take(OUTPUT_CHARS).collect();
        }
        self
    }
}
