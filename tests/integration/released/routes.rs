//! The OpenAPI document may only grow, and may ask for nothing new.

use std::collections::BTreeSet;

use super::{lost, read, releases};
use crate::support::*;

fn without_prose(value: &Value) -> Value {
    let is_prose = |name: &str, value: &Value| {
        ["description", "summary", "version"].contains(&name) && value.is_string()
    };
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, value)| !is_prose(name, value))
            .map(|(name, value)| (name, without_prose(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_prose).collect(),
        other => other.clone(),
    }
}

#[derive(Default)]
struct Request {
    places: BTreeSet<String>,
    /// Each is a place, and what must be filled there.
    demands: BTreeSet<(String, String)>,
}

/// Walks a request, with the schemas that it names followed.
fn demands(document: &Value, part: &Value, place: &str, found: &mut Request) {
    found.places.insert(place.into());
    if let Some(name) = part["$ref"].as_str().filter(|name| !place.contains(&format!("({name})"))) {
        demands(
            document,
            document.pointer(&name[1..]).unwrap(),
            &format!("{place}({name})"),
            found,
        );
    }
    let required = part["required"].as_array().into_iter().flatten();
    found.demands.extend(
        required
            .chain((part["required"] == true).then_some(&part["name"]))
            .map(|name| (place.into(), name.to_string())),
    );
    for (name, inner) in
        part.as_object().into_iter().flatten().filter(|(name, _)| *name != "responses")
    {
        demands(document, inner, &format!("{place}/{name}"), found);
    }
    for inner in part.as_array().into_iter().flatten() {
        demands(document, inner, place, found);
    }
}

fn broken(then: &Value, now: &Value) -> Option<String> {
    let [old, new] = [then, now].map(|document| {
        let mut found = Request::default();
        for (path, methods) in then["paths"].as_object().unwrap() {
            for method in methods.as_object().unwrap().keys() {
                demands(
                    document,
                    &document["paths"][path][method],
                    &format!("{method} {path}"),
                    &mut found,
                );
            }
        }
        found
    });
    // What a new field needs inside it is asked only of those who send that field.
    let is_in_new_field = |place: &str| {
        let is_field = |new: &&String| new.rsplit('/').nth(1) == Some("properties");
        new.places
            .difference(&old.places)
            .filter(is_field)
            .any(|new| place.starts_with(&format!("{new}/")))
    };
    let demand = new
        .demands
        .difference(&old.demands)
        .find(|(place, _)| !is_in_new_field(&format!("{place}/")));
    lost(&without_prose(then), &without_prose(now))
        .or(demand.map(|(place, name)| format!("{place} {name}")))
}

#[tokio::test]
async fn the_routes_of_each_release_still_hold() {
    let now = Server::start(&[]).anonymous().get("/openapi.json").await.json();
    for release in releases() {
        assert_eq!(broken(&read(release.join("openapi.json")), &now), None);
    }
}

#[tokio::test]
async fn the_document_has_what_generators_of_clients_need() {
    let document = Server::start(&[]).anonymous().get("/openapi.json").await.json();
    let values = |object: &Value| -> Vec<Value> {
        object.as_object().into_iter().flat_map(|all| all.values().cloned()).collect()
    };
    let operations: Vec<_> = values(&document["paths"]).iter().flat_map(values).collect();
    assert!(operations.len() > 100);
    for operation in operations {
        let (responses, bodies) = (&operation["responses"], &operation["requestBody"]["content"]);
        assert!(values(responses).iter().all(|one| one["description"].is_string()), "{operation}");
        assert!(values(bodies).iter().all(|one| one["schema"].is_object()), "{operation}");
    }
}

#[test]
fn a_removal_or_a_new_demand_is_a_break_and_an_addition_is_not() {
    let then = read(releases()[0].join("openapi.json"));
    let breaks = |place: &str, value: Value| {
        let mut now = then.clone();
        let (parent, name) = place.rsplit_once('/').unwrap();
        now.pointer_mut(parent).unwrap()[name] = value;
        broken(&then, &now).is_some()
    };
    assert!(breaks("/paths/~1me/get", Value::Null));
    assert!(breaks("/components/schemas/User/properties/name/type", json!("integer")));
    assert!(breaks("/components/schemas/Steering/required", json!(["message", "more"])));
    assert!(breaks("/paths/~1me/get/parameters", json!([{"name": "more", "required": true}])));
    assert!(!breaks("/paths/~1me/get/parameters", json!([{"name": "more", "required": false}])));
    assert!(breaks("/components/schemas/Draft/required", json!(["encoded_path", "text", "more"])));
    assert!(!breaks(
        "/components/schemas/Steering/properties/more",
        json!({"required": ["inner"]})
    ));
    assert!(!breaks("/components/schemas/User/properties/more", json!({"type": "string"})));
}
