//! One screen of a sorted folder. By name, only the entries on that screen are looked at.

use choir_daemon_rpc::{Browse, Fault};
use choir_types::{Folder, SortBy, limits, sort_key};
use rustix::fs::{Dir, FileType};

use super::browse::{PAGE_PATH_BYTES, entry_of};
use super::root::{Root, kind, look, stamp};

struct Keyed {
    is_file: bool,
    measure: i64,
    /// The name in the order that people expect, a NUL, and the name itself.
    name: Vec<u8>,
}

pub fn browse(root: &Root, request: &Browse) -> Result<Folder, Fault> {
    let folder = root.folder(&root.resolve(&request.path)?)?;
    let mut all = Vec::new();
    for entry in Dir::read_from(&folder)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name == b"." || name == b".." {
            continue;
        }
        let needs_look = request.sort != SortBy::Name || entry.file_type() == FileType::Unknown;
        let stat = if needs_look { look(&folder, name)? } else { None };
        let is_file = stat.as_ref().map_or(entry.file_type(), kind) != FileType::Directory;
        let measure = match (request.sort, stat) {
            (SortBy::Size, Some(stat)) if is_file => stat.st_size,
            (SortBy::Modified, Some(stat)) => stamp(&stat).modified_ns,
            _ => 0,
        };
        all.push(Keyed { is_file, measure, name: sort_key(name) });
    }

    let order = |one: &Keyed, other: &Keyed| {
        let within = (one.measure, &one.name).cmp(&(other.measure, &other.name));
        one.is_file.cmp(&other.is_file).then(if request.descending {
            within.reverse()
        } else {
            within
        })
    };
    let (total, end) =
        (all.len(), request.offset.saturating_add(request.limit.min(limits::FOLDER_PAGE_ITEMS)));
    if end < total {
        all.select_nth_unstable_by(end, order);
        all.truncate(end);
    }
    all.sort_unstable_by(order);
    let (mut items, mut path_bytes) = (Vec::new(), 0);
    for keyed in all.iter().skip(request.offset) {
        let path =
            request.path.join(keyed.name.rsplit(|byte| *byte == 0).next().unwrap_or_default())?;
        path_bytes += path.as_bytes().len();
        if path_bytes > PAGE_PATH_BYTES {
            break;
        }
        items.extend(entry_of(root, &folder, path)?);
    }
    Ok(Folder { items, total })
}
