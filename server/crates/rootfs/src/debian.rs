//! Unpacks the least of Debian that can run apt. `install.sh` then sets it up from inside.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use choir_daemon_rpc::DEBIAN_MIRROR_VARIABLE;
use futures::{StreamExt, TryStreamExt};
use lzma_rust2::XzReader;
use sha2::{Digest, Sha256};

use crate::layer;
use crate::root::Root;

const SUITE: &str = "trixie";
const ARCHIVE: &str = "https://deb.debian.org/debian";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const DOWNLOADS_AT_ONCE: usize = 6;
const INDEX_BYTES: u64 = 512 << 20;
/// Beside the essential ones. `mawk` is the `awk` that they need.
const WANTED: [&str; 3] = ["apt", "mawk", "debian-archive-keyring"];
const DPKG_SETTINGS: &str = "force-unsafe-io\npath-exclude=/usr/share/doc/*\npath-include=/usr/share/doc/*/copyright\npath-exclude=/usr/share/locale/*/*\n";

/// One paragraph of the index.
#[derive(Clone, Copy)]
struct Package<'a>(&'a str);

impl<'a> Package<'a> {
    fn field(self, name: &str) -> &'a str {
        self.0
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
            .unwrap_or_default()
    }

    /// Of each choice, the first.
    fn needs(self) -> impl Iterator<Item = &'a str> {
        let choices = ["Pre-Depends", "Depends"]
            .into_iter()
            .flat_map(move |name| self.field(name).split(','));
        choices.filter_map(|choice| choice.trim().split([' ', ':']).next())
    }
}

pub fn architecture() -> Result<&'static str> {
    match std::env::consts::ARCH {
        "x86_64" => Ok("amd64"),
        "aarch64" => Ok("arm64"),
        other => bail!("Environments need an x86-64 or arm64 machine, and this is {other}."),
    }
}

pub async fn bootstrap(root: &mut Root) -> Result<()> {
    let archive = std::env::var(DEBIAN_MIRROR_VARIABLE).unwrap_or(ARCHIVE.into());
    let (archive, http) = (archive.trim_end_matches('/'), reqwest::Client::new());
    let get = async |path: &str, sha256: Option<&str>| {
        let fetch = async {
            http.get(format!("{archive}/{path}")).send().await?.error_for_status()?.bytes().await
        };
        let content = fetch.await.map_err(|error| {
            anyhow!(
                "{archive}/{path} could not be fetched: {}.",
                anyhow::Error::from(error).root_cause()
            )
        })?;
        ensure!(
            sha256.is_none_or(|sha256| hex::encode(Sha256::digest(&content)) == sha256),
            "{archive}/{path} does not match its checksum. The mirror may be in the middle of an update; try again."
        );
        Ok(content)
    };
    println!("Reading the index of Debian {SUITE} at {archive}");
    let release = get(&format!("dists/{SUITE}/InRelease"), None).await?;
    let release =
        if archive.starts_with("https:") { release.to_vec() } else { signed_part(&release)? };
    let (release, index) =
        (String::from_utf8(release)?, format!("main/binary-{}/Packages.xz", architecture()?));
    let listed = release.lines().filter(|line| line.ends_with(&format!(" {index}")));
    let sha256 =
        listed.filter_map(|line| line.split_whitespace().next()).find(|sum| sum.len() == 64);
    let packed = get(
        &format!("dists/{SUITE}/{index}"),
        Some(sha256.context("The archive lists no index.")?),
    )
    .await?;
    let index = std::io::read_to_string(XzReader::new(&packed[..], true).take(INDEX_BYTES))?;

    let chosen = closure(&index);
    println!("Fetching {} packages", chosen.len());
    let fetch = async |(name, package): (&str, Package<'_>)| {
        Ok::<_, anyhow::Error>((
            name.to_owned(),
            get(package.field("Filename"), Some(package.field("SHA256"))).await?,
        ))
    };
    let mut debs: Vec<_> =
        futures::stream::iter(chosen).map(fetch).buffered(DOWNLOADS_AT_ONCE).try_collect().await?;
    // It holds the links from /bin and /lib into /usr.
    debs.sort_by_key(|(name, _)| name != "base-files");
    for (name, deb) in debs {
        extract(root, &deb).map_err(|error| anyhow!("The package {name} is refused. {error:#}"))?;
        root.write(&format!("var/cache/bootstrap/{name}.deb"), &deb)?;
    }
    let source = |path: &str, suites: &str| {
        format!(
            "Types: deb\nURIs: http://deb.debian.org/{path}\nSuites: {suites}\nComponents: main\nSigned-By: {KEYRING}\n\n"
        )
    };
    let sources = source("debian", &format!("{SUITE} {SUITE}-updates"))
        + &source("debian-security", &format!("{SUITE}-security"));
    root.write("etc/apt/sources.list.d/debian.sources", sources)?;
    root.write("etc/dpkg/dpkg.cfg.d/small", DPKG_SETTINGS)?;
    Ok(root.write("var/lib/dpkg/status", "")?)
}

/// Over plain HTTP, only the server's own copy of Debian's keys can vouch for it.
fn signed_part(release: &[u8]) -> Result<Vec<u8>> {
    // gpgv fails for any signature that it has no key for, even beside a good one.
    const VERIFY: &str = r#"cd "$1" && if command -v gpgv >/dev/null
        then gpgv --keyring "$2" --status-fd 1 --output text signed 2>/dev/null | grep -q '^\[GNUPG:\] GOODSIG '
        else sqv --keyring "$2" --cleartext --output text signed; fi"#;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("signed"), release)?;
    let verified =
        Command::new("sh").args(["-c", VERIFY, "sh"]).arg(folder.path()).arg(KEYRING).output()?;
    ensure!(
        verified.status.success(),
        "The mirror's index is not signed by a key in the server's {KEYRING}. Update the server's debian-archive-keyring, or use an https:// mirror."
    );
    Ok(std::fs::read(folder.path().join("text"))?)
}

/// A virtual package is passed over, since one of those that are wanted provides it.
fn closure(index: &str) -> BTreeMap<&str, Package<'_>> {
    let all: HashMap<&str, Package> =
        index.split("\n\n").map(Package).map(|one| (one.field("Package"), one)).collect();
    let essential = all.iter().filter(|(_, one)| one.0.contains("\nEssential: yes"));
    let (mut left, mut chosen) = (Vec::from(WANTED), BTreeMap::new());
    left.extend(essential.map(|(name, _)| *name));
    while let Some(name) = left.pop() {
        if let Some(package) = all.get(name).filter(|_| !name.is_empty())
            && chosen.insert(name, *package).is_none()
        {
            left.extend(package.needs());
        }
    }
    chosen
}

fn extract(root: &mut Root, deb: &[u8]) -> Result<()> {
    let mut members = ar::Archive::new(deb);
    while let Some(member) = members.next_entry().transpose()? {
        match member.header().identifier() {
            b"data.tar.xz" => return layer::unpack(root, XzReader::new(member, true)),
            b"data.tar.gz" => return layer::unpack(root, flate2::read::GzDecoder::new(member)),
            _ => {}
        }
    }
    bail!("It holds no data.tar.xz.")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_essential_packages_come_with_the_first_choice_of_all_that_they_need() {
        let index = "Package: sed\nEssential: yes\nPre-Depends: libc6 (>= 2.34), awk\n\n\
            Package: apt\nDepends: sqv (>= 1) | gpgv, libc6:any\n\nPackage: libc6\nDepends: sed\n\n\
            Package: sqv\n\nPackage: gpgv\n\nPackage: vim\nDepends: libc6\n\n";
        assert_eq!(
            super::closure(index).into_keys().collect::<Vec<_>>(),
            ["apt", "libc6", "sed", "sqv"]
        );
    }
}
