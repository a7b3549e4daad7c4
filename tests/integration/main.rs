//! Drives the real binary, with real sandboxes, as a client would.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

mod approvals;
mod audit;
mod commands;
mod crashes;
mod desktop;
mod doctor;
mod drive;
mod drive_clients;
mod events;
mod exactness;
mod feeds;
mod files;
mod gate;
mod gate_credentials;
mod history;
mod isolation;
mod limits;
mod managing;
mod models;
mod past;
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
mod thinning;
mod undo;
mod uploads;
