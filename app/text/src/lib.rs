//! Text from bytes, the same for the desktop and for the agent's tools. No I/O.

mod encoding;
mod screen;

pub use encoding::{Encoding, Ending, Form, decode, decode_as};
pub use screen::{Screen, on_screen};
