//! An audio file's tags. They are parsed here, where a hostile file can harm nothing.

use std::io::BufReader;

use choir_daemon_rpc::Fault;
use choir_types::{Tags, WsPath, headline};
use lofty::config::ParseOptions;
use lofty::file::TaggedFileExt;
use lofty::probe::Probe;
use lofty::tag::Accessor;

use super::Root;

/// A file that cannot be parsed has none.
pub fn read(root: &Root, path: &WsPath) -> Result<Tags, Fault> {
    let (file, _) = root.file(&root.resolve(path)?)?;
    let options = ParseOptions::new().read_properties(false).read_cover_art(false);
    let tagged = Probe::new(BufReader::new(file)).options(options).guess_file_type()?.read().ok();
    let Some(tag) = tagged.as_ref().and_then(|file| file.primary_tag().or(file.first_tag())) else {
        return Ok(Tags::default());
    };
    let [title, artist, album] =
        [tag.title(), tag.artist(), tag.album()].map(|text| text.map(|text| headline(&text)));
    Ok(Tags { title, artist, album })
}
