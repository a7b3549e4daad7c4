//! A sandbox's `/etc`: generated, apart from the host files that programs in `/usr` point into.

use std::path::Path;

use choir_api::inspect::HOME;

use super::plan::{INNER_ID, Mount};

/// Names in the host's `/etc`, or their beginnings if they end in a dash. None holds a secret.
const FROM_HOST: [&str; 15] = [
    "alternatives",
    "fonts",
    "java-",
    "ld.so.cache",
    "magic",
    "manpath.config",
    // Not all of that folder, whose settings.xml may hold passwords.
    "maven/logging",
    "maven/m2.conf",
    "mime.types",
    "protocols",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
    "vim",
];

pub const BASHRC: &str = include_str!("bashrc.sh");

pub fn mounts() -> Vec<Mount> {
    let generated = [
        (
            "passwd",
            format!(
                "choir:x:{INNER_ID}:{INNER_ID}::{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"
            ),
        ),
        ("group", format!("choir:x:{INNER_ID}:\nnogroup:x:65534:\n")),
        ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".into()),
        ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n".into()),
        // Debian's `chromium` fails if this folder is empty.
        ("chromium.d/README", String::new()),
        ("bash.bashrc", BASHRC.into()),
        ("gitconfig", "[init]\n\tdefaultBranch = main\n".into()),
    ];
    let etc = Path::new("/etc");
    let mut mounts: Vec<Mount> =
        generated.map(|(name, content)| Mount::File { content, target: etc.join(name) }).into();
    let points_to = "/usr/lib/os-release".into();
    mounts.push(Mount::Symlink { points_to, target: etc.join("os-release") });
    let zone = std::fs::read_link(etc.join("localtime"));
    mounts
        .extend(zone.map(|points_to| Mount::Symlink { points_to, target: etc.join("localtime") }));
    for name in FROM_HOST {
        if name.ends_with('-') {
            let all = etc.read_dir().into_iter().flatten().flatten();
            let family = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(name));
            mounts.extend(family.map(|entry| Mount::System(entry.path())));
        } else {
            mounts.push(Mount::System(etc.join(name)));
        }
    }
    mounts
}
