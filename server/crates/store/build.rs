//! Lists the migrations. `sqlx::migrate!` would, but it builds sqlx, TLS and SQLite a second time.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=migrations");
    let mut rows = String::new();
    for entry in fs::read_dir("migrations")? {
        let file = entry?.path();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if let Some((version, name)) = name.strip_suffix(".sql").and_then(|it| it.split_once('_')) {
            let version: i64 = version.parse().map_err(io::Error::other)?;
            // Not by its full path, which would outlive a move of the checkout.
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {file:?})"#);
            rows += &format!("({version}, {:?}, include_str!({path})),", name.replace('_', " "));
        }
    }
    let out = env::var_os("OUT_DIR").unwrap_or_default();
    fs::write(Path::new(&out).join("migrations.rs"), format!("&[{rows}]"))
}
