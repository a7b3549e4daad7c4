//! The `read`, `list` and `search` tools.

use choir_api::{Driver, FileKind, TouchKind, limits, plural};
use choir_daemon_rpc::{FaultKind, Location, Matches, calls};
use choir_workspaces::picture_type;

use super::catalog::{List, Read, Search};
use super::files::{is_fault, location_of, mounted};
use super::{Outcome, REMARK_BYTES, Toolbox, mistake};
use crate::{Result, RunError};

const READ_LINES: usize = 2000;
const LINE_BYTES: usize = 2000;

pub fn numbered(number: usize, line: &str) -> String {
    format!("{number}\t{}", shortened(line))
}

fn shortened(line: &str) -> String {
    let (shown, rest) = line.split_at(line.floor_char_boundary(LINE_BYTES));
    match rest.len() {
        0 => format!("{shown}\n"),
        more => format!("{shown}[… {more} more bytes in this line]\n"),
    }
}

impl Toolbox {
    pub(super) async fn read(&self, read: Read) -> Result<Outcome> {
        let (content, inside) = match location_of(&read.path)? {
            Location::Outside(path) => (self.content_outside(&path).await?, None),
            Location::Workspace(path) => match self.content(&path).await {
                Err(error) if is_fault(&error, FaultKind::Escapes) => {
                    (self.content_outside(&mounted(&path)).await?, None)
                }
                Err(error) if is_fault(&error, FaultKind::WrongKind) => {
                    let Ok(mut listed) = self.list(List { path: read.path }).await else {
                        return Err(error);
                    };
                    listed.output.insert_str(0, "This is a folder. It holds:\n");
                    return Ok(listed);
                }
                found => {
                    let (content, etag) = found?;
                    self.read_set.seen.lock().insert(path.clone(), etag);
                    (content, Some(path))
                }
            },
        };
        let (outcome, lines) = match choir_text::decode(&content) {
            Some((text, _)) => self.page_of(&text, &read)?,
            None if picture_type(&content).is_some() => {
                let mut outcome = Outcome::from(format!("The picture {}.", read.path));
                outcome.add_picture(content).or_else(mistake)?;
                (outcome, None)
            }
            None => {
                return mistake(format!(
                    "{} is a binary file. Use execute to inspect it.",
                    read.path
                ));
            }
        };
        if let Some(path) = inside {
            self.touch(&path, TouchKind::Read, lines).await?;
        }
        Ok(outcome)
    }

    /// With the first and the last line that it shows.
    fn page_of(&self, text: &str, read: &Read) -> Result<(Outcome, Option<(usize, usize)>)> {
        let (first, total) = (read.first_line.unwrap_or(1).max(1), text.lines().count());
        if total == 0 {
            return Ok((String::from("(The file is empty.)").into(), None));
        } else if first > total {
            return mistake(format!("The file has only {}.", plural(total, "line")));
        }
        let wanted = read.lines.filter(|lines| *lines > 0).unwrap_or(READ_LINES).min(READ_LINES);
        let (mut shown, mut last) = (String::new(), first);
        for (number, line) in (1..).zip(text.lines()).skip(first - 1).take(wanted) {
            let line = if self.run.driver == Driver::Mcp {
                shortened(line)
            } else {
                numbered(number, line)
            };
            if number > first && shown.len() + line.len() + REMARK_BYTES > self.output_bytes() {
                break;
            }
            shown += &line;
            last = number;
        }
        if last < total {
            shown += &format!(
                "[Lines {first} to {last} of {total}. Go on with first_line {}.]",
                last + 1
            );
        }
        Ok((shown.into(), Some((first, last))))
    }

    pub(super) async fn list(&self, list: List) -> Result<Outcome> {
        let (mut names, more): (Vec<String>, bool) = match location_of(&list.path)? {
            Location::Outside(path) => {
                self.require_reach()?;
                self.sandbox.call(calls::ListOutside(path)).await?
            }
            Location::Workspace(path) => {
                let listing = self.workspace.files.list(&path, b"").await?;
                let names = listing
                    .entries
                    .into_iter()
                    .map(|entry| entry.name + if entry.kind == FileKind::Dir { "/" } else { "" });
                (names.collect(), listing.more)
            }
        };
        names.extend(more.then(|| "[There are more. Use search or find.]".into()));
        Ok(names.join("\n").into())
    }

    pub(super) async fn search(&self, search: Search) -> Result<Outcome> {
        let Search { pattern, path, glob, include_ignored } = search;
        if pattern.len() + glob.as_ref().map_or(0, String::len) > limits::PROMPT_BYTES {
            return mistake("The pattern is too long.");
        }
        let location = location_of(&path)?;
        if let Location::Outside(_) = location {
            self.require_reach()?;
        }
        let query =
            choir_daemon_rpc::Search { pattern, location: location.clone(), glob, include_ignored };
        let found = self.sandbox.call(calls::Search(query));
        let Matches { mut lines, more, skipped_ignored } =
            self.stop.run_until_cancelled(found).await.ok_or(RunError::Stopped)??;
        if let Location::Workspace(path) = &location {
            self.touch(path, TouchKind::Swept, None).await?;
        }
        if lines.is_empty() {
            lines.push("No matches.".into());
        }
        lines.extend(more.then(|| "[There are more. Narrow the search.]".into()));
        lines.extend(skipped_ignored.then(|| {
            "[Ignored files were skipped. To include them, set include_ignored to true, or give their folder as path.]".into()
        }));
        Ok(lines.join("\n").into())
    }
}
