//! The feed parser recurses, and copies what an element inherits. This bounds both beforehand.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

const LEVELS: usize = 128;
const ELEMENTS: usize = 250_000;
const GROUPS_AN_ITEM: usize = 8;
/// Of every `xml:base` in force at one place.
const BASE_BYTES: usize = 500;
const TOO_COMPLEX: &str = "It is too complex to read: it has too many elements, or too many levels of them. Ask its publisher for a shorter feed.";

fn base_bytes(tag: &BytesStart) -> usize {
    let mut attributes = tag.attributes();
    let bases = attributes
        .with_checks(false)
        .flatten()
        .filter(|one| one.key.local_name().as_ref() == "base");
    bases.map(|base| base.value.len()).sum()
}

pub fn check(xml: &str) -> Result<(), &'static str> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut bases, mut elements, mut groups, mut item_depth) = (Vec::new(), 0, 0, None);
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                match tag.local_name().as_ref() {
                    "item" | "entry" => item_depth = item_depth.or(Some(bases.len())),
                    "group" => groups += 1,
                    _ => {}
                }
                elements += 1;
                bases.push(bases.last().unwrap_or(&0) + base_bytes(&tag));
            }
            Ok(Event::End(_)) => {
                bases.pop();
                if item_depth.take_if(|depth| *depth == bases.len()).is_some() {
                    groups = 0;
                }
            }
            Ok(Event::Eof) => return Ok(()),
            Ok(_) => {}
            Err(_) => return Err(super::parse::NOT_A_FEED),
        }
        if bases.len() > LEVELS
            || elements > ELEMENTS
            || groups > GROUPS_AN_ITEM
            || bases.last() > Some(&BASE_BYTES)
        {
            return Err(TOO_COMPLEX);
        }
    }
}
