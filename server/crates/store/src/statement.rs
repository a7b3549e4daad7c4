//! A statement with its values. Text loses its NULs here, since PostgreSQL can hold none.

use sqlx::any::{AnyArguments, AnyQueryResult, AnyRow};
use sqlx::{Any, Executor, SqlSafeStr};

type Query = sqlx::query::Query<'static, Any, AnyArguments>;

pub(crate) struct Statement(Query);

pub(crate) fn query(sql: impl SqlSafeStr) -> Statement {
    Statement(sqlx::query(sql))
}

/// `$first, …` for `count` values.
pub(crate) fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

pub(crate) trait Value: Sized {
    fn bind(value: Option<Self>, query: Query) -> Query;
}

impl Value for i64 {
    fn bind(value: Option<Self>, query: Query) -> Query {
        query.bind(value)
    }
}

macro_rules! text {
    ($($kind:ty),*) => {$(
        impl Value for $kind {
            fn bind(value: Option<Self>, query: Query) -> Query {
                query.bind(value.map(|text| text.replace('\0', "\u{fffd}")))
            }
        }
    )*};
}
text!(&str, String, &String);

impl<T: Value> Value for Option<T> {
    fn bind(value: Option<Self>, query: Query) -> Query {
        T::bind(value.flatten(), query)
    }
}

impl Statement {
    pub fn bind(self, value: impl Value) -> Self {
        Self(Value::bind(Some(value), self.0))
    }

    pub async fn execute<'c>(
        self,
        on: impl Executor<'c, Database = Any>,
    ) -> sqlx::Result<AnyQueryResult> {
        self.0.execute(on).await
    }

    pub async fn fetch_all<'c>(
        self,
        on: impl Executor<'c, Database = Any>,
    ) -> sqlx::Result<Vec<AnyRow>> {
        self.0.fetch_all(on).await
    }

    pub async fn fetch_one<'c>(
        self,
        on: impl Executor<'c, Database = Any>,
    ) -> sqlx::Result<AnyRow> {
        self.0.fetch_one(on).await
    }

    pub async fn fetch_optional<'c>(
        self,
        on: impl Executor<'c, Database = Any>,
    ) -> sqlx::Result<Option<AnyRow>> {
        self.0.fetch_optional(on).await
    }
}
