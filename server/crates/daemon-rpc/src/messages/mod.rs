//! What the calls carry.

mod environment;
mod files;
mod history;
mod processes;
mod start;
mod terminals;
mod tools;

pub use environment::*;
pub use files::*;
pub use history::*;
pub use processes::*;
pub use start::*;
pub use terminals::*;
pub use tools::*;
