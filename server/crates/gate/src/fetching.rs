//! Requests that the server makes to an address that a user gave. They keep to the gate's rules
//! on addresses, at every redirect.

use std::time::Duration;

use hyper::{Method, StatusCode, header};
use url::Url;

use crate::{Gate, Refusal, Target, root_cause};

const MAX_REDIRECTS: usize = 5;
const FETCH_WITHIN: Duration = Duration::from_secs(20);

impl Gate {
    /// It follows no redirect, and has a time limit that covers the body.
    pub async fn request(
        &self,
        method: Method,
        url: &Url,
    ) -> Result<reqwest::RequestBuilder, Refusal> {
        let target = Target::of(url).filter(|_| ["http", "https"].contains(&url.scheme()));
        let target = target.ok_or_else(|| {
            Refusal::new(
                StatusCode::BAD_REQUEST,
                "Only http:// and https:// addresses can be fetched.",
            )
        })?;
        let route = self
            .route(
                &target,
                url.scheme(),
                self.private_hosts.iter().any(|pattern| pattern.covers(&target)),
            )
            .await?;
        // The name that was checked is the one that is dialled, even if the URL ends it with a dot.
        let mut url = url.clone();
        url.set_host(Some(&target.host)).map_err(|error| Refusal::unreachable(&target, error))?;
        let client = self
            .client(&target, &route, url.as_str())
            .map_err(|error| Refusal::unreachable(&target, root_cause(&error)))?;
        Ok(client
            .request(method, url)
            .timeout(FETCH_WITHIN)
            .header(header::USER_AGENT, choir_api::http::USER_AGENT))
    }

    pub async fn fetch(&self, mut url: Url) -> Result<reqwest::Response, Refusal> {
        for _ in 0..=MAX_REDIRECTS {
            let failed = |error| {
                Refusal::new(
                    StatusCode::BAD_GATEWAY,
                    format!(
                        "{} could not be reached: {}.",
                        url.host_str().unwrap_or_default(),
                        root_cause(&error)
                    ),
                )
            };
            let reply = self.request(Method::GET, &url).await?.send().await.map_err(failed)?;
            let location = reply
                .headers()
                .get(header::LOCATION)
                .and_then(|location| url.join(location.to_str().ok()?).ok());
            match location.filter(|_| reply.status().is_redirection()) {
                Some(next) => url = next,
                None => return Ok(reply),
            }
        }
        Err(Refusal::new(
            StatusCode::BAD_GATEWAY,
            format!("It redirects more than {MAX_REDIRECTS} times. Check the address."),
        ))
    }
}
