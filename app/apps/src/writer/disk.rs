//! Reading the file that Writer has open, and finding it again once it has moved.

use choir_api::{WsPath, endpoints, limits};
use choir_browser::api::{self, Outcome};
use choir_desktop::WorkspaceState;
use choir_desktop::apps::opening::file_route;
use choir_text::{Encoding, Form};

use super::drafts::Version;
use crate::ui::codec::codec;

#[derive(Clone, Copy)]
pub enum Reading {
    Detected,
    Chosen(Encoding),
    /// As it was, unless it has been converted to UTF-8.
    Kept(Encoding),
}

impl Reading {
    /// A few more or fewer characters can change what is detected.
    pub fn after_edit(form: Form) -> Self {
        let is_plain = form.has_bom || form.encoding == Encoding::Utf8;
        if is_plain { Self::Detected } else { Self::Kept(form.encoding) }
    }

    fn encoding_of(self, bytes: &[u8]) -> Option<Encoding> {
        match self {
            Self::Kept(_) if !bytes.is_ascii() && str::from_utf8(bytes).is_ok() => None,
            Self::Kept(encoding) | Self::Chosen(encoding) => Some(encoding),
            Self::Detected => None,
        }
    }
}

pub enum Found {
    /// It is still the version that is known.
    Same,
    Text(Version),
    Unfit(Unfit),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unfit {
    TooLarge,
    NotText,
    NotIn(Encoding),
}

impl Unfit {
    pub fn describe(self) -> String {
        match self {
            Self::TooLarge => "It is over 4 MiB. Download it, or edit it in Terminal.".into(),
            Self::NotText => "It is not text, and saving it from here would damage it. If you know its encoding, choose that above.".into(),
            Self::NotIn(encoding) => format!("It is not text in {}. Choose another encoding.", encoding.name()),
        }
    }
}

pub async fn read(
    space: WorkspaceState,
    path: &WsPath,
    known: &str,
    reading: Reading,
) -> Outcome<Found> {
    let request = api::request(file_route(space, path).query("watch=true"));
    let (response, codec) = futures::try_join!(api::send(request.build()), codec())?;
    let (size, etag) = (
        response.headers().get("content-length").and_then(|size| size.parse::<u64>().ok()),
        response.headers().get("etag").unwrap_or_default(),
    );
    if etag == known || size > Some(limits::WRITER_FILE_BYTES as u64) {
        response.body().map(|body| body.cancel());
        return Ok(if etag == known { Found::Same } else { Found::Unfit(Unfit::TooLarge) });
    }
    let bytes = response.binary().await.map_err(api::unreachable)?;
    let encoding = reading.encoding_of(&bytes);
    Ok(match (codec.decode)(&bytes, encoding) {
        Some((text, form)) => Found::Text(Version { etag, text, form }),
        None => Found::Unfit(encoding.map_or(Unfit::NotText, Unfit::NotIn)),
    })
}

pub async fn moved_to(space: WorkspaceState, path: &WsPath, etag: &str) -> Outcome<Option<WsPath>> {
    api::call(endpoints::find_moved(space.id()).query(format!(
        "path={}&etag={}",
        path.encoded(),
        api::encoded(etag)
    )))
    .await
}
