//! Paths inside a workspace. They are bytes, as on Linux, and travel percent-encoded.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde::{Deserialize, Serialize};

use crate::limits;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// A relative path with no empty, `.` or `..` part. The empty path is the workspace itself.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema), schema(value_type = String))]
#[serde(try_from = "String", into = "String")]
pub struct WsPath(Vec<u8>);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PathError {
    #[error("The path leaves the workspace. Give a path relative to it, with no \"..\".")]
    Escapes,
    #[error("A file name cannot be empty or hold a slash or a NUL byte. Choose another name.")]
    BadName,
    #[error(
        "The path is too long: the limits are {} bytes, {} levels and {} bytes a name.",
        limits::PATH_BYTES,
        limits::PATH_DEPTH,
        limits::FILE_NAME_BYTES
    )]
    TooLong,
}

impl WsPath {
    /// Where a sandbox sees its workspace.
    pub const MOUNT: &str = "/workspace";

    pub fn root() -> Self {
        Self::default()
    }

    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, PathError> {
        let bytes = bytes.as_ref();
        if bytes.starts_with(b"/") {
            return Err(PathError::Escapes);
        }
        bytes
            .split(|byte| *byte == b'/')
            .filter(|name| !matches!(*name, b"" | b"."))
            .try_fold(Self::root(), |path, name| path.join(name))
    }

    /// Like [`parse`](Self::parse), but also takes the path as a sandbox sees it.
    pub fn parse_mounted(text: &str) -> Result<Self, PathError> {
        match text.strip_prefix(Self::MOUNT) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                Self::parse(rest.trim_start_matches('/'))
            }
            _ => Self::parse(text),
        }
    }

    pub fn decode(encoded: &str) -> Result<Self, PathError> {
        Self::parse(percent_decode_str(encoded).collect::<Vec<u8>>())
    }

    pub fn encoded(&self) -> String {
        percent_encode(&self.0, ESCAPED).to_string()
    }

    pub fn join(&self, name: &[u8]) -> Result<Self, PathError> {
        if name == b".." {
            return Err(PathError::Escapes);
        }
        if matches!(name, b"" | b".") || name.contains(&0) || name.contains(&b'/') {
            return Err(PathError::BadName);
        }
        if name.len() > limits::FILE_NAME_BYTES
            || self.0.len() + name.len() >= limits::PATH_BYTES
            || self.names().count() >= limits::PATH_DEPTH
        {
            return Err(PathError::TooLong);
        }
        Ok(Self(if self.is_root() { name.to_vec() } else { [&self.0, name].join(&b'/') }))
    }

    /// `name` in this folder, with `mark` before its extension.
    pub fn join_marked(&self, name: &[u8], mark: &str) -> Result<Self, PathError> {
        let dot = name.iter().rposition(|byte| *byte == b'.').filter(|at| *at > 0);
        let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
        self.join(&[stem, mark.as_bytes(), extension].concat())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Also if it is the folder itself.
    pub fn is_within(&self, folder: &Self) -> bool {
        let mut names = self.names();
        folder.names().all(|name| names.next() == Some(name))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|byte| *byte == b'/').filter(|name| !name.is_empty())
    }

    /// The last part; empty for the root.
    pub fn name(&self) -> &[u8] {
        self.names().next_back().unwrap_or_default()
    }

    pub fn display_name(&self) -> String {
        String::from_utf8_lossy(self.name()).into_owned()
    }

    pub fn parent(&self) -> Option<Self> {
        let end = self.0.iter().rposition(|byte| *byte == b'/').unwrap_or(0);
        (!self.is_root()).then(|| Self(self.0[..end].to_vec()))
    }
}

impl TryFrom<String> for WsPath {
    type Error = PathError;

    fn try_from(encoded: String) -> Result<Self, PathError> {
        Self::decode(&encoded)
    }
}

impl From<WsPath> for String {
    fn from(path: WsPath) -> Self {
        path.encoded()
    }
}

/// For people: bytes that are not UTF-8 show as U+FFFD.
impl std::fmt::Display for WsPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&if self.is_root() { ".".into() } else { String::from_utf8_lossy(&self.0) })
    }
}

impl std::fmt::Debug for WsPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.encoded())
    }
}

/// For a file name. Each number gets its count of digits in front, so that 9 sorts before 10.
pub fn sort_key(name: &[u8]) -> Vec<u8> {
    let mut key = Vec::with_capacity(2 * name.len() + 8);
    for run in name.chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let digits = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
            key.extend([b'0', digits.len() as u8]);
            key.extend(digits);
        } else if run.is_ascii() {
            key.extend(run.iter().map(u8::to_ascii_lowercase));
        } else {
            key.extend(String::from_utf8_lossy(run).to_lowercase().bytes());
        }
    }
    key.push(0);
    key.extend(name);
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_leave_the_workspace_are_refused() {
        for path in ["..", "a/../../b", "/etc/passwd", "%2e%2e/x", "a%2F..%2Fb", "%2Fetc"] {
            assert_eq!(WsPath::decode(path), Err(PathError::Escapes), "{path}");
        }
        assert_eq!(WsPath::parse_mounted("/workspaces/a"), Err(PathError::Escapes));
        assert_eq!(WsPath::parse_mounted("/workspace/./a//b/"), WsPath::parse("a/b"));
    }

    #[test]
    fn every_byte_that_a_name_can_hold_survives_encoding() {
        let name: Vec<u8> = (1..=255).filter(|byte| *byte != b'/').collect();
        let path = WsPath::parse("%2e").unwrap().join(&name).unwrap();
        assert_eq!(WsPath::decode(&path.encoded()), Ok(path.clone()));
        assert_eq!(path.name(), name);
        assert_eq!(path.parent().unwrap().as_bytes(), b"%2e");
    }

    #[test]
    fn a_mark_goes_before_the_extension_and_a_leading_dot_starts_none() {
        let marked = |name: &str| WsPath::root().join_marked(name.as_bytes(), " 2").unwrap();
        assert_eq!(
            ["a.b.c", ".env", "a"].map(|name| marked(name).to_string()),
            ["a.b 2.c", ".env 2", "a 2"]
        );
    }

    #[test]
    fn length_and_depth_are_limited() {
        assert!(WsPath::parse("a/".repeat(limits::PATH_DEPTH)).is_ok());
        assert_eq!(WsPath::parse("a/".repeat(limits::PATH_DEPTH + 1)), Err(PathError::TooLong));
        assert_eq!(WsPath::parse("a".repeat(256)), Err(PathError::TooLong));
        assert_eq!(WsPath::decode("a%00"), Err(PathError::BadName));
    }
}
