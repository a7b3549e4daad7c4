//! Leptos's `Show` and `For`, with their types erased. Leptos compiles each use of its own anew,
//! which makes the wasm larger and its build slower.
#![allow(clippy::disallowed_methods, reason = "these are the one use of each")]

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use leptos::control_flow;
use leptos::prelude::*;

#[component(transparent)]
pub fn Show<W>(
    children: ChildrenFn,
    when: W,
    #[prop(optional, into)] fallback: ViewFn,
) -> impl IntoView
where
    W: Fn() -> bool + Send + Sync + 'static,
{
    show(Box::new(when), children, fallback)
}

fn show(
    when: Box<dyn Fn() -> bool + Send + Sync>,
    children: ChildrenFn,
    fallback: ViewFn,
) -> AnyView {
    view! { <control_flow::Show when fallback>{children()}</control_flow::Show> }.into_any()
}

#[component(transparent)]
pub fn For<Each, Items, T, KeyOf, K, ViewOf, V>(
    each: Each,
    key: KeyOf,
    children: ViewOf,
) -> impl IntoView
where
    Each: Fn() -> Items + Send + 'static,
    Items: IntoIterator<Item = T>,
    T: Send + 'static,
    KeyOf: Fn(&T) -> K + Send + 'static,
    K: Eq + Hash + Send + Sync + 'static,
    ViewOf: Fn(T) -> V + Send + Clone + 'static,
    V: IntoView + 'static,
{
    list(Box::new(move || {
        let mut rows = Vec::new();
        for item in each() {
            let (key, children) = (Key::new(key(&item)), children.clone());
            rows.push(Row { key, view: Box::new(move || children(item).into_any()) });
        }
        rows
    }))
}

fn list(each: Box<dyn Fn() -> Vec<Row> + Send>) -> AnyView {
    view! { <control_flow::For each key=|row| row.key.clone() children=|row| (row.view)() /> }
        .into_any()
}

struct Row {
    key: Key,
    view: Box<dyn FnOnce() -> AnyView + Send>,
}

#[derive(Clone)]
struct Key {
    value: Arc<dyn Any + Send + Sync>,
    hash: u64,
    are_equal: fn(&dyn Any, &dyn Any) -> bool,
}

impl Key {
    fn new<K: Eq + Hash + Send + Sync + 'static>(value: K) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self {
            value: Arc::new(value),
            hash: hasher.finish(),
            are_equal: |one, other| one.downcast_ref::<K>() == other.downcast_ref(),
        }
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        (self.are_equal)(&*self.value, &*other.value)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.hash.hash(hasher);
    }
}
