//! A software authenticator, whose answers a test can spoil.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ciborium::{Value as Cbor, cbor};

use super::{Client, Reply, Value, json};

const PRESENT_AND_VERIFIED: u8 = 0x05;
const HOLDS_A_KEY: u8 = 0x40;

pub struct Authenticator {
    /// What it claims as the page's origin.
    pub origin: String,
    pub flags: u8,
    pub counter: u32,
    client: Client,
    key: EcdsaKeyPair,
    user_handle: Value,
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

fn to_cbor(value: &Cbor) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

impl Authenticator {
    pub fn new(client: Client) -> Self {
        let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).unwrap();
        let origin = client.origin.clone();
        Self {
            origin,
            flags: PRESENT_AND_VERIFIED,
            counter: 0,
            client,
            key,
            user_handle: Value::Null,
        }
    }

    pub fn saved(&self) -> Value {
        json!({"key": encode(self.key.to_pkcs8v1().unwrap()), "user_handle": self.user_handle})
    }

    pub fn restored(client: Client, saved: &Value) -> Self {
        let bytes = URL_SAFE_NO_PAD.decode(saved["key"].as_str().unwrap()).unwrap();
        let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &bytes).unwrap();
        Self { key, user_handle: saved["user_handle"].clone(), ..Self::new(client) }
    }

    /// Makes a passkey with a printed link.
    pub async fn join(&mut self, link: &str) -> Reply {
        let request = json!({"link": link.rsplit('#').next(), "name": "first"});
        let challenge = self.client.post("/join/options", request).await;
        if challenge.status != 200 {
            return challenge;
        }
        let answer = self.register(&challenge.json());
        self.client.post("/join/verify", answer).await
    }

    pub fn register(&mut self, challenge: &Value) -> Value {
        let options = &challenge["options"];
        self.user_handle = options["user"]["id"].clone();
        let point = self.key.public_key().as_ref();
        let (x, y) = (Cbor::from(&point[1..33]), Cbor::from(&point[33..]));
        let key = to_cbor(&cbor!({1 => 2, 3 => -7, -1 => 1, -2 => x, -3 => y}).unwrap());
        let head = self.data(&options["rp"]["id"], HOLDS_A_KEY);
        let data = Cbor::from([&head, &[0; 16][..], &[0, 16], self.id(), &key].concat());
        let attestation = cbor!({"fmt" => "none", "attStmt" => {}, "authData" => data}).unwrap();
        let client_data = self.client_data("webauthn.create", options);
        self.answer(challenge, json!({"attestationObject": encode(to_cbor(&attestation)), "clientDataJSON": encode(client_data)}))
    }

    pub fn sign(&self, challenge: &Value) -> Value {
        let options = &challenge["options"];
        let (data, client_data) =
            (self.data(&options["rpId"], 0), self.client_data("webauthn.get", options));
        let signed = [&data, digest(&SHA256, client_data.as_bytes()).as_ref()].concat();
        let response = json!({
            "authenticatorData": encode(data),
            "clientDataJSON": encode(client_data),
            "signature": encode(self.key.sign(&SystemRandom::new(), &signed).unwrap()),
            "userHandle": self.user_handle,
        });
        self.answer(challenge, response)
    }

    pub async fn assertion(&self) -> Value {
        self.sign(&self.client.post("/sign-in/options", json!({})).await.json())
    }

    /// An answer that approves this question, with a fresh touch.
    pub async fn approval(&self, session: &Client, question: &Value) -> Value {
        let challenge = session
            .post(&format!("/approvals/{}/options", question["id"].as_str().unwrap()), json!({}))
            .await
            .json();
        json!({"choice": "once", "proof": self.sign(&challenge)})
    }

    pub async fn sign_in(&self) -> Reply {
        self.client.post("/sign-in/verify", self.assertion().await).await
    }

    /// A client that acts as the desktop would, with the session that `reply` set.
    pub fn session(&self, reply: Reply) -> Client {
        let reply = reply.ok();
        self.client
            .with("cookie", reply.header("set-cookie").split(';').next().unwrap())
            .with("origin", &self.origin)
    }

    fn id(&self) -> &[u8] {
        &self.key.public_key().as_ref()[1..17]
    }

    fn data(&self, rp_id: &Value, more_flags: u8) -> Vec<u8> {
        let rp = digest(&SHA256, rp_id.as_str().unwrap().as_bytes());
        [rp.as_ref(), &[self.flags | more_flags], &self.counter.to_be_bytes()].concat()
    }

    fn client_data(&self, kind: &str, options: &Value) -> String {
        json!({"type": kind, "challenge": options["challenge"], "origin": self.origin}).to_string()
    }

    fn answer(&self, challenge: &Value, response: Value) -> Value {
        let id = encode(self.id());
        json!({"ceremony": challenge["ceremony"], "credential": {"id": id, "rawId": id, "type": "public-key", "response": response}})
    }
}
