//! Text from bytes and back. The encodings' tables are large, so they are fetched at their first use.

use choir_browser::api::{self, Outcome};
use choir_text::{Encoding, Form};
use wasm_split_helpers::{SplitLoaderError, wasm_split};

/// With no encoding, it is detected.
type Decode = fn(&[u8], Option<Encoding>) -> Option<(String, Form)>;

#[derive(Clone, Copy)]
pub struct Codec {
    pub decode: Decode,
    pub encode: fn(Form, &str) -> Result<Vec<u8>, char>,
}

pub async fn codec() -> Outcome<Codec> {
    load().await.map_err(api::unreachable)
}

#[wasm_split(encodings, fallible)]
fn load() -> Result<Codec, SplitLoaderError> {
    Ok(Codec {
        decode: |bytes, encoding| match encoding {
            Some(encoding) => choir_text::decode_as(bytes, encoding),
            None => choir_text::decode(bytes),
        },
        encode: Form::encode,
    })
}
