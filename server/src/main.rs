//! The `choir` binary. It says which build this is, and hands over to the command line.

use std::process::ExitCode;

use choir_base::Build;

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (", env!("COMMIT"), ")");

fn main() -> ExitCode {
    Build { version: VERSION, id: choir_assets::BUILD, assets: choir_assets::ASSETS }.install();
    choir_cli::main()
}
