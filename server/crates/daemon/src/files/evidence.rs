//! The folder in which a verifier leaves pictures. `a.txt` holds the caption of `a.png`.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use choir_daemon_rpc::{BlockingChannel, CHUNK_BYTES, Evidence, Fault, calls};
use choir_types::limits;

const PICTURES: [&str; 4] = ["png", "jpg", "jpeg", "webp"];
const CAPTION_BYTES: usize = 1000;

pub fn serve(channel: &mut BlockingChannel<calls::GatherEvidence>) -> Result<(), Fault> {
    let folder = tempfile::Builder::new().prefix("evidence-").tempdir()?;
    channel.reply(&folder.path().to_string_lossy().into())?;
    channel.recv()?;
    let is_picture = |path: &PathBuf| {
        path.extension()
            .is_some_and(|kind| PICTURES.iter().any(|one| kind.eq_ignore_ascii_case(one)))
    };
    let mut pictures: Vec<PathBuf> = fs::read_dir(folder.path())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(is_picture)
        .collect();
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let number =
        |path: &Path| stem(path).split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
    pictures.sort_by_cached_key(|path| (number(path), path.clone()));
    // One more than the limit, so that the host can say that some were left out.
    for path in pictures.iter().take(limits::SLIDES_A_CHECK + 1) {
        for chunk in start_of(path, limits::SLIDE_BYTES + 1).unwrap_or_default().chunks(CHUNK_BYTES)
        {
            channel.send(&Evidence::Chunk(Bytes::copy_from_slice(chunk)))?;
        }
        let named =
            || stem(path).trim_start_matches(|c: char| c.is_ascii_digit()).replace(['-', '_'], " ");
        let caption = start_of(&path.with_extension("txt"), CAPTION_BYTES)
            .map_or_else(named, |text| String::from_utf8_lossy(&text).into());
        channel.send(&Evidence::Caption(caption))?;
    }
    channel.send(&Evidence::Done)
}

fn start_of(path: &Path, bytes: usize) -> Option<Vec<u8>> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
        .ok()?;
    let mut content = Vec::new();
    file.metadata()
        .ok()?
        .is_file()
        .then(|| file.take(bytes as u64).read_to_end(&mut content))?
        .ok()?;
    Some(content)
}
