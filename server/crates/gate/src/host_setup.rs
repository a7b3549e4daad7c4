//! The registry mirrors and certificate authorities that the server's own tools are set up with.
//!
//! The files that name them often hold tokens too, so only URLs and certificates are taken.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use url::Url;

use crate::HOST_ALIAS;

pub const CERTIFICATES_FILE: &str = "ca.pem";
pub const FETCH_FILE: &str = "fetch.cjs";
const SYSTEM_BUNDLES: [&str; 2] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
pub const CA_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
];

pub struct HostSetup {
    pub mirrors: Vec<Mirror>,
    /// The system's and the host's own, if it has any of its own.
    pub certificates: Option<String>,
}

pub struct Mirror {
    pub preset: &'static str,
    /// As a sandbox reaches it.
    pub url: Url,
}

fn in_home(relative: &str) -> PathBuf {
    env::home_dir().unwrap_or_default().join(relative)
}

/// From the first of these variables, or else the first of these `key = value` files, that has it.
fn setting(variables: &[&str], key: &str, files: &[PathBuf]) -> Option<String> {
    let in_file = |file| {
        fs::read_to_string(file).ok()?.lines().find_map(|line| {
            let (name, value) = line.split_once('=')?;
            (name.trim().replace('_', "-") == key)
                .then(|| value.trim().trim_matches(['"', '\'']).to_owned())
        })
    };
    variables
        .iter()
        .find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
        .or_else(|| files.iter().find_map(in_file))
}

fn cargo_mirror() -> Option<String> {
    let home = env::var_os("CARGO_HOME").map_or(in_home(".cargo"), PathBuf::from);
    let config: toml::Table = fs::read_to_string(home.join("config.toml")).ok()?.parse().ok()?;
    let name = config.get("source")?.get("crates-io")?.get("replace-with")?.as_str()?;
    let named = |table: &str, key: &str| config.get(table)?.get(name)?.get(key)?.as_str();
    Some(
        named("source", "registry")
            .or(named("registries", "index"))?
            .strip_prefix("sparse+")?
            .into(),
    )
}

impl Mirror {
    fn new(preset: &'static str, url: &str) -> Option<Self> {
        let mut url =
            Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
        url.set_username("").and(url.set_password(None)).ok()?;
        url.set_query(None);
        if matches!(url.host_str()?, "localhost" | "127.0.0.1") {
            url.set_host(Some(HOST_ALIAS)).ok()?;
        }
        Some(Self { preset, url })
    }
}

impl HostSetup {
    pub fn discover() -> io::Result<Self> {
        let npm = [in_home(".npmrc")];
        let pip =
            [in_home(".config/pip/pip.conf"), in_home(".pip/pip.conf"), "/etc/pip.conf".into()];
        let go = setting(&["GOPROXY"], "GOPROXY", &[in_home(".config/go/env")]);
        let named = [
            ("npm", setting(&["NPM_CONFIG_REGISTRY", "npm_config_registry"], "registry", &npm)),
            ("pypi", setting(&["PIP_INDEX_URL"], "index-url", &pip)),
            ("crates", cargo_mirror()),
            ("go", go.and_then(|list| list.split([',', '|']).next().map(Into::into))),
        ];
        let mirrors =
            named.into_iter().filter_map(|(preset, url)| Mirror::new(preset, &url?)).collect();

        let mut own: Vec<PathBuf> =
            CA_VARIABLES.iter().filter_map(env::var_os).map(Into::into).collect();
        own.extend(
            [setting(&["NPM_CONFIG_CAFILE"], "cafile", &npm), setting(&[], "cert", &pip)]
                .into_iter()
                .flatten()
                .map(Into::into),
        );
        own.extend(
            fs::read_dir("/usr/local/share/ca-certificates")
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path()),
        );
        let files = SYSTEM_BUNDLES.iter().map(PathBuf::from).chain(own.iter().cloned());
        let texts = || files.filter_map(|file| fs::read_to_string(file).ok()).collect::<String>();
        Ok(Self { mirrors, certificates: (!own.is_empty()).then(|| certificates_in(&texts())) })
    }

    pub fn mirror(&self, preset: &str) -> Option<&Url> {
        self.mirrors.iter().find(|mirror| mirror.preset == preset).map(|mirror| &mirror.url)
    }

    pub fn write_shared(&self, folder: &Path) -> io::Result<()> {
        let source = |url| {
            format!(
                "[source.crates-io]\nreplace-with = \"host\"\n\n[source.host]\nregistry = \"sparse+{url}\"\n"
            )
        };
        let files = [
            (FETCH_FILE, include_str!("fetch.cjs").to_owned()),
            (CERTIFICATES_FILE, self.certificates.clone().unwrap_or_default()),
            ("cargo/config.toml", self.mirror("crates").map(source).unwrap_or_default()),
        ];
        for folder in [folder, &folder.join("cargo")] {
            fs::create_dir_all(folder)?;
            fs::set_permissions(folder, Permissions::from_mode(0o755))?;
        }
        for (name, content) in files {
            fs::write(folder.join(name), content)?;
            fs::set_permissions(folder.join(name), Permissions::from_mode(0o644))?;
        }
        Ok(())
    }
}

/// Each once, and without any key that shares their file.
fn certificates_in(text: &str) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let bodies = text.split(BEGIN).skip(1).filter_map(|rest| Some(rest.split_once(END)?.0.trim()));
    let distinct: std::collections::BTreeSet<&str> =
        bodies.filter(|body| !body.contains("-----")).collect();
    distinct.into_iter().map(|body| format!("{BEGIN}\n{body}\n{END}\n")).collect()
}
