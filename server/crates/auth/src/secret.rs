//! Opaque secrets. Only their hashes are stored.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

pub use choir_base::secret_hash as hash;

/// 256 random bits, after a prefix that tells people and secret scanners what it is.
pub fn generate(prefix: &str) -> String {
    format!("{prefix}{}", URL_SAFE_NO_PAD.encode(choir_base::random_bytes::<32>()))
}

/// For a person to type: five bits a character, with no I, L, O or U.
pub fn code<const LENGTH: usize>() -> String {
    const SIGNS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
    choir_base::random_bytes::<LENGTH>()
        .iter()
        .map(|byte| char::from(SIGNS[usize::from(byte % 32)]))
        .collect()
}

/// Forgives case, spaces, dashes and look-alikes. `salt` ties the code to what it is for.
pub fn code_hash(salt: &str, typed: &str) -> String {
    let code = typed.to_uppercase().replace('O', "0").replace(['I', 'L'], "1");
    hash(&format!("{salt} {}", code.replace(|c: char| !c.is_alphanumeric(), "")))
}
