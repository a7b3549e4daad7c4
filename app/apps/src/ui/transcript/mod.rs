//! A run's events, status and steps, as Runs, Replay and Work show them.

mod following;
mod status;
mod steps;
mod tool_call;

pub use following::follow;
pub use status::look_of;
pub use steps::{Standing, step_view};
