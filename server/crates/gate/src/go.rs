//! Go's module proxy. It redirects some downloads to a host that also serves anyone's bucket, so the
//! gate follows that redirect itself, and the sandbox needs no leave to reach that host.

use std::io;

use futures::TryStreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::{Request, StatusCode, header};
use url::Url;

use crate::dial::Route;
use crate::{EgressPolicy, Gate, Refusal, Response, Target, only, root_cause};

pub const ROUTE: &str = "/go/";
const PROXY: &str = "proxy.golang.org";
const STORAGE: &str = "storage.googleapis.com";

impl Gate {
    pub(crate) async fn go_module(
        &self,
        policy: &impl EgressPolicy,
        request: Request<Incoming>,
    ) -> Result<Response, Refusal> {
        let target = Target { host: PROXY.into(), port: 443 };
        let (route, _) = self.pass(policy, &target, "https").await?;
        let url = format!("https://{PROXY}/{}", &request.uri().path()[ROUTE.len()..]);
        let mut reply = self.get(&target, &route, &url).await?;
        let location =
            reply.headers().get(header::LOCATION).and_then(|it| Url::parse(it.to_str().ok()?).ok());
        let storage = Target { host: STORAGE.into(), port: 443 };
        if let Some(url) = location
            .filter(|url| url.scheme() == "https" && Target::of(url).as_ref() == Some(&storage))
        {
            reply = self
                .get(&storage, &self.route(&storage, "https", true).await?, url.as_str())
                .await?;
        }
        let (status, headers): (StatusCode, _) =
            (reply.status(), only(reply.headers(), &["content-", "location"]));
        let body = reply.bytes_stream().map_ok(Frame::data).map_err(io::Error::other);
        let mut response = Response::new(StreamBody::new(body).boxed_unsync());
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    async fn get(
        &self,
        target: &Target,
        route: &Route,
        url: &str,
    ) -> Result<reqwest::Response, Refusal> {
        let failed = |error| Refusal::unreachable(target, root_cause(&error));
        self.client(target, route, url).map_err(failed)?.get(url).send().await.map_err(failed)
    }
}
