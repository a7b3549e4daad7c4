//! Which Choir this is. Only the binary knows, so that a commit or a style rebuilds nothing else.

use std::sync::OnceLock;

static CURRENT: OnceLock<Build> = OnceLock::new();

pub struct Build {
    pub version: &'static str,
    /// Made from the content of the assets.
    pub id: &'static str,
    pub assets: &'static [Asset],
}

/// One of the browser's files.
pub struct Asset {
    pub name: &'static str,
    pub plain: &'static [u8],
    /// Debug builds have none.
    pub brotli: Option<&'static [u8]>,
}

impl Build {
    /// The first thing that `main` does.
    pub fn install(self) {
        let _ = CURRENT.set(self);
    }

    pub fn current() -> &'static Self {
        CURRENT.get().expect("main installs the build")
    }

    pub fn asset(&self, name: &str) -> Option<&Asset> {
        self.assets.iter().find(|asset| asset.name == name)
    }
}
