//! The presets that applying a declaration is likely to need, so that they can be offered beforehand.

use choir_api::Declaration;

const OF_PROGRAMS: [(&str, &[&str]); 8] = [
    ("npm", &["bun", "corepack", "npm", "npx", "pnpm", "yarn"]),
    ("pypi", &["hatch", "pdm", "pip", "pip3", "pipenv", "poetry", "uv"]),
    ("crates", &["cargo", "rustup"]),
    ("go", &["go"]),
    ("maven", &["gradle", "gradlew", "mvn", "mvnw"]),
    ("rubygems", &["bundle", "gem"]),
    ("composer", &["composer"]),
    ("conda", &["conda", "mamba", "micromamba", "pixi"]),
];

/// A guess that is too short costs a question, and nothing is allowed by it alone.
pub fn likely_presets(declared: &Declaration, is_built: bool) -> Vec<&'static str> {
    let image = declared.image.as_deref();
    let registry = image.and_then(|image| {
        match image
            .split_once('/')
            .map(|(first, _)| first)
            .filter(|first| first.contains(['.', ':']) || *first == "localhost")
        {
            None | Some("docker.io") => Some("docker"),
            Some("ghcr.io") => Some("ghcr"),
            Some("mcr.microsoft.com") => Some("mcr"),
            Some(_) => None,
        }
    });
    let distribution = ["alpine", "ubuntu"]
        .into_iter()
        .find(|name| image.is_some_and(|image| image.contains(name)));
    let archive = (!declared.packages.is_empty()).then(|| distribution.unwrap_or("debian"));
    let words: Vec<&str> =
        declared.setup.iter().flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).collect();
    let used = OF_PROGRAMS
        .iter()
        .filter(|(_, programs)| programs.iter().any(|program| words.contains(program)));
    registry
        .into_iter()
        .chain(archive)
        .filter(|_| !is_built)
        .chain(used.map(|(preset, _)| *preset))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_an_archive_and_each_package_manager_are_foreseen() {
        let declared = |image: &str| Declaration {
            image: Some(image.into()),
            packages: vec!["jq".into()],
            setup: Some("./mvnw verify && cargo fetch".into()),
            ..Declaration::default()
        };
        assert_eq!(
            likely_presets(&declared("a/node:22-alpine"), false),
            ["docker", "alpine", "crates", "maven"]
        );
        assert_eq!(
            likely_presets(&declared("localhost:5000/a"), false),
            ["debian", "crates", "maven"]
        );
        assert_eq!(likely_presets(&declared("ghcr.io/a/b"), true), ["crates", "maven"]);
    }
}
