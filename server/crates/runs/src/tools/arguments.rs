//! Checks a call's arguments against its tool's schema, and words each mistake for a weak model.

use choir_api::headline;
use choir_models::ToolSpec;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// What other agents' tools call our fields.
const ALIASES: [(&str, &[&str]); 13] = [
    ("path", &["file", "file_path", "filename", "dir", "directory", "folder"]),
    ("first_line", &["offset", "start", "start_line", "line", "from", "view_range"]),
    ("lines", &["limit", "count", "end", "end_line", "last_line", "max_lines"]),
    ("pattern", &["query", "regex"]),
    ("glob", &["include", "file_pattern"]),
    ("old_text", &["old", "old_string", "old_str", "search"]),
    ("new_text", &["new", "new_string", "new_str", "replace"]),
    ("content", &["text", "file_text", "data"]),
    ("command", &["cmd", "script"]),
    ("args", &["arguments", "argv"]),
    ("cwd", &["workdir", "working_directory", "dir", "directory"]),
    ("timeout_ms", &["timeout"]),
    ("background", &["run_in_background", "is_background"]),
];
const MISSPELT: f64 = 0.75;

/// The error is for the model, and ends with `example`.
pub fn checked<T: DeserializeOwned>(
    spec: &ToolSpec,
    arguments: &str,
    example: &str,
) -> Result<T, String> {
    let parse = || {
        let mut value = Value::Object(object_in(arguments)?);
        check(&mut value, &spec.parameters, "")?;
        serde_json::from_value(value).map_err(|error| format!("{error}."))
    };
    parse().map_err(|why| invalid(&why, example))
}

pub fn invalid(why: &str, example: &str) -> String {
    format!("The arguments are not valid: {why} A right call looks like this: {example}")
}

pub fn object_in(arguments: &str) -> Result<Map<String, Value>, String> {
    match serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments }) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(other) => Err(format!("they must be a JSON object, not {}.", kind_of(&other))),
        Err(error) if error.is_eof() => Err(
            "the JSON stops before its end. Close every string and brace, or send less at once."
                .into(),
        ),
        Err(error) => Err(format!(
            "they are not JSON ({error}). In a string, write a line break as \\n and a quote as \\\"."
        )),
    }
}

/// Also drops nulls, and makes `3.0` whole, since some models send those for what they mean.
fn check(value: &mut Value, schema: &Value, name: &str) -> Result<(), String> {
    let wanted = schema["type"].as_str().unwrap_or_default();
    match (wanted, &mut *value) {
        ("object", Value::Object(fields)) => check_fields(fields, schema, name),
        ("array", Value::Array(items)) => (items.iter_mut().enumerate())
            .try_for_each(|(at, item)| check(item, &schema["items"], &format!("{name}[{at}]"))),
        ("string", Value::String(text)) => match schema["enum"].as_array() {
            Some(all) if !all.iter().any(|one| one == text) => Err(format!(
                "`{name}` must be one of {}, not {:?}.",
                schema["enum"],
                headline(text)
            )),
            _ => Ok(()),
        },
        ("integer", Value::Number(number)) => {
            let whole = number.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
            *value = (whole.ok_or(format!("`{name}` must be a whole number, and not negative."))?
                as u64)
                .into();
            Ok(())
        }
        ("boolean", Value::Bool(_)) | ("number", Value::Number(_)) | ("", _) => Ok(()),
        (_, given) => {
            let needed = match wanted {
                "object" => "an object",
                "array" => "a list",
                "string" => "a string",
                "boolean" => "true or false",
                _ => "a number",
            };
            let is_quoted =
                given.as_str().is_some_and(|text| serde_json::from_str::<Value>(text).is_ok());
            let cure = if is_quoted { " Leave out the quotes around it." } else { "" };
            Err(format!("`{name}` must be {needed}, not {}.{cure}", kind_of(given)))
        }
    }
}

fn check_fields(fields: &mut Map<String, Value>, schema: &Value, name: &str) -> Result<(), String> {
    let Some(known) = schema["properties"].as_object() else { return Ok(()) };
    let full = |field: &str| if name.is_empty() { field.into() } else { format!("{name}.{field}") };
    fields.retain(|_, value| !value.is_null());
    // Any other extra field is harmless, but ignoring a misnamed one would do the wrong thing.
    for given in fields.keys().filter(|given| !known.contains_key(*given)) {
        if let Some(meant) =
            known.keys().find(|one| !fields.contains_key(*one) && stands_for(given, one))
        {
            return Err(format!(
                "there is no field `{}`. Call it `{meant}`.",
                full(&headline(given))
            ));
        }
    }
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(missing) = required.find(|field| !fields.contains_key(*field)) {
        let all: Vec<&str> = known.keys().map(String::as_str).collect();
        return Err(format!("`{}` is missing. The fields are {}.", full(missing), all.join(", ")));
    }
    fields.retain(|field, _| known.contains_key(field));
    fields.iter_mut().try_for_each(|(field, value)| check(value, &known[field], &full(field)))
}

fn stands_for(given: &str, field: &str) -> bool {
    let plain = |name: &str| headline(name).to_lowercase().replace(['_', '-'], "");
    let aliases = ALIASES.iter().filter(|(ours, _)| *ours == field).flat_map(|(_, theirs)| *theirs);
    aliases.map(|alias| plain(alias)).any(|alias| alias == plain(given))
        || strsim::normalized_damerau_levenshtein(&plain(given), &plain(field)) >= MISSPELT
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
