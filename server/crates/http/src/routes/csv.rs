//! The audit log as CSV whose cells a spreadsheet takes as text.

use choir_api::{AuditEntry, wire_name};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// The byte order mark tells Excel that it is UTF-8.
pub const HEADING: &str = "\u{feff}time,kind,workspace,run,subject,outcome,detail\r\n";

pub fn line(AuditEntry { at, note, .. }: &AuditEntry) -> String {
    let time = OffsetDateTime::from_unix_timestamp_nanos(i128::from(*at) * 1_000_000)
        .ok()
        .and_then(|time| time.format(&Rfc3339).ok());
    let ids = [wire_name(&note.kind), wire_name(&note.workspace_id), wire_name(&note.run_id)];
    let cells =
        ids.iter().chain([&note.subject, &note.outcome, &note.detail]).map(|text| cell(text));
    std::iter::once(time.unwrap_or_default()).chain(cells).collect::<Vec<_>>().join(",") + "\r\n"
}

/// An apostrophe in front stops a formula from running, and a number or a date from being rewritten.
fn cell(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_numeric = text.contains(|character: char| character.is_ascii_digit())
        && text
            .chars()
            .all(|character| character.is_ascii_digit() || " .,:/-+%$eE()".contains(character));
    format!("\"{}{}\"", if is_formula || is_numeric { "'" } else { "" }, text.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_becomes_a_formula_a_number_or_another_cell() {
        for text in ["=1+1", " @SUM(A1)", "-rf", "+x", "\tx", "007", "1e5", "3/4"] {
            assert_eq!(super::cell(text), format!("\"'{text}\""));
        }
        assert_eq!(super::cell("say \"a\",\n=b"), "\"say \"\"a\"\",\n=b\"");
    }
}
