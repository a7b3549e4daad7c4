//! The workspace's files.

pub mod apply;
pub mod archive;
pub mod browse;
pub mod change;
pub mod database;
pub mod download;
pub mod evidence;
pub mod fetch;
pub mod find;
pub mod home;
pub mod inspect;
pub mod mirror;
pub mod moved;
mod outputs;
pub mod outside;
mod portable;
mod root;
pub mod scan;
pub mod search;
pub mod sorted;
mod staged;
pub mod tags;
pub mod touches;
mod tracker;
pub mod transfer;
pub mod trash;
mod unheld;
pub mod uploads;
mod watches;
mod write_behind;
pub mod writers;
pub mod zip;

pub use outputs::Outputs;
pub use root::Root;
pub use tracker::Tracker;
