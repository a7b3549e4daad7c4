//! Random ids, and the hashes that stand for secrets.

use sha2::{Digest, Sha256};

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// 128 random bits in hex.
pub fn new_id<T: From<String>>() -> T {
    hex::encode(random_bytes::<16>()).into()
}

/// What is stored in place of a secret. A fast hash is enough, because the secrets are random.
pub fn secret_hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
