//! The forms that an event's body has had. A row keeps the one that it was written in.

use choir_api::Event;
use serde::de::Error;
use serde_json::Value;

/// Each turns one version into the next, from version 1 on. A field that is only added needs none,
/// if it has `#[serde(default)]`.
const UPGRADES: &[fn(&mut Value)] = &[];

pub const CURRENT: i64 = UPGRADES.len() as i64 + 1;

pub fn read(version: i64, body: &str) -> serde_json::Result<Event> {
    read_through(UPGRADES, version, body)
}

fn read_through(
    upgrades: &[fn(&mut Value)],
    version: i64,
    body: &str,
) -> serde_json::Result<Event> {
    let passed = usize::try_from(version).ok().and_then(|version| version.checked_sub(1));
    match passed.and_then(|passed| upgrades.get(passed..)) {
        None => Err(Error::custom(format!("this Choir does not know its version, {version}"))),
        Some([]) => serde_json::from_str(body),
        Some(needed) => {
            let mut event = serde_json::from_str(body)?;
            needed.iter().for_each(|upgrade| upgrade(&mut event));
            serde_json::from_value(event)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_passes_through_each_later_upgrade_and_an_unknown_version_is_refused() {
        let upgrades: [fn(&mut Value); 2] = [
            |event| event["name"] = event["agent"].take(),
            |event| event["device"] = event["name"].take(),
        ];
        let read = |version, key: &str| {
            read_through(
                &upgrades,
                version,
                &format!(r#"{{"type":"signed_in","{key}":"Firefox"}}"#),
            )
        };
        for (version, key) in [(1, "agent"), (2, "name"), (3, "device")] {
            assert!(
                matches!(read(version, key), Ok(Event::SignedIn { device }) if device == "Firefox")
            );
        }
        for version in [0, 4] {
            assert!(read(version, "device").unwrap_err().to_string().contains("version"));
        }
    }
}
