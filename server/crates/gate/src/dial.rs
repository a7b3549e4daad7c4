//! Reaching a host, directly or through the server's own upstream proxy.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use choir_models::is_public;
use hyper::Uri;
use hyper_util::client::proxy::matcher::Intercept;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::{Gate, Refusal, Target};

pub const CONNECT_WITHIN: Duration = Duration::from_secs(20);
const ONE_ADDRESS_WITHIN: Duration = Duration::from_secs(5);
const PROXY_REPLY_BYTES: usize = 16 * 1024;

pub enum Route {
    /// These very addresses were checked, so the name is not looked up again.
    Direct(Vec<SocketAddr>),
    Upstream(Box<Intercept>),
}

impl Refusal {
    pub fn private(target: &Target) -> Self {
        Self::forbidden(format!(
            "{target} is on the server's own network, which is closed. An admin can list it in `private_hosts`."
        ))
    }
}

impl Gate {
    pub(crate) async fn route(
        &self,
        target: &Target,
        scheme: &str,
        may_be_private: bool,
    ) -> Result<Route, Refusal> {
        let found = match target.address() {
            Some(address) => Ok(vec![SocketAddr::new(address, target.port)]),
            None => {
                let (name, with_port) =
                    (target.host.clone(), |address| SocketAddr::new(address, target.port));
                let look = async {
                    Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
                };
                let found = self.lookups.shared(&target.host, within(CONNECT_WITHIN, look)).await;
                found.map(|all| all.into_iter().map(with_port).collect())
            }
        };
        if !may_be_private && found.iter().flatten().any(|address| !is_public(address.ip())) {
            return Err(Refusal::private(target));
        }
        let uri = format!("{scheme}://{}:{}", target.host, target.port).parse::<Uri>().ok();
        let is_here = found.iter().flatten().any(|address| address.ip().is_loopback());
        // Behind a proxy, outside names often do not resolve here at all.
        match uri.filter(|_| !is_here).and_then(|uri| self.upstream.intercept(&uri)) {
            Some(proxy) => Ok(Route::Upstream(Box::new(proxy))),
            None => found.map(Route::Direct).map_err(|error| Refusal::unreachable(target, error)),
        }
    }
}

impl Route {
    /// To the host, or to the proxy.
    pub async fn connect(&self) -> io::Result<TcpStream> {
        let stream = match self {
            Self::Direct(addresses) => {
                let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
                for address in addresses {
                    outcome = within(ONE_ADDRESS_WITHIN, TcpStream::connect(address)).await;
                    if outcome.is_ok() {
                        break;
                    }
                }
                outcome?
            }
            Self::Upstream(proxy) if proxy.uri().scheme_str() == Some("http") => {
                let address = (
                    proxy.uri().host().unwrap_or_default().trim_matches(['[', ']']),
                    proxy.uri().port_u16().unwrap_or(80),
                );
                within(CONNECT_WITHIN, TcpStream::connect(address)).await.map_err(|error| {
                    io::Error::other(format!("its upstream proxy failed ({error})"))
                })?
            }
            Self::Upstream(_) => {
                return Err(io::Error::other("its upstream proxy is not an http:// one"));
            }
        };
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// A stream of the host's own bytes.
    pub async fn tunnel(&self, target: &Target) -> io::Result<TcpStream> {
        let mut stream = self.connect().await?;
        let Self::Upstream(proxy) = self else { return Ok(stream) };
        let login = proxy
            .basic_auth()
            .and_then(|login| login.to_str().ok())
            .map(|login| format!("Proxy-Authorization: {login}\r\n"));
        let place = format!("{}:{}", target.host, target.port);
        stream
            .write_all(
                format!(
                    "CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n{}\r\n",
                    login.unwrap_or_default()
                )
                .as_bytes(),
            )
            .await?;
        // A byte at a time, because what follows the head belongs to the tunnel.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < PROXY_REPLY_BYTES {
            head.push(within(CONNECT_WITHIN, stream.read_u8()).await?);
        }
        match String::from_utf8_lossy(&head)
            .split_whitespace()
            .nth(1)
            .and_then(|status| status.parse().ok())
        {
            Some(200..300) => Ok(stream),
            status => Err(io::Error::other(format!(
                "its upstream proxy answered {}",
                status.unwrap_or(0)
            ))),
        }
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(limit, work).await.unwrap_or(Err(io::ErrorKind::TimedOut.into()))
}
