//! The calls that a sandbox's daemon answers, how they travel, and their client.
//!
//! Each call is declared once in [`calls`], with the types that go each way. The client and the
//! daemon's handlers both take their types from there.

pub mod calls;
mod channel;
pub mod chunks;
mod client;
pub mod descriptors;
mod error;
mod framing;
pub mod helper;
mod messages;
pub mod mux;
#[cfg(test)]
mod tests;

pub use channel::{BlockingChannel, Channel, Receiver, Sender};
pub use client::{Exchange, Outbound, RawStream, Replies, Requests, Sandbox};
pub use error::{Fault, FaultKind, Result, SandboxError};
pub use framing::{CHUNK_BYTES, FrameReader, FrameWriter, frame};
pub use messages::*;

/// Raise it with any change to a call or a message: postcard has no field names.
pub const PROTOCOL_VERSION: u32 = 15;
