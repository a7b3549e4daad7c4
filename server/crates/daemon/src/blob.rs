//! Git's id for a file's content, by which the host says what it expects to find.

use sha1::{Digest, Sha1};

use crate::protocol::BlobId;

pub fn id_of(content: &[u8]) -> BlobId {
    Sha1::new()
        .chain_update(format!("blob {}\0", content.len()))
        .chain_update(content)
        .finalize()
        .into()
}
