//! Host toolchains outside `/usr` that sandboxes get, read-only.
//!
//! Only program folders are taken. Their parents, such as `~/.cargo`, hold credentials.

use std::env;
use std::io;
use std::path::{Path, PathBuf};

use choir_api::inspect::HOME_PATH;

const RUSTUP: &str = "/opt/tools/rustup";
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Default)]
pub struct Tools {
    /// On the host, and inside.
    pub folders: Vec<(PathBuf, PathBuf)>,
    path: Vec<PathBuf>,
}

impl Tools {
    pub fn discover(chosen: &[PathBuf], data: &Path) -> io::Result<Self> {
        let mut tools = Self::default();
        for folder in chosen {
            let real = folder.canonicalize().map_err(|error| {
                io::Error::other(format!("The tool folder {}: {error}.", folder.display()))
            })?;
            tools.path.push(if real.join("bin").is_dir() {
                real.join("bin")
            } else {
                real.clone()
            });
            tools.folders.push((real.clone(), real));
        }
        // One that is inside another is there already.
        tools.folders.sort();
        tools.folders.dedup_by(|(inner, _), (outer, _)| inner.starts_with(outer));
        tools.add_rust();
        tools.add_node();
        let shared =
            tools.folders.iter().map(|(host, _)| host.as_path()).chain([Path::new("/usr")]);
        for folder in shared {
            if data.starts_with(folder) || folder.starts_with(data) {
                return Err(io::Error::other(format!(
                    "The data folder overlaps {}, which every sandbox can read. Move one of them.",
                    folder.display()
                )));
            }
        }
        Ok(tools)
    }

    pub fn environment(&self) -> Vec<(String, String)> {
        let tools: String =
            self.path.iter().map(|folder| format!("{}:", folder.display())).collect();
        let path = format!("{HOME_PATH}:{tools}{SYSTEM_PATH}");
        let has_rust = self.folders.iter().any(|(_, inside)| inside == Path::new(RUSTUP));
        let rust = has_rust.then(|| choir_api::inspect::rustup_variables(RUSTUP));
        [("PATH".into(), path)].into_iter().chain(rust.into_iter().flatten()).collect()
    }

    fn add_rust(&mut self) {
        let home_of = |variable, usual| {
            env::var_os(variable)
                .map(PathBuf::from)
                .or(env::home_dir().map(|home| home.join(usual)))
        };
        if let Some(rustup) = home_of("RUSTUP_HOME", ".rustup")
            && let Some(cargo) = home_of("CARGO_HOME", ".cargo")
            && self.add(&rustup, RUSTUP)
            && self.add(&cargo.join("bin"), "/opt/tools/cargo/bin")
        {
            self.path
                .extend([choir_api::inspect::RUSTUP_SHIMS, "/opt/tools/cargo/bin"].map(Into::into));
        }
    }

    /// For a Node that a version manager or a tarball put somewhere of its own.
    fn add_node(&mut self) {
        let path = env::var_os("PATH").unwrap_or_default();
        let node =
            env::split_paths(&path).find_map(|folder| folder.join("node").canonicalize().ok());
        if let Some(prefix) = node.as_deref().and_then(|node| node.parent()?.parent())
            && !prefix.starts_with("/usr")
            && prefix.join("include/node").is_dir()
        {
            for part in ["bin", "lib", "include"] {
                self.add(&prefix.join(part), &format!("/opt/tools/node/{part}"));
            }
            self.path.push("/opt/tools/node/bin".into());
        }
    }

    fn add(&mut self, host: &Path, inside: &str) -> bool {
        host.canonicalize().map(|host| self.folders.push((host, inside.into()))).is_ok()
    }
}
