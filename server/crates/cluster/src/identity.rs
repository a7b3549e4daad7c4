//! A node's key, which is kept in its data folder and names it.

use std::io;
use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::signature::Ed25519KeyPair;
use choir_api::NodeId;
use sha2::{Digest, Sha256};
use tokio_rustls::rustls::crypto::aws_lc_rs::sign::any_eddsa_type;
use tokio_rustls::rustls::sign::CertifiedKey;

pub struct Identity {
    pub id: NodeId,
    pub(crate) key: Arc<CertifiedKey>,
}

pub fn id_of(public_key: &[u8]) -> NodeId {
    NodeId(hex::encode(Sha256::digest(public_key)))
}

impl Identity {
    /// Makes the key if there is none.
    pub fn open(file: &Path) -> io::Result<Self> {
        if !file.exists() {
            let key = Ed25519KeyPair::generate()
                .and_then(|key| key.to_pkcs8())
                .map_err(io::Error::other)?;
            choir_base::write_private(file, key.as_ref())?;
        }
        let damaged = || io::Error::other("it is damaged. Restore it from a backup");
        let key = any_eddsa_type(&std::fs::read(file)?.into()).map_err(|_| damaged())?;
        let public = key.public_key().ok_or_else(damaged)?.to_vec();
        Ok(Self { id: id_of(&public), key: Arc::new(CertifiedKey::new(vec![public.into()], key)) })
    }
}
