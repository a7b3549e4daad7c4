//! The certificate authority with which the gate opens TLS for the hosts that have secrets.
//!
//! Every sandbox trusts it from its start, so a secret that is added later breaks no running program.
//! Only sandboxes trust it, and its key stays in the data folder.

use std::io;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use time::{Duration, OffsetDateTime};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

use crate::Target;

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pub certificate: CertificateDer<'static>,
}

pub fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

fn named(name: &str) -> DistinguishedName {
    let mut whole = DistinguishedName::new();
    whole.push(DnType::CommonName, name);
    whole
}

fn own_params() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = named("Choir gate");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}

impl Authority {
    /// Makes one if there is none.
    pub fn open(file: &Path) -> io::Result<Self> {
        let open = || -> Result<Self, Failure> {
            if !file.exists() {
                let key = KeyPair::generate()?;
                let certificate = pem("CERTIFICATE", own_params().self_signed(&key)?.der());
                choir_base::write_private(
                    file,
                    (pem("PRIVATE KEY", &key.serialize_der()) + &certificate).as_bytes(),
                )?;
            }
            let key = KeyPair::try_from(&PrivatePkcs8KeyDer::from_pem_file(file)?)?;
            Ok(Self {
                issuer: Issuer::new(own_params(), key),
                certificate: CertificateDer::from_pem_file(file)?,
            })
        };
        open().map_err(|error| {
            io::Error::other(format!("{} ({error}); delete it to get a new one", file.display()))
        })
    }

    /// For one connection, as this host.
    pub fn acceptor(&self, target: &Target) -> Result<TlsAcceptor, Failure> {
        let mut names = vec![target.host.trim_matches(['[', ']']).to_owned()];
        // Through a proxy, npm checks the certificate of a bare address against this name.
        names.extend(target.address().map(|_| "localhost".into()));
        let (mut params, key, now) =
            (CertificateParams::new(names)?, KeyPair::generate()?, OffsetDateTime::now_utc());
        (params.not_before, params.not_after) = (now - Duration::DAY, now + Duration::DAY);
        params.distinguished_name = named("A host behind Choir's gate");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 refuses a certificate without it.
        params.use_authority_key_identifier_extension = true;
        let chain = vec![params.signed_by(&key, &self.issuer)?.der().clone()];
        let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }
}
