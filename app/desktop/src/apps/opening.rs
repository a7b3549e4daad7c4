//! Which app opens a file.

use choir_api::endpoints::{self, Raw, Route};
use choir_api::{FrontendRole, WorkspaceId, WsPath};
use icondata_lu as icons;
use leptos::prelude::*;

use super::{AUDIO, App, FILES, HOSTED, IMAGES, PDF, VIDEO, WRITER};
use crate::WorkspaceState;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Image,
    Audio,
    Video,
    Pdf,
    Other,
}

pub fn ending(path: &WsPath) -> String {
    path.display_name()
        .rsplit_once('.')
        .map(|(_, ending)| ending.to_lowercase())
        .unwrap_or_default()
}

impl Kind {
    /// Some of these few browsers can show, and the viewer then says so.
    pub fn of(path: &WsPath) -> Self {
        match ending(path).as_str() {
            "png" | "jpg" | "jpeg" | "gif" | "webp" | "avif" | "svg" | "bmp" | "ico" | "heic"
            | "tif" | "tiff" => Self::Image,
            "mp3" | "m4a" | "aac" | "ogg" | "oga" | "opus" | "wav" | "flac" | "wma" | "aiff" => {
                Self::Audio
            }
            "mp4" | "m4v" | "webm" | "mov" | "mkv" | "ogv" | "avi" | "wmv" | "flv" | "mpg" => {
                Self::Video
            }
            "pdf" => Self::Pdf,
            _ => Self::Other,
        }
    }

    pub fn app(self) -> &'static App {
        match self {
            Self::Image => &IMAGES,
            Self::Audio => &AUDIO,
            Self::Video => &VIDEO,
            Self::Pdf => &PDF,
            Self::Other => &WRITER,
        }
    }
}

pub fn icon_of(path: &WsPath, is_folder: bool) -> icondata_core::Icon {
    match Kind::of(path) {
        _ if is_folder => icons::LuFolder,
        Kind::Other => icons::LuFile,
        kind => kind.app().icon,
    }
}

pub fn open(space: WorkspaceState, path: &WsPath, is_folder: bool) {
    space.open(if is_folder { &FILES } else { Kind::of(path).app() }, Some(path.encoded()));
}

pub fn open_at_line(space: WorkspaceState, path: &WsPath, line: u64) {
    space.wanted_line.set(Some((path.clone(), line)));
    space.open(&WRITER, Some(path.encoded()));
}

pub fn open_frontend(
    space: WorkspaceState,
    workspace: &WorkspaceId,
    frontend: &str,
    role: FrontendRole,
) {
    space.open(&HOSTED, Some(format!("{workspace}/{frontend}/{}", role.name())));
}

pub fn file_route(space: WorkspaceState, path: &WsPath) -> Route<(), Raw> {
    endpoints::read_file(space.id(), path.encoded())
}

pub fn file_url(space: WorkspaceState, path: &WsPath) -> String {
    file_route(space, path).url()
}
