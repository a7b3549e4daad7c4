//! The desktop, compiled to wasm by the build script. As a part of `assets` cargo would start it
//! last, and leave a core idle to the end.
