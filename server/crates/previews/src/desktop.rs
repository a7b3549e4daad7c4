//! What is different on a customised desktop's host: Choir answers the API there.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use choir_auth::Grant;

use crate::{Previews, headers};

pub enum DesktopCall {
    Granted(Box<Grant>),
    FromElsewhere,
    /// It was replaced, rolled back or granted other workspaces.
    Lapsed,
}

impl Previews {
    /// `None` unless this request has a desktop's cookie. Any node can say.
    pub async fn desktop_call(&self, host: &str, request: &HeaderMap) -> Option<DesktopCall> {
        let pass = self.unseal(host, headers::pass_in(request)?)?;
        let credential = pass.desktop.as_ref()?;
        self.services.store.grant_of(&pass.credential).await.ok()??;
        let is_own = match headers::text(request, "sec-fetch-site") {
            Some(site) => site == "same-origin",
            None => request
                .get(header::ORIGIN)
                .is_some_and(|origin| *origin == self.services.hosts.origin(host)),
        };
        if !is_own {
            return Some(DesktopCall::FromElsewhere);
        }
        let grant = self.services.store.grant_of(credential).await.ok().flatten();
        Some(grant.map_or(DesktopCall::Lapsed, |grant| DesktopCall::Granted(Box::new(grant))))
    }
}

pub fn confine(reply: &mut HeaderMap, origin: &str) {
    let policy = format!(
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; connect-src 'self' data: blob: {}; frame-src https: http:; form-action 'self'",
        origin.replacen("http", "ws", 1)
    );
    if let Ok(policy) = HeaderValue::try_from(policy) {
        reply.append(header::CONTENT_SECURITY_POLICY, policy);
    }
    // Asks for a process of its own, so that an endless loop cannot freeze the frame.
    reply.insert(HeaderName::from_static("origin-agent-cluster"), HeaderValue::from_static("?1"));
}
