//! Every endpoint of the API: its method, its path, and the types that go each way.
//!
//! A row makes a function that gives clients a [`Route`], and a type of the same name against which
//! the server's handler is checked. Its name is its operation id, and its comment is its description.

use std::fmt::{self, Display};
use std::marker::PhantomData;

macro_rules! body {
    (;) => {
        ()
    };
    ($json:ty;) => {
        $json
    };
    (; $content_type:literal) => {
        $crate::endpoints::Raw
    };
}

/// Each row is `method name(ids) "path" ? { query }, BODY => STATUS, BODY;`, less what it lacks. A
/// body is `json Type` or `bytes "content/type"`.
macro_rules! endpoints {
    ($(
        $(#[$($doc:tt)*])*
        $method:ident $name:ident($($id:ident),*) $path:literal $(? { $($key:literal: $kind:ty),* })?
        $(, json $request:ty)? $(, bytes $request_type:literal)?
        => $status:ident $(| $other:ident)* $(, json $reply:ty)? $(, bytes $reply_type:literal)?;
    )*) => {$(
        $(#[$($doc)*])*
        #[cfg_attr(feature = "schema", utoipa::path(
            $method, impl_for = $name, path = $path,
            $(params($(($key = $kind, Query)),*),)?
            $(request_body = $request,)? $(request_body(content_type = $request_type),)?
            responses((status = $status $(, body = $reply)? $(, content_type = $reply_type)?) $(, (status = $other))*)
        ))]
        pub fn $name($($id: impl std::fmt::Display),*) -> super::Route<body!($($request)?; $($request_type)?), body!($($reply)?; $($reply_type)?)> {
            super::Route::new(stringify!($method), $path, &[$(&$id),*])
        }

        #[expect(non_camel_case_types, reason = "it has its function's name")]
        pub struct $name {}

        impl super::Endpoint for $name {
            type Request = body!($($request)?; $($request_type)?);
            type Reply = body!($($reply)?; $($reply_type)?);
        }
    )*};
}

mod accounts;
mod desktop;
mod environments;
mod experiments;
mod files;
mod git;
mod history;
mod runs;
mod workspaces;

pub use accounts::*;
pub use desktop::*;
pub use environments::*;
pub use experiments::*;
pub use files::*;
pub use git::*;
pub use history::*;
pub use runs::*;
pub use workspaces::*;

pub trait Endpoint {
    type Request;
    type Reply;
}

/// A body that is not JSON.
pub struct Raw;

/// An endpoint with its ids filled in. It displays as its path beneath the API.
pub struct Route<Request, Reply> {
    method: &'static str,
    path: String,
    bodies: PhantomData<fn(Request) -> Reply>,
}

fn filled(template: &str, ids: &[&dyn Display]) -> String {
    let mut pieces = template.split(['{', '}']).step_by(2);
    let start = pieces.next().unwrap_or_default().to_owned();
    ids.iter().zip(pieces).fold(start, |path, (id, rest)| format!("{path}{id}{rest}"))
}

impl<Request, Reply> Route<Request, Reply> {
    fn new(method: &'static str, template: &str, ids: &[&dyn Display]) -> Self {
        Self { method, path: filled(template, ids), bodies: PhantomData }
    }

    /// Adds `key=value` pairs that are already encoded.
    pub fn query(mut self, pairs: impl AsRef<str>) -> Self {
        if !pairs.as_ref().is_empty() {
            self.path.push(if self.path.contains('?') { '&' } else { '?' });
            self.path.push_str(pairs.as_ref());
        }
        self
    }

    pub fn method(&self) -> String {
        self.method.to_ascii_uppercase()
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// From the server's origin on.
    pub fn url(&self) -> String {
        [crate::http::API, &self.path].concat()
    }
}

impl<Request, Reply> Clone for Route<Request, Reply> {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), ..*self }
    }
}

impl<Request, Reply> PartialEq for Route<Request, Reply> {
    fn eq(&self, other: &Self) -> bool {
        (self.method, &self.path) == (other.method, &other.path)
    }
}

impl<Request, Reply> AsRef<Self> for Route<Request, Reply> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<Request, Reply> Display for Route<Request, Reply> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_and_a_query_are_filled_in_and_braces_in_an_id_are_only_text() {
        let route = super::file_as_it_was("{w}", 7, "a/b").query("").query("x=1").query("y=2");
        assert_eq!(route.method(), "GET");
        assert_eq!(route.url(), "/api/v1/workspaces/{w}/checkpoints/7/files/a/b?x=1&y=2");
    }
}
