//! Finding a key that a request's schema does not have. A misspelt one would otherwise do nothing,
//! and its sender would believe that it had.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::RefOr;

pub struct Schema {
    own: Value,
    named: HashMap<String, Value>,
}

type Described = RefOr<utoipa::openapi::Schema>;

impl Schema {
    pub fn of<T: ToSchema + 'static>() -> Arc<Self> {
        Self::cached(TypeId::of::<T>(), T::schema, T::schemas)
    }

    fn cached(
        id: TypeId,
        own: fn() -> Described,
        collect_named: fn(&mut Vec<(String, Described)>),
    ) -> Arc<Self> {
        static KNOWN: LazyLock<Mutex<HashMap<TypeId, Arc<Schema>>>> = LazyLock::new(Mutex::default);
        let describe = || {
            let mut named = Vec::new();
            collect_named(&mut named);
            let named = named.into_iter().map(|(name, schema)| (name, serde_json::json!(schema)));
            Arc::new(Self { own: serde_json::json!(own()), named: named.collect() })
        };
        KNOWN.lock().entry(id).or_insert_with(describe).clone()
    }

    /// A message about the first such key.
    pub fn complaint(&self, body: &Value) -> Option<String> {
        self.complaint_at(vec![&self.own], body, "")
    }

    /// `left` are the schemas of which any may describe `value`.
    fn complaint_at<'a>(
        &'a self,
        mut left: Vec<&'a Value>,
        value: &Value,
        place: &str,
    ) -> Option<String> {
        let mut shapes = Vec::new();
        while let Some(shape) = left.pop() {
            let name = shape["$ref"].as_str().and_then(|path| path.rsplit('/').next());
            left.extend(name.and_then(|name| self.named.get(name)));
            left.extend(
                ["allOf", "anyOf", "oneOf"]
                    .iter()
                    .filter_map(|how| shape[how].as_array())
                    .flatten(),
            );
            shapes.push(shape);
        }
        let inner =
            |key: &str| shapes.iter().filter_map(|shape| shape.get(key)).collect::<Vec<_>>();
        let (properties, others) = (inner("properties"), inner("additionalProperties"));
        match value {
            Value::Array(items) => items.iter().find_map(|item| self.complaint_at(inner("items"), item, place)),
            Value::Object(members) => members.iter().find_map(|(key, member)| {
                let described = properties.iter().filter_map(|known| known.get(key));
                let described: Vec<&Value> = described.chain(others.iter().copied()).collect();
                if !described.is_empty() {
                    return self.complaint_at(described, member, &format!("{place}{key}."));
                }
                // With no keys at all it is free-form, as a passkey's answer is.
                let known = properties.iter().filter_map(|known| known.as_object()).flat_map(|it| it.keys());
                let key = choir_api::headline(key);
                let likeness = |known: &str| strsim::normalized_damerau_levenshtein(&key, known);
                let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
                Some(format!("`{place}{key}` is not a key of this request. The nearest is `{place}{nearest}`."))
            }),
            _ => None,
        }
    }
}
