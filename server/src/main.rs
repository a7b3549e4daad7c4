//! The `choir` binary. It says which build this is, and hands over to the command line.

mod version;

use std::process::ExitCode;

use choir_base::Build;

use crate::version::VERSION;

fn main() -> ExitCode {
    Build { version: VERSION, id: choir_assets::BUILD, assets: choir_assets::ASSETS }.install();
    choir_cli::main()
}
