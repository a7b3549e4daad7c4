//! Seals secrets for the database, under a key that is kept in a file beside it.

use std::io;
use std::path::Path;

use crate::random_bytes;
use aes_gcm::Aes256Gcm;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use secrecy::{ExposeSecret, SecretString};

const NONCE_BYTES: usize = 12;

pub struct Vault(Aes256Gcm);

impl Vault {
    /// Makes the key if there is none.
    pub fn open(key_file: &Path) -> io::Result<Self> {
        if !key_file.exists() {
            crate::write_private(key_file, &random_bytes::<32>())?;
        }
        let damaged = |_| {
            io::Error::other(
                "it is damaged. Restore it, or delete it and enter the model keys again",
            )
        };
        Aes256Gcm::new_from_slice(&std::fs::read(key_file)?).map(Self).map_err(damaged)
    }

    /// It opens only for the same `purpose`, so it cannot be moved to another user or server.
    pub fn seal(&self, secret: &SecretString, purpose: &str) -> String {
        let nonce = random_bytes::<NONCE_BYTES>();
        let payload = Payload { msg: secret.expose_secret().as_bytes(), aad: purpose.as_bytes() };
        let sealed =
            self.0.encrypt(&nonce.into(), payload).expect("a key is far below AES-GCM's limit");
        hex::encode([&nonce[..], &sealed].concat())
    }

    pub fn unseal(&self, sealed: &str, purpose: &str) -> Option<SecretString> {
        let sealed = hex::decode(sealed).ok()?;
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let secret =
            self.0.decrypt(&(*nonce).into(), Payload { msg, aad: purpose.as_bytes() }).ok()?;
        String::from_utf8(secret).ok().map(SecretString::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_after_a_restart_and_only_for_its_purpose() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("secret.key");
        let sealed = Vault::open(&file).unwrap().seal(&"sk-1".into(), "mine");
        let reopened = Vault::open(&file).unwrap();
        assert_eq!(reopened.unseal(&sealed, "mine").unwrap().expose_secret(), "sk-1");
        assert!(reopened.unseal(&sealed, "yours").is_none());
    }
}
