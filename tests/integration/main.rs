//! Drives the real binary, with real sandboxes, as a client would.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod commands;
mod events;
mod files;
mod history;
mod isolation;
mod models;
mod requests;
mod runs;
mod sign_in;
mod startup;
mod support;
mod tenancy;
mod terminals;
mod undo;
