//! The library builds a request's XML by recursion, and copies each namespace to each element.

use xml::reader::{EventReader, XmlEvent};

const LEVELS: usize = 32;
const COPIED_BYTES: usize = 1024 * 1024;

/// It reads with the library's own parser, so what is malformed is left for the library to refuse.
pub fn is_modest(body: &[u8]) -> bool {
    let (mut depth, mut copied) = (0, 0);
    EventReader::new(body).into_iter().flatten().all(|event| {
        match event {
            XmlEvent::StartElement { namespace, .. } => {
                depth += 1;
                copied += namespace.iter().map(|(name, uri)| name.len() + uri.len()).sum::<usize>();
            }
            XmlEvent::EndElement { .. } => depth -= 1,
            XmlEvent::Doctype { .. } => return false,
            _ => {}
        }
        depth <= LEVELS && copied <= COPIED_BYTES
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_copied_namespaces_and_doctypes_are_refused() {
        let nested = |levels| "<a>".repeat(levels) + &"</a>".repeat(levels);
        let copied =
            |times| format!("<a xmlns='{}'>{}</a>", "n".repeat(4096), "<b/>".repeat(times));
        for modest in [nested(LEVELS), copied(100)] {
            assert!(is_modest(modest.as_bytes()));
        }
        for refused in [nested(LEVELS + 1), copied(300), "<!DOCTYPE a []><a/>".into()] {
            assert!(!is_modest(refused.as_bytes()));
        }
    }
}
