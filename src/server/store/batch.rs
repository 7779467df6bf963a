//! Typed tables, and a set of writes that happen together or not at all.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use donegate_rules::error::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// By table and key. `None` removes the row.
pub(super) type Rows = BTreeMap<(String, String), Option<Arc<[u8]>>>;

/// Text keys and JSON values. Changing a value's shape changes the store's format.
pub struct Table<T> {
    pub(super) name: &'static str,
    value: PhantomData<fn() -> T>,
}

/// The value of a table that holds plain bytes.
pub struct Raw;

impl<T> Table<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, value: PhantomData }
    }
}

impl<T: DeserializeOwned> Table<T> {
    pub(super) fn decode(&self, key: &str, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(bytes).context(format_args!("the store's entry {}/{key} is damaged", self.name))
    }
}

#[derive(Default)]
pub struct Batch {
    pub(super) rows: Rows,
}

impl Batch {
    pub fn put<T: Serialize>(&mut self, table: &Table<T>, key: &str, value: &T) {
        match serde_json::to_vec(value) {
            Ok(json) => self.set(table, key, Some(json.into())),
            Err(error) => tracing::error!("cannot store {}/{key}: {error}", table.name),
        }
    }

    pub fn put_raw(&mut self, table: &Table<Raw>, key: &str, bytes: Arc<[u8]>) {
        self.set(table, key, Some(bytes));
    }

    pub fn remove<T>(&mut self, table: &Table<T>, key: &str) {
        self.set(table, key, None);
    }

    pub fn extend(&mut self, later: Self) {
        self.rows.extend(later.rows);
    }

    pub(super) fn writes_to(&self, table: &str) -> bool {
        self.rows.iter().any(|((name, _), value)| name == table && value.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn set<T>(&mut self, table: &Table<T>, key: &str, value: Option<Arc<[u8]>>) {
        self.rows.insert((table.name.to_owned(), key.to_owned()), value);
    }
}
