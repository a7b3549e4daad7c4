//! The registry mirrors and certificate authorities that the server's own tools are set up with.
//!
//! The files that name them often hold tokens too, so only URLs and certificates are taken.

use std::path::PathBuf;
use std::{env, fs};

use url::Url;

use crate::HOST_ALIAS;

const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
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
    /// The system's and the host's own.
    pub certificates: String,
    pub has_own_certificates: bool,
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

fn debian_mirror() -> Option<String> {
    let release = ["/etc/os-release".into()];
    setting(&[], "ID", &release).filter(|id| id == "debian")?;
    let suite = setting(&[], "VERSION-CODENAME", &release)?;
    let files = ["/etc/apt/sources.list", "/etc/apt/sources.list.d/debian.sources"];
    let archive =
        files.iter().find_map(|file| archive_in(&fs::read_to_string(file).ok()?, &suite))?;
    Some(archive).filter(|url| !url.contains("//deb.debian.org/"))
}

/// The first source of that suite, in either of apt's formats.
fn archive_in(sources: &str, suite: &str) -> Option<String> {
    let lines: Vec<&str> =
        sources.lines().map(|line| line.split('#').next().unwrap_or_default()).collect();
    let one_line =
        lines.iter().filter(|line| line.starts_with("deb ")).map(|line| line.to_string());
    let paragraphs =
        lines.split(|line| line.starts_with("Types:")).skip(1).map(|lines| lines.join(" "));
    let mut sources = one_line.chain(paragraphs);
    let source = sources.find(|source| source.split_whitespace().any(|word| word == suite))?;
    source.split_whitespace().find(|word| word.starts_with("http")).map(Into::into)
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
    pub fn discover() -> Self {
        let npm = [in_home(".npmrc")];
        let pip =
            [in_home(".config/pip/pip.conf"), in_home(".pip/pip.conf"), "/etc/pip.conf".into()];
        let go = setting(&["GOPROXY"], "GOPROXY", &[in_home(".config/go/env")]);
        let named = [
            ("npm", setting(&["NPM_CONFIG_REGISTRY", "npm_config_registry"], "registry", &npm)),
            ("pypi", setting(&["PIP_INDEX_URL"], "index-url", &pip)),
            ("crates", cargo_mirror()),
            ("debian", setting(&["DEBIAN_MIRROR"], "", &[]).or_else(debian_mirror)),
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
        let texts = files.filter_map(|file| fs::read_to_string(file).ok()).collect::<String>();
        Self {
            mirrors,
            certificates: certificates_in(&texts),
            has_own_certificates: !own.is_empty(),
        }
    }

    pub fn mirror(&self, preset: &str) -> Option<&Url> {
        self.mirrors.iter().find(|mirror| mirror.preset == preset).map(|mirror| &mirror.url)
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

#[cfg(test)]
mod tests {
    #[test]
    fn debians_archive_is_found_in_both_formats_and_not_in_a_comment() {
        for sources in [
            "# deb http://old/debian trixie main\ndeb http://s/security trixie-security main\ndeb [arch=amd64] http://m/debian trixie main",
            "Types: deb\nURIs: http://s/security\nSuites: trixie-security\n\nTypes: deb\n# http://old/debian\nURIs: http://m/debian\nSuites: trixie trixie-updates",
        ] {
            assert_eq!(super::archive_in(sources, "trixie").unwrap(), "http://m/debian");
        }
    }
}
