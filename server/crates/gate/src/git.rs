//! The workspace's own repository. git is sent here by `insteadOf`, and the login is added to
//! requests for that one repository.

use std::io;

use choir_api::{Contact, ContactOutcome};
use futures::TryStreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::{Method, Request, StatusCode, header};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::dial::{CONNECT_WITHIN, Route};
use crate::proxy::outcome_of;
use crate::{EgressPolicy, Gate, Refusal, Response, Target, only, root_cause, whole};

pub const ROUTE: &str = "/git/repository";
const MAX_BYTES: usize = 2000;
const FORGES: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];

/// A user name, a colon, and a password or token.
pub type Login = SecretString;

pub struct Repository {
    /// With no login in it.
    pub url: String,
    pub login: Option<Login>,
    pub may_be_private: bool,
    target: Target,
}

impl Repository {
    /// Takes any login out of the URL. The error never quotes it.
    pub fn parse(url: &str, token: Option<&str>) -> Result<Self, &'static str> {
        let token = token.map(str::trim).filter(|token| !token.is_empty());
        if url.len().max(token.map_or(0, str::len)) > MAX_BYTES {
            return Err("A repository's URL and token can each be 2,000 bytes.");
        }
        let fits = |url: &Url| {
            ["http", "https"].contains(&url.scheme())
                && url.query().is_none()
                && url.fragment().is_none()
        };
        let refusal =
            "Give the repository as an https:// URL with no query, or as git@host:owner/name.git.";
        let mut url = Url::parse(&over_https(url.trim())).ok().filter(fits).ok_or(refusal)?;
        let [user, password] = [url.username(), url.password().unwrap_or_default()]
            .map(|part| percent_decode_str(part).decode_utf8_lossy());
        let login = match (token, user.is_empty()) {
            (Some(token), true) => Some(format!("x-access-token:{token}")),
            (Some(token), false) => Some(format!("{user}:{token}")),
            (None, true) if password.is_empty() => None,
            (None, _) => Some(format!("{user}:{password}")),
        };
        url.set_username("").and(url.set_password(None)).or(Err(refusal))?;
        let target = Target::of(&url).ok_or(refusal)?;
        Ok(Self {
            url: url.as_str().trim_end_matches('/').into(),
            login: login.map(Into::into),
            may_be_private: false,
            target,
        })
    }

    /// What is common to its spellings with and without `.git`.
    pub(crate) fn stem(&self) -> &str {
        self.url.strip_suffix(".git").unwrap_or(&self.url)
    }
}

/// ssh cannot pass the gate, and forges serve the same path over HTTPS.
fn over_https(url: &str) -> String {
    let parts = match url.strip_prefix("ssh://") {
        Some(rest) => rest.split_once('/'),
        None => {
            url.split_once(':').filter(|(place, _)| place.contains('@') && !place.contains('/'))
        }
    };
    let Some((place, path)) = parts else { return url.into() };
    let host = place.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    format!("https://{host}/{}", path.trim_start_matches('/'))
}

/// The starts of addresses, and what git is to use instead. It takes the longest that fits.
pub(crate) fn rewrites(gate: &str, own: Option<&Repository>) -> Vec<(String, String)> {
    let over_ssh = |host: &str, path: &str, to: String| {
        [format!("git@{host}:{path}"), format!("ssh://git@{host}/{path}")]
            .map(|from| (from, to.clone()))
    };
    let mut all = Vec::new();
    if let Some((own, url)) = own.and_then(|own| Some((own, Url::parse(own.stem()).ok()?))) {
        let (host, to) = (url.host_str().unwrap_or_default(), format!("{gate}{ROUTE}"));
        all.push((own.stem().into(), to.clone()));
        all.extend(over_ssh(host, url.path().trim_start_matches('/'), to));
        all.extend(over_ssh(host, "", format!("{}/", url.origin().ascii_serialization())));
    }
    all.extend(FORGES.iter().flat_map(|host| over_ssh(host, "", format!("https://{host}/"))));
    all
}

/// Whether it is one of git's own requests, which no other repository's URL can turn into.
fn is_gits_own(rest: &str) -> bool {
    let Some(path) = rest.strip_prefix(".git").unwrap_or(rest).strip_prefix('/') else {
        return false;
    };
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
    };
    let is_object =
        path.strip_prefix("objects/").is_some_and(|names| names.split('/').all(is_name));
    is_object
        || [
            "info/refs",
            "info/refs?service=git-upload-pack",
            "info/refs?service=git-receive-pack",
            "git-upload-pack",
            "git-receive-pack",
            "HEAD",
        ]
        .contains(&path)
}

fn redirect(location: &str) -> Response {
    let mut response = whole(StatusCode::TEMPORARY_REDIRECT, "text/plain", "");
    response
        .headers_mut()
        .extend(location.parse().ok().map(|location| (header::LOCATION, location)));
    response
}

impl Gate {
    pub(crate) async fn git(
        &self,
        policy: &impl EgressPolicy,
        connection: u32,
        request: Request<Incoming>,
    ) -> Result<Response, Refusal> {
        let repository = policy.repository().ok_or_else(|| {
            Refusal::forbidden("This workspace was not cloned from a repository.")
        })?;
        let Repository { target, .. } = repository;
        let rest = request.uri().path_and_query().map_or("", |path| &path.as_str()[ROUTE.len()..]);
        let url = format!("{}{rest}", repository.stem());
        // Before a large push git sends an empty one, of four bytes, to try the login.
        let is_probe =
            request.headers().get(header::CONTENT_LENGTH).is_some_and(|length| length == "4")
                && !request.headers().contains_key(header::TRANSFER_ENCODING);
        let is_post = rest.ends_with("-pack") && !rest.contains('?');
        let is_push = rest.ends_with("/git-receive-pack") && !is_probe;
        // `insteadOf` also catches a repository whose name only starts the same. It goes the usual way.
        if !is_gits_own(rest)
            || request.method() != if is_post { Method::POST } else { Method::GET }
        {
            return Ok(redirect(&url));
        } else if is_push {
            policy.admit_push(connection, &repository.url).await?;
        }

        let may_be_private = repository.may_be_private
            || self.private_hosts.iter().any(|pattern| pattern.covers(target));
        let route =
            self.route(target, url.split(':').next().unwrap_or_default(), may_be_private).await;
        let outcome = outcome_of(
            &route,
            if is_push { ContactOutcome::Pushed } else { ContactOutcome::Allowed },
        );
        policy.record(Contact { host: target.to_string(), outcome }).await?;
        let failed = |error: reqwest::Error| Refusal::unreachable(target, root_cause(&error));
        let headers = only(
            request.headers(),
            &["accept", "content-type", "content-encoding", "git-protocol", "user-agent"],
        );
        let mut onward = self
            .client(target, &route?, &url)
            .map_err(failed)?
            .request(request.method().clone(), &url)
            .headers(headers);
        let login = match &repository.login {
            None => policy
                .account_token(repository)
                .await
                .map(|token| format!("x-access-token:{}", token.expose_secret()).into()),
            own => own.clone(),
        };
        if let Some((user, password)) =
            login.as_ref().and_then(|login| login.expose_secret().split_once(':'))
        {
            onward = onward.basic_auth(user, Some(password));
        }
        if is_post {
            onward =
                onward.body(reqwest::Body::wrap_stream(request.into_body().into_data_stream()));
        }
        relayed(repository, login.is_some(), onward.send().await.map_err(failed)?)
    }

    pub(crate) fn client(
        &self,
        target: &Target,
        route: &Route,
        url: &str,
    ) -> reqwest::Result<reqwest::Client> {
        // A redirect would carry the login elsewhere.
        let mut client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_WITHIN);
        if url.starts_with("http:") {
            client = client.tls_certs_only([]);
        } else if self.setup.has_own_certificates {
            let bundle = self.setup.certificates.as_bytes();
            client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(bundle)?);
        }
        match route {
            Route::Direct(addresses) => {
                client.no_proxy().resolve_to_addrs(&target.host, addresses).build()
            }
            Route::Upstream(_) => client.build(),
        }
    }
}

/// The body of an error is never passed on, because a server may quote the login in it.
fn relayed(
    repository: &Repository,
    has_login: bool,
    reply: reqwest::Response,
) -> Result<Response, Refusal> {
    let (url, status) = (&repository.url, reply.status());
    let location = reply
        .headers()
        .get(header::LOCATION)
        .and_then(|location| reply.url().join(location.to_str().ok()?).ok());
    match (status.as_u16(), location) {
        (300..=399, Some(location)) => {
            let within =
                location.as_str().strip_prefix(repository.stem()).filter(|rest| is_gits_own(rest));
            Ok(redirect(&within.map_or(location.to_string(), |rest| format!("{ROUTE}{rest}"))))
        }
        (200..=299, _) => {
            let headers =
                only(reply.headers(), &["content-type", "content-encoding", "cache-control"]);
            let body = reply.bytes_stream().map_ok(Frame::data).map_err(io::Error::other);
            let mut response = Response::new(StreamBody::new(body).boxed_unsync());
            *response.headers_mut() = headers;
            Ok(response)
        }
        (401 | 403, _) if has_login => Err(Refusal::forbidden(format!(
            "{url} refused the token. Check that it is valid and has access."
        ))),
        (401 | 403, _) => Err(Refusal::forbidden(format!(
            "{url} needs a token, or does not exist. Give one when you clone it, or connect GitHub in Settings."
        ))),
        // git asks for many files that a plain web server need not have.
        (404, _) => {
            Ok(whole(status, "text/plain", format!("{url} was not found. Check the URL.\n")))
        }
        _ => Err(Refusal::unreachable(
            &repository.target,
            format!("it answered {}", status.as_u16()),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_gits_own_requests_get_the_login() {
        for own in [
            "/info/refs?service=git-upload-pack",
            ".git/git-receive-pack",
            "/objects/pack/pack-1.idx",
        ] {
            assert!(is_gits_own(own), "{own}");
        }
        for other in [
            "-two.git/info/refs",
            "/../two/info/refs",
            "/objects/../../two/HEAD",
            "/objects/%2e%2e/x",
            "/settings",
            "/sub/git-upload-pack",
            "@a.example/HEAD",
        ] {
            assert!(!is_gits_own(other), "{other}");
        }
    }

    #[test]
    fn a_login_is_taken_out_of_the_url() {
        let repository = Repository::parse("https://me:p%40ss@code.example/a.git/", None).unwrap();
        assert_eq!(
            (&*repository.url, repository.login.unwrap().expose_secret()),
            ("https://code.example/a.git", "me:p@ss")
        );
        for ssh in ["git@code.example:o/a.git", "ssh://git@code.example:2222/o/a.git"] {
            assert_eq!(Repository::parse(ssh, None).unwrap().url, "https://code.example/o/a.git");
        }
        for url in ["file:///a", "ext::sh", "--upload-pack=x"] {
            assert!(Repository::parse(url, None).is_err(), "{url}");
        }
    }
}
