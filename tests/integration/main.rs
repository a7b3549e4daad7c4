//! Drives the real binary, with real sandboxes, as a client would.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod approvals;
mod audit;
mod commands;
mod desktop;
mod doctor;
mod events;
mod feeds;
mod files;
mod gate;
mod gate_credentials;
mod history;
mod isolation;
mod limits;
mod managing;
mod models;
mod policy;
mod proposals;
mod requests;
mod runs;
mod sandboxes;
mod scanning;
mod secrets;
mod sign_in;
mod startup;
mod support;
mod tenancy;
mod terminals;
mod undo;
mod uploads;
