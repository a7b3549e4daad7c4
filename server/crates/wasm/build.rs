//! Compiles the desktop with a second cargo. It needs the wasm32 target.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";
const SOURCES: [&str; 5] =
    ["Cargo.lock", "Cargo.toml", "app", "frontend/Cargo.toml", "frontend/src"];

fn main() -> Result<()> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../../{source}");
    }
    // Cargo names only the profile that this one descends from.
    let profile = match (&*env::var("PROFILE")?, env::var_os("CARGO_CFG_DEBUG_ASSERTIONS")) {
        ("release", _) => "wasm-release",
        (_, None) => "wasm-quick",
        (_, Some(_)) => "wasm-dev",
    };
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Beside the profile's own `build` folder, so that check, clippy and build share one.
    let work = out.ancestors().nth(3).context("an unexpected OUT_DIR")?.join("browser");

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["rustc", "--locked", "--package", "choir-frontend", "--target", TARGET]);
    cargo.args(["--profile", profile, "--target-dir"]).arg(&work).current_dir("../../..");
    cargo.args(["--", "-Clink-arg=--emit-relocs"]);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "--cfg=erase_components");
    cargo.env("CARGO_BUILD_BUILD_DIR", &work).env_remove("RUSTC_WORKSPACE_WRAPPER");
    // Cargo starts this late, and its last crates use one core. With job slots of its own it gets
    // to them while the server's crates can still fill the others.
    cargo.env_remove("CARGO_MAKEFLAGS").env("CARGO_BUILD_JOBS", env::var("NUM_JOBS")?);
    // Cargo reads our standard output as instructions.
    ensure!(
        cargo.stdout(std::io::stderr()).status()?.success(),
        "the wasm did not build; if its target is missing, run `rustup target add {TARGET}`"
    );

    let module = work.join(TARGET).join(profile).join("choir_frontend.wasm");
    println!("cargo::metadata=module={}", module.display());
    println!("cargo::metadata=folder={}", work.display());
    println!("cargo::metadata=profile={profile}");
    Ok(())
}
