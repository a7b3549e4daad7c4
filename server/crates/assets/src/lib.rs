//! The browser's files, as the build script made them. Only the binary uses this crate, so nothing
//! else waits for the wasm.

use choir_base::Asset;

include!(concat!(env!("OUT_DIR"), "/assets.rs"));
