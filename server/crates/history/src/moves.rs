//! Finding the files that were moved, for those who read a change.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use choir_api::WsPath;

use crate::Result;
use crate::changes::Changed;
use crate::content::Content;
use crate::objects::Objects;
use crate::tree::Entry;

/// With more on either side, only a file that was moved unchanged is found.
const COMPARED_FILES: usize = 100;
const COMPARED_BYTES: usize = 512 * 1024;

/// Places among the changes, with each one's content.
type Side = Vec<(usize, Content)>;

/// A file that went and one that came, at least half alike, become one change with its old path.
pub fn joined(objects: &Objects, all: Vec<Changed>) -> Result<Vec<(Changed, Option<WsPath>)>> {
    let side = |sides: fn(&Changed) -> [Option<Entry>; 2]| -> Side {
        let content = |(at, changed)| match sides(changed) {
            [Some(entry @ Entry::File { .. }), None] => Some((at, entry.content()?)),
            _ => None,
        };
        all.iter().enumerate().filter_map(content).collect()
    };
    let (mut gone, mut came) = (side(|it| [it.old, it.new]), side(|it| [it.new, it.old]));
    let mut sources = unchanged(objects, &all, &gone, &came)?;
    let taken: HashSet<usize> = sources.values().copied().collect();
    gone.retain(|(at, _)| !taken.contains(at));
    came.retain(|(at, _)| !sources.contains_key(at));
    if [&gone, &came].iter().all(|side| (1..=COMPARED_FILES).contains(&side.len())) {
        sources.extend(edited(objects, &gone, &came)?);
    }
    let taken: HashSet<usize> = sources.values().copied().collect();
    let join = |(at, changed): (usize, &Changed)| {
        let source = sources.get(&at).map(|from| &all[*from]);
        let old = source.map_or(changed.old, |source| source.old);
        let joined = Changed { path: changed.path.clone(), old, new: changed.new };
        (joined, source.map(|source| source.path.clone()))
    };
    Ok(all.iter().enumerate().filter(|(at, _)| !taken.contains(at)).map(join).collect())
}

/// For each that came, the one that it was.
fn unchanged(
    objects: &Objects,
    all: &[Changed],
    gone: &Side,
    came: &Side,
) -> Result<HashMap<usize, usize>> {
    let (mut by_content, mut sources) = (HashMap::<Content, Vec<usize>>::new(), HashMap::new());
    gone.iter().for_each(|(at, content)| by_content.entry(*content).or_default().push(*at));
    for (at, content) in came {
        // Empty files are all alike.
        if let Some(twins) = by_content.get_mut(content).filter(|twins| !twins.is_empty())
            && content.size(objects)? > 0
        {
            let is_namesake = |twin: &usize| all[*twin].path.name() == all[*at].path.name();
            let place = twins.iter().take(COMPARED_FILES).position(is_namesake).unwrap_or(0);
            sources.insert(*at, twins.remove(place));
        }
    }
    Ok(sources)
}

fn edited(objects: &Objects, gone: &Side, came: &Side) -> Result<HashMap<usize, usize>> {
    let read = |side: &Side| -> Result<Vec<_>> {
        side.iter().map(|(at, content)| Ok((*at, Lines::of(objects, *content)?))).collect()
    };
    let (gone, mut pairs, mut sources) = (read(gone)?, Vec::new(), HashMap::new());
    for (to, new) in read(came)? {
        let scored = gone.iter().map(|(from, old)| (old.percent_shared(&new), to, *from));
        pairs.extend(scored.filter(|(percent, ..)| *percent >= 50));
    }
    pairs.sort_by_key(|(percent, ..)| std::cmp::Reverse(*percent));
    for (_, to, from) in pairs {
        if sources.values().all(|taken| *taken != from) {
            sources.entry(to).or_insert(from);
        }
    }
    Ok(sources)
}

/// How many of a file's bytes are in lines of each hash.
struct Lines {
    bytes: HashMap<u64, usize>,
    size: usize,
}

impl Lines {
    fn of(objects: &Objects, content: Content) -> Result<Self> {
        let all = content.read(objects, COMPARED_BYTES)?.unwrap_or_default();
        let (hasher, mut bytes) = (BuildHasherDefault::<DefaultHasher>::default(), HashMap::new());
        for line in all.split_inclusive(|byte| *byte == b'\n') {
            *bytes.entry(hasher.hash_one(line)).or_default() += line.len();
        }
        Ok(Self { bytes, size: all.len() })
    }

    fn percent_shared(&self, other: &Self) -> usize {
        let larger = self.size.max(other.size);
        if self.size.min(other.size) * 2 < larger {
            return 0;
        }
        let shared = |(hash, own): (&u64, &usize)| Some(*own.min(other.bytes.get(hash)?));
        self.bytes.iter().filter_map(shared).sum::<usize>() * 100 / larger.max(1)
    }
}
