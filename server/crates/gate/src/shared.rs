//! The folder that every sandbox can read: what its tools need in order to trust and use the gate.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha1::{Digest, Sha1};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use crate::authority::{Authority, pem};
use crate::host_setup::HostSetup;

pub const CERTIFICATES_FILE: &str = "ca.pem";
/// Without the system's. Node has those already, and is slow to read them.
pub const EXTRA_CERTIFICATES_FILE: &str = "extra-ca.pem";
pub const JAVA_CERTIFICATES_FILE: &str = "ca.jks";
pub const FETCH_FILE: &str = "fetch.cjs";
const RUSTUP_PROGRAMS: [&str; 9] = [
    "cargo",
    "cargo-clippy",
    "cargo-fmt",
    "clippy-driver",
    "rust-analyzer",
    "rustc",
    "rustdoc",
    "rustfmt",
    "rustup",
];

pub fn write(folder: &Path, setup: &HostSetup, authority: &Authority) -> io::Result<()> {
    let source = |url| {
        format!(
            "[source.crates-io]\nreplace-with = \"host\"\n\n[source.host]\nregistry = \"sparse+{url}\"\n"
        )
    };
    let ours = pem("CERTIFICATE", &authority.certificate);
    let all = setup.certificates.clone() + &ours;
    let files = [
        (FETCH_FILE, include_str!("fetch.cjs").into()),
        (JAVA_CERTIFICATES_FILE, java_keystore(&all)),
        (
            EXTRA_CERTIFICATES_FILE,
            if setup.has_own_certificates { all.clone() } else { ours }.into(),
        ),
        (CERTIFICATES_FILE, all.into()),
        ("cargo/config.toml", setup.mirror("crates").map(source).unwrap_or_default().into()),
    ];
    for folder in [folder, &folder.join("cargo"), &folder.join("rustup")] {
        fs::create_dir_all(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    }
    let shims = RUSTUP_PROGRAMS
        .map(|name| (folder.join("rustup").join(name), include_str!("rustup.sh").into(), 0o755));
    let files = files.map(|(name, content): (_, Vec<u8>)| (folder.join(name), content, 0o644));
    for (path, content, mode) in files.into_iter().chain(shims) {
        fs::write(&path, content)?;
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    Ok(())
}

/// JKS, the one format that every Java reads with no password.
fn java_keystore(certificates: &str) -> Vec<u8> {
    let all: Vec<_> = CertificateDer::pem_slice_iter(certificates.as_bytes()).flatten().collect();
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let (magic, version, trusted_entry) = (0xfeed_feed_u32, 2, 2_u32);
    let mut store = [magic, version, all.len() as u32].map(u32::to_be_bytes).concat();
    for (number, certificate) in all.iter().enumerate() {
        let (alias, made_at, length) =
            (text(&number.to_string()), [0; 8], (certificate.len() as u32).to_be_bytes());
        store.extend(
            [
                &trusted_entry.to_be_bytes()[..],
                &alias,
                &made_at,
                &text("X.509"),
                &length,
                certificate,
            ]
            .concat(),
        );
    }
    let password: Vec<u8> = "changeit".encode_utf16().flat_map(u16::to_be_bytes).collect();
    store.extend(Sha1::digest([&password[..], b"Mighty Aphrodite", &store].concat()));
    store
}
