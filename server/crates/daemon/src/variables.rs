//! Turns the variables that the server sends into those that programs get.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::path::Path;

use choir_daemon_rpc::{FILES_FOLDER, GATE_ADDRESS, GATE_PORT, Variables};

/// The kernel starts no program with a longer one.
const VALUE_BYTES: usize = 127 * 1024;

/// Also writes the files that they name.
pub fn resolve(
    Variables { ours, theirs, files }: Variables,
    gate: SocketAddr,
    folder: &Path,
) -> io::Result<Vec<(String, String)>> {
    for (name, content) in files {
        std::fs::create_dir_all(folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        std::fs::write(&file, content)?;
        file.persist(folder.join(name))?;
    }
    let filled = |(name, value): (String, String)| {
        let value = value.replace(GATE_ADDRESS, &gate.to_string());
        let value = value.replace(GATE_PORT, &gate.port().to_string());
        (name, value.replace(FILES_FOLDER, &folder.to_string_lossy()))
    };
    let mut all = BTreeMap::<String, String>::new();
    for (name, value) in ours.into_iter().map(filled).chain(theirs) {
        let before = all.remove(&name).or_else(|| std::env::var(&name).ok()).unwrap_or_default();
        let value = with_own_name(&name, &value, &before)?;
        all.insert(name, value);
    }
    Ok(all.into_iter().collect())
}

fn with_own_name(name: &str, value: &str, before: &str) -> io::Result<String> {
    let (mut pieces, braced) = (value.split('$'), format!("{{{name}}}"));
    let continues = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let mut whole = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let bare = piece.strip_prefix(name).filter(|rest| !continues(rest));
        whole.extend(
            piece.strip_prefix(&braced).or(bare).map_or(["$", piece], |rest| [before, rest]),
        );
        if whole.len() > VALUE_BYTES {
            return Err(io::Error::other(format!(
                "The variable {name} grows past 127 KiB where it names itself. Shorten it."
            )));
        }
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variables_own_name_is_expanded() {
        for (value, expected) in [
            ("/a:$PATH", "/a:/bin"),
            ("${PATH}:/a", "/bin:/a"),
            ("$PATHS $HOME $$ {gate} $", "$PATHS $HOME $$ {gate} $"),
        ] {
            let one = |value: &str| vec![("PATH".to_owned(), value.to_owned())];
            let given = Variables { ours: one("/bin"), theirs: one(value), files: Vec::new() };
            let gate = ([127, 0, 0, 1], 9).into();
            assert_eq!(resolve(given, gate, Path::new("")).unwrap(), one(expected));
        }
    }

    #[test]
    fn one_that_doubles_itself_is_refused() {
        let ours = vec![("A".to_owned(), "x$A$A".to_owned()); 64];
        let given = Variables { ours, ..Variables::default() };
        let error = resolve(given, ([127, 0, 0, 1], 9).into(), Path::new("")).unwrap_err();
        assert!(error.to_string().contains("A grows past"), "{error}");
    }
}
