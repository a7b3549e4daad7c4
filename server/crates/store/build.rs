//! Lists the migrations. `sqlx::migrate!` would, but it builds sqlx, TLS and SQLite a second time.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=migrations");
    let mut rows = String::new();
    for entry in fs::read_dir(env::current_dir()?.join("migrations"))? {
        let file = entry?.path();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if let Some((version, name)) = name.strip_suffix(".sql").and_then(|it| it.split_once('_')) {
            let version: i64 = version.parse().map_err(io::Error::other)?;
            rows += &format!("({version}, {:?}, include_str!({file:?})),", name.replace('_', " "));
        }
    }
    let out = env::var_os("OUT_DIR").unwrap_or_default();
    fs::write(Path::new(&out).join("migrations.rs"), format!("&[{rows}]"))
}
