//! The redb file: its format version, and what happens when it cannot be opened.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::panic::catch_unwind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use donegate_rules::error::{Context, Error, Result};
use redb::{DatabaseError, ReadableDatabase, TableDefinition, TableError};

use super::SetAside;
use super::batch::Rows;
use super::log::{self, Log};
use crate::system::lease::HANDOVER;

/// The layout of the tables, their values and the log. A released one must open in every later version.
pub const FORMAT: u64 = 2;

const FILE: &str = "store.redb";
const LOG_FILE: &str = "store.wal";
const CACHE_BYTES: usize = 2 << 20;
const LOCK_POLL: Duration = Duration::from_millis(10);
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");

pub(super) struct Database(redb::Database);

pub(super) struct Snapshot(redb::ReadTransaction);

enum Failure {
    Damaged(String),
    /// The file may be sound, so it stays where it is.
    Refused(Error),
}

pub(super) fn open_or_set_aside(folder: &Path) -> Result<(Database, Log, Option<SetAside>)> {
    let attempt =
        || catch_unwind(|| open(folder)).unwrap_or_else(|_| Err(Failure::Damaged("redb cannot parse it".into())));
    let cause = match attempt() {
        Ok((database, log)) => return Ok((database, log, None)),
        Err(Failure::Refused(error)) => return Err(error),
        Err(Failure::Damaged(cause)) => cause,
    };
    let moved = || -> std::io::Result<_> {
        let prefix = format!("damaged-store-{}-", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
        let aside = tempfile::TempDir::with_prefix_in(prefix, folder)?.keep();
        for name in [LOG_FILE, FILE].into_iter().filter(|name| folder.join(name).symlink_metadata().is_ok()) {
            fs::rename(folder.join(name), aside.join(name))?;
        }
        Ok(aside)
    };
    let aside = moved().context(format_args!("the store is damaged ({cause}) and cannot be set aside"))?;
    match attempt() {
        Ok((database, log)) => Ok((database, log, Some(SetAside { cause, folder: aside }))),
        Err(Failure::Refused(error)) => Err(error),
        Err(Failure::Damaged(cause)) => Err(Error::failed(format!("cannot create a store: {cause}"))),
    }
}

fn open(folder: &Path) -> Result<(Database, Log), Failure> {
    let (path, log_path) = (folder.join(FILE), folder.join(LOG_FILE));
    if path.symlink_metadata().is_err() {
        if log_path.exists() {
            return Err(Failure::Damaged(format!("{FILE} is missing")));
        }
        create(&path)?;
    }
    let database = Database::reopen(folder)?;
    match database.meta("format")? {
        Some(1..=FORMAT) => {}
        Some(newer) if newer > FORMAT => {
            let cause = format!("{} has store format {newer}, and this donegate reads format {FORMAT}", path.display());
            return Err(Failure::Refused(Error::failed(cause).hint("upgrade donegate; the store was left as it is")));
        }
        _ => return Err(Failure::Damaged("it has no format version".into())),
    }
    let folded = database.meta("folded")?.unwrap_or(0);
    let replayed = log::replay(&log_path, folded).map_err(redb::Error::Io)?;
    let (rows, sequence) = replayed.ok_or_else(|| Failure::Damaged("it is older than its log".into()))?;
    if sequence > folded {
        database.write(&rows, sequence)?;
    }
    Ok((database, Log::start(&log_path, sequence).map_err(redb::Error::Io)?))
}

/// Made under another name, so that a crash cannot leave half a store that looks damaged.
fn create(path: &Path) -> Result<(), redb::Error> {
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?.into_temp_path();
    let database = redb::Database::create(&draft)?;
    let transaction = database.begin_write()?;
    transaction.open_table(META)?.insert("format", FORMAT)?;
    transaction.commit()?;
    drop(database);
    Ok(draft.persist(path).map_err(|error| error.error)?)
}

impl From<redb::Error> for Failure {
    fn from(error: redb::Error) -> Self {
        let says_nothing_of_the_file = match &error {
            redb::Error::Io(cause) => {
                !matches!(cause.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof | ErrorKind::IsADirectory)
            }
            other => matches!(other, redb::Error::DatabaseAlreadyOpen),
        };
        if says_nothing_of_the_file {
            let hint = "check the permissions and the free room of donegate's state folder";
            Self::Refused(Error::failed(format!("cannot open the store: {error}")).hint(hint))
        } else {
            Self::Damaged(error.to_string())
        }
    }
}

impl Database {
    pub fn reopen(folder: &Path) -> Result<Self, redb::Error> {
        let (mut builder, began) = (redb::Database::builder(), Instant::now());
        builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true);
        loop {
            match builder.open(folder.join(FILE)) {
                Err(DatabaseError::DatabaseAlreadyOpen) if began.elapsed() < HANDOVER => std::thread::sleep(LOCK_POLL),
                opened => return Ok(Self(opened?)),
            }
        }
    }

    pub fn snapshot(&self) -> Result<Snapshot, redb::Error> {
        Ok(Snapshot(self.0.begin_read()?))
    }

    pub fn get(&self, table: &str, key: &str) -> Result<Option<Arc<[u8]>>, redb::Error> {
        let Some(table) = self.snapshot()?.table(table)? else { return Ok(None) };
        Ok(table.get_owned(key)?.map(|value| value.value().into()))
    }

    pub fn write(&self, rows: &Rows, sequence: u64) -> Result<(), redb::Error> {
        self.write_with(rows, ("folded", sequence))
    }

    /// One transaction, so a crash leaves the old format whole or the new one.
    pub fn upgrade(&self, rows: &Rows) -> Result<(), redb::Error> {
        self.write_with(rows, ("format", FORMAT))
    }

    fn write_with(&self, rows: &Rows, (name, value): (&str, u64)) -> Result<(), redb::Error> {
        let transaction = self.0.begin_write()?;
        for group in rows.iter().collect::<Vec<_>>().chunk_by(|(left, _), (right, _)| left.0 == right.0) {
            let mut table = transaction.open_table(definition(&group[0].0.0))?;
            for ((_, key), value) in group {
                match value {
                    Some(value) => table.insert(key.as_str(), &value[..])?,
                    None => table.remove(key.as_str())?,
                };
            }
        }
        transaction.open_table(META)?.insert(name, value)?;
        Ok(transaction.commit()?)
    }

    pub fn format(&self) -> Result<Option<u64>, redb::Error> {
        self.meta("format")
    }

    fn meta(&self, key: &str) -> Result<Option<u64>, redb::Error> {
        Ok(self.0.begin_read()?.open_table(META)?.get_owned(key)?.map(|value| value.value()))
    }
}

impl Snapshot {
    pub fn scan(&self, table: &str, prefix: &str) -> Result<BTreeMap<String, Arc<[u8]>>, redb::Error> {
        let mut rows = BTreeMap::new();
        let Some(table) = self.table(table)? else { return Ok(rows) };
        for row in redb::ReadableTable::range(&table, prefix..)? {
            let (key, value) = row?;
            if !key.value().starts_with(prefix) {
                break;
            }
            rows.insert(key.value().to_owned(), value.value().into());
        }
        Ok(rows)
    }

    fn table(&self, name: &str) -> Result<Option<redb::ReadOnlyTable<&'static str, &'static [u8]>>, redb::Error> {
        match self.0.open_table(definition(name)) {
            Err(TableError::TableDoesNotExist(_)) => Ok(None),
            table => Ok(Some(table?)),
        }
    }
}

fn definition(name: &str) -> TableDefinition<'_, &'static str, &'static [u8]> {
    TableDefinition::new(name)
}
