//! TLS 1.3 with raw public keys on both sides, as RFC 7250 has it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use choir_api::NodeId;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::rustls::client::AlwaysResolvesClientRawPublicKeys;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{aws_lc_rs, verify_tls13_signature_with_raw_key};
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::AlwaysResolvesServerRawPublicKeys;
use tokio_rustls::rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error, ServerConfig,
    SignatureScheme, version,
};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

use crate::identity::{Identity, id_of};

const HANDSHAKE_WITHIN: Duration = Duration::from_secs(5);
/// After which a connection to a machine that has gone is given up.
const SILENT_FOR: Duration = Duration::from_secs(15);

/// A client knows whom it wants. A server takes any key, and then asks whose it is.
#[derive(Debug)]
struct Wanted(Option<NodeId>);

pub async fn dial(
    identity: &Identity,
    node: &NodeId,
    address: &str,
) -> io::Result<client::TlsStream<TcpStream>> {
    let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[&version::TLS13])
        .map_err(io::Error::other)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Wanted(Some(node.clone()))))
        .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(
            identity.key.clone(),
        )));
    timeout(HANDSHAKE_WITHIN, async {
        let stream = tuned(TcpStream::connect(address).await?)?;
        TlsConnector::from(Arc::new(config))
            .connect(ServerName::from(stream.peer_addr()?.ip()), stream)
            .await
    })
    .await?
}

pub fn acceptor(identity: &Identity) -> io::Result<TlsAcceptor> {
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[&version::TLS13])
        .map_err(io::Error::other)?
        .with_client_cert_verifier(Arc::new(Wanted(None)))
        .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(identity.key.clone())));
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
}

/// With the node whose key the client has proved to hold.
pub async fn accept(
    acceptor: &TlsAcceptor,
    stream: TcpStream,
) -> io::Result<(server::TlsStream<TcpStream>, NodeId)> {
    let stream = timeout(HANDSHAKE_WITHIN, acceptor.accept(tuned(stream)?)).await??;
    let key = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
    let id = id_of(key.ok_or(io::ErrorKind::PermissionDenied)?);
    Ok((stream, id))
}

fn tuned(stream: TcpStream) -> io::Result<TcpStream> {
    let probes = socket2::TcpKeepalive::new()
        .with_time(SILENT_FOR)
        .with_interval(SILENT_FOR / 3)
        .with_retries(3);
    socket2::SockRef::from(&stream).set_tcp_keepalive(&probes)?;
    stream.set_nodelay(true).map(|()| stream)
}

/// What both kinds of verifier do alike.
macro_rules! signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(CertificateError::BadSignature.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            key: &CertificateDer,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
            verify_tls13_signature_with_raw_key(message, &key.as_ref().into(), signed, &algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for Wanted {
    signatures!();

    fn verify_server_cert(
        &self,
        key: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        (self.0 == Some(id_of(key)))
            .then(ServerCertVerified::assertion)
            .ok_or(CertificateError::UnknownIssuer.into())
    }
}

impl ClientCertVerifier for Wanted {
    signatures!();

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn each_side_learns_the_others_key_and_a_client_refuses_another_node() {
        let folder = tempfile::tempdir().unwrap();
        let open = |name: &str| Identity::open(&folder.path().join(name)).unwrap();
        let (client, server) = (open("client"), open("server"));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let acceptor = acceptor(&server).unwrap();
        let serve = async || accept(&acceptor, listener.accept().await?.0).await;

        let same_key = open("server").id;
        let (dialled, accepted) = tokio::join!(dial(&client, &same_key, &address), serve());
        assert!(dialled.is_ok());
        assert_eq!(accepted.unwrap().1, client.id);

        let other_key = open("other").id;
        let (dialled, accepted) = tokio::join!(dial(&client, &other_key, &address), serve());
        assert!(dialled.is_err() && accepted.is_err());
    }
}
