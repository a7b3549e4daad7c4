//! Opaque secrets. Only their hashes are stored.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

/// 256 random bits, after a prefix that tells people and secret scanners what it is.
pub fn generate(prefix: &str) -> String {
    format!("{prefix}{}", URL_SAFE_NO_PAD.encode(choir_store::random_bytes::<32>()))
}

/// A fast hash is enough, because the secrets are random.
pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
