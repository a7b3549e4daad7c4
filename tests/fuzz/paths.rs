//! No path that is accepted leaves the workspace, and each survives being encoded.
#![no_main]

use choir_types::{WsPath, limits};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let accepted = [WsPath::parse(bytes), WsPath::decode(&text), WsPath::parse_mounted(&text)];
    for path in accepted.into_iter().flatten() {
        let raw = path.as_bytes();
        assert!(raw.len() <= limits::PATH_BYTES && !raw.contains(&0));
        let mut names = raw.split(|byte| *byte == b'/');
        assert!(path.is_root() || names.all(|name| !matches!(name, b"" | b"." | b"..")));
        assert_eq!(WsPath::decode(&path.encoded()).as_ref(), Ok(&path));
        if let Some(parent) = path.parent() {
            assert!(path.is_within(&parent) && !parent.is_within(&path));
            assert_eq!(parent.join(path.name()), Ok(path));
        }
    }
});
