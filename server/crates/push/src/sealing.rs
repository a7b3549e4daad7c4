//! Web Push's encryption (RFC 8291) and its proof of the sender (RFC 8292).

use aws_lc_rs::agreement::{self, ECDH_P256, PrivateKey, UnparsedPublicKey};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use aws_lc_rs::{aead, hkdf};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use choir_api::PushKeys;
use choir_base::{now_ms, random_bytes};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use url::Url;

const RECORD_BYTES: u32 = 4096;
const LAST_RECORD: u8 = 2;
const PROOF_LASTS_SECONDS: i64 = 12 * 60 * 60;

pub struct Vapid {
    key: EcdsaKeyPair,
    contact: String,
}

impl Vapid {
    /// Also returns a key to store, if it had to make one.
    pub fn open(stored: Option<SecretString>, contact: String) -> (Self, Option<SecretString>) {
        let bytes = stored.and_then(|key| hex::decode(key.expose_secret()).ok());
        if let Some(key) = bytes.and_then(|bytes| {
            EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &bytes).ok()
        }) {
            return (Self { key, contact }, None);
        }
        let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING)
            .expect("the system has a source of randomness");
        let new = key.to_pkcs8v1().ok().map(|document| hex::encode(document.as_ref()).into());
        (Self { key, contact }, new)
    }

    pub fn public_key(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.key.public_key())
    }

    pub fn authorization(&self, endpoint: &Url) -> Option<String> {
        let claims = json!({"aud": endpoint.origin().ascii_serialization(), "exp": now_ms() / 1000 + PROOF_LASTS_SECONDS, "sub": self.contact});
        let signed = [json!({"typ": "JWT", "alg": "ES256"}), claims]
            .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let signature = self.key.sign(&SystemRandom::new(), signed.as_bytes()).ok()?;
        Some(format!(
            "vapid t={signed}.{}, k={}",
            URL_SAFE_NO_PAD.encode(signature),
            self.public_key()
        ))
    }
}

/// `None` if the keys are not a browser's.
pub fn encrypt(keys: &PushKeys, message: &[u8]) -> Option<Vec<u8>> {
    let [theirs, auth] = [&keys.p256dh, &keys.auth]
        .map(|key| URL_SAFE_NO_PAD.decode(key.trim_end_matches('=')).ok());
    let (theirs, auth) = (theirs?, auth.filter(|auth| auth.len() == 16)?);
    let (private, salt) = (PrivateKey::generate(&ECDH_P256).ok()?, random_bytes::<16>());
    let ours = private.compute_public_key().ok()?;
    let info = [b"WebPush: info\0", &theirs[..], ours.as_ref()].concat();
    let secret =
        agreement::agree(&private, UnparsedPublicKey::new(&ECDH_P256, &theirs), (), |shared| {
            derive(&auth, shared, &info).ok_or(())
        })
        .ok()?;
    let [key, nonce] = ["aes128gcm", "nonce"]
        .map(|name| derive(&salt, &secret, format!("Content-Encoding: {name}\0").as_bytes()));

    let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &key?[..16]).ok()?);
    let mut record = [message, &[LAST_RECORD]].concat();
    key.seal_in_place_append_tag(
        aead::Nonce::try_assume_unique_for_key(&nonce?[..12]).ok()?,
        aead::Aad::empty(),
        &mut record,
    )
    .ok()?;
    Some(
        [
            &salt[..],
            &RECORD_BYTES.to_be_bytes(),
            &[ours.as_ref().len() as u8],
            ours.as_ref(),
            &record,
        ]
        .concat(),
    )
}

/// A shorter HKDF output is the start of a longer one.
fn derive(salt: &[u8], secret: &[u8], info: &[u8]) -> Option<[u8; 32]> {
    let mut derived = [0; 32];
    hkdf::Salt::new(hkdf::HKDF_SHA256, salt)
        .extract(secret)
        .expand(&[info], hkdf::HKDF_SHA256)
        .ok()?
        .fill(&mut derived)
        .ok()?;
    Some(derived)
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};

    use super::*;

    #[test]
    fn the_stored_key_signs_a_proof_for_the_push_services_origin() {
        let (first, stored) = Vapid::open(None, "mailto:a@example.com".into());
        let (again, new) = Vapid::open(stored, "mailto:a@example.com".into());
        assert!(new.is_none());
        let header = again.authorization(&"https://example.com/secret".parse().unwrap()).unwrap();
        let (token, key) = header.strip_prefix("vapid t=").unwrap().split_once(", k=").unwrap();
        assert_eq!(key, first.public_key());
        let decode = |part: &str| URL_SAFE_NO_PAD.decode(part).unwrap();
        let (signed, signature) = token.rsplit_once('.').unwrap();
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, decode(key));
        key.verify(signed.as_bytes(), &decode(signature)).unwrap();
        let claims: serde_json::Value =
            serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap();
        assert_eq!(claims["aud"], "https://example.com");
    }

    #[test]
    fn only_a_browsers_keys_are_encrypted_to() {
        let public = PrivateKey::generate(&ECDH_P256).unwrap().compute_public_key().unwrap();
        let sealed = |p256dh: &[u8], auth: &[u8]| {
            let [p256dh, auth] = [p256dh, auth].map(|key| URL_SAFE_NO_PAD.encode(key) + "=");
            encrypt(&PushKeys { p256dh, auth }, b"hello")
        };
        // The salt, the record's size, our key with its length, and the padded and tagged text.
        assert_eq!(sealed(public.as_ref(), &[1; 16]).unwrap().len(), 16 + 4 + 66 + 6 + 16);
        assert_eq!(sealed(public.as_ref(), &[1; 15]), None);
        assert_eq!(sealed(&[4; 65], &[1; 16]), None);
    }
}
