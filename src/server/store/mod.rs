//! The one store: a redb file of typed tables, behind a write-ahead log.
//!
//! A redb commit waits for the disk, which a done-claim cannot afford. So a batch is acknowledged once
//! the kernel has it in the log, where it survives the death of the process, and a background thread
//! folds the log into redb. [`Store::commit`] also waits for the disk, and survives a power cut.

mod batch;
mod database;
mod log;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use donegate_rules::error::{Context, Result};
use parking_lot::{Condvar, Mutex, RwLock};
use serde::de::DeserializeOwned;

use self::batch::Rows;
pub use self::batch::{Batch, Raw, Table};
use self::database::Database;
use self::log::Log;
use super::background;
use crate::system::signal::Counter;

const FOLD_DELAY: Duration = Duration::from_millis(250);
const RETRY_DELAY: Duration = Duration::from_secs(5);
/// A log that is never idle is folded with writers held off once it is this long.
const MAX_LOG_BYTES: u64 = 32 << 20;

pub struct Store {
    folder: PathBuf,
    /// Empty between a failed write and the reopening that redb demands after one.
    database: RwLock<Option<Database>>,
    recent: Arc<(Mutex<Recent>, Condvar)>,
    log_file: std::fs::File,
    folding: Mutex<()>,
    /// Goes up with every batch.
    pub changes: Counter,
    /// By the name of a table.
    subscriptions: RwLock<Vec<(&'static str, Arc<Counter>)>>,
}

/// What the log has and redb may not have yet.
struct Recent {
    log: Log,
    pending: Rows,
    being_folded: Arc<Rows>,
}

/// A store that could not be opened, and where it is now.
pub struct SetAside {
    pub cause: String,
    pub folder: PathBuf,
}

impl Store {
    pub fn open(folder: &Path) -> Result<(Arc<Self>, Option<SetAside>)> {
        let (database, log, set_aside) = database::open_or_set_aside(folder)?;
        // A file that was just made is lost in a power cut unless its folder is synced too.
        let mut folders = folder.ancestors().take(2).filter_map(|folder| std::fs::File::open(folder).ok());
        folders.try_for_each(|folder| folder.sync_all()).context("cannot sync the store's folder")?;
        let log_file = log.handle().context("cannot open the store's log")?;
        let recent = Recent { log, pending: Rows::new(), being_folded: Arc::default() };
        let store = Arc::new(Self {
            folder: folder.to_owned(),
            database: RwLock::new(Some(database)),
            recent: Arc::new((Mutex::new(recent), Condvar::new())),
            log_file,
            folding: Mutex::new(()),
            changes: Counter::default(),
            subscriptions: RwLock::default(),
        });
        let (weak, recent) = (Arc::downgrade(&store), store.recent.clone());
        background::spawn("store", move || keep_folding(&weak, &recent))?;
        Ok((store, set_aside))
    }

    /// Applies a batch atomically. Once this returns it survives the death of the process.
    ///
    /// On an error the batch stays in effect and is written with the next one; it is just not safe yet.
    pub fn append(&self, batch: Batch) -> Result<()> {
        let mut recent = self.recent.0.lock();
        let written = recent.log.append(&batch.rows);
        if recent.pending.is_empty() && !batch.rows.is_empty() {
            self.recent.1.notify_one();
        }
        let subscriptions = self.subscriptions.read();
        // Those who are woken wait for the lock, so they find the rows.
        subscriptions.iter().filter(|(table, _)| batch.writes_to(table)).for_each(|(_, counter)| counter.bump());
        if !batch.is_empty() {
            self.changes.bump();
        }
        recent.pending.extend(batch.rows);
        written.context("cannot write to the store").map_err(|error| error.hint(self.disk_hint()))
    }

    /// A counter that goes up whenever a row of this table is written.
    pub fn subscribe<T>(&self, table: &Table<T>) -> Arc<Counter> {
        let counter = Arc::<Counter>::default();
        self.subscriptions.write().push((table.name, counter.clone()));
        counter
    }

    /// Like [`Self::append`], and it survives a power cut too.
    pub fn commit(&self, batch: Batch) -> Result<()> {
        self.append(batch)?;
        self.sync()
    }

    /// Waits until everything appended so far is on the disk.
    pub fn sync(&self) -> Result<()> {
        self.log_file.sync_data().context("cannot write to the store").map_err(|error| error.hint(self.disk_hint()))
    }

    pub fn get<T: DeserializeOwned>(&self, table: &Table<T>, key: &str) -> Result<Option<T>> {
        self.get_raw(table, key)?.map(|bytes| table.decode(key, &bytes)).transpose()
    }

    pub fn get_raw<T>(&self, table: &Table<T>, key: &str) -> Result<Option<Arc<[u8]>>> {
        let row = (table.name.to_owned(), key.to_owned());
        let recent = self.recent.0.lock();
        if let Some(value) = recent.pending.get(&row).or_else(|| recent.being_folded.get(&row)) {
            return Ok(value.clone());
        }
        drop(recent);
        self.read(|database| database.get(table.name, key))
    }

    /// The rows whose keys start with `prefix`, in order, with the prefix taken off.
    pub fn scan<T: DeserializeOwned>(&self, table: &Table<T>, prefix: &str) -> Result<Vec<(String, T)>> {
        let rows = self.scan_raw(table, prefix)?.into_iter();
        rows.map(|(key, bytes)| Ok((key[prefix.len()..].to_owned(), table.decode(&key, &bytes)?))).collect()
    }

    pub fn keys<T>(&self, table: &Table<T>) -> Result<Vec<String>> {
        Ok(self.scan_raw(table, "")?.into_keys().collect())
    }

    /// If the store has the format before this one, writes the `rows` that make it this one. Call it before any write.
    pub fn upgrade(&self, rows: impl FnOnce(&Self) -> Result<Batch>) -> Result<()> {
        if self.read(Database::format)? == Some(database::FORMAT) {
            return Ok(());
        }
        let rows = rows(self)?.rows;
        self.read(|database| database.upgrade(&rows)).map_err(|error| error.hint(self.disk_hint()))
    }

    /// Adds the removal of every row whose key starts with `prefix` to a batch.
    pub fn remove_all<T>(&self, batch: &mut Batch, table: &Table<T>, prefix: &str) -> Result<()> {
        self.scan_raw(table, prefix)?.keys().for_each(|key| batch.remove(table, key));
        Ok(())
    }

    fn scan_raw<T>(&self, table: &Table<T>, prefix: &str) -> Result<BTreeMap<String, Arc<[u8]>>> {
        // The snapshot is taken under the lock, so that no fold can slip a later state in between.
        let (snapshot, newer) = self.read(|database| {
            let recent = self.recent.0.lock();
            let newer = [&*recent.being_folded, &recent.pending].into_iter().flat_map(|rows| {
                let from = rows.range((table.name.to_owned(), prefix.to_owned())..);
                from.take_while(|((name, key), _)| name == table.name && key.starts_with(prefix))
            });
            Ok((database.snapshot()?, newer.map(|((_, key), value)| (key.clone(), value.clone())).collect::<Vec<_>>()))
        })?;
        let mut rows = snapshot.scan(table.name, prefix).context("cannot read the store")?;
        for (key, value) in newer {
            match value {
                Some(value) => rows.insert(key, value),
                None => rows.remove(&key),
            };
        }
        Ok(rows)
    }

    /// Writes everything in the log to redb.
    pub fn fold(&self) -> Result<()> {
        let _only_one = self.folding.lock();
        let database = self.database.read();
        let mut recent = self.recent.0.lock();
        let (rows, sequence) = (Arc::new(std::mem::take(&mut recent.pending)), recent.log.sequence());
        recent.being_folded = rows.clone();
        let write = || database.as_ref().ok_or(redb::Error::DatabaseClosed)?.write(&rows, sequence);
        let written = if recent.log.length() > MAX_LOG_BYTES {
            write()
        } else {
            parking_lot::MutexGuard::unlocked(&mut recent, write)
        };
        recent.being_folded = Arc::default();
        if written.is_err() {
            let newer = std::mem::replace(&mut recent.pending, Arc::unwrap_or_clone(rows));
            recent.pending.extend(newer);
            drop((recent, database));
            let mut database = self.database.write();
            *database = None;
            *database = Database::reopen(&self.folder).ok();
        } else if recent.log.sequence() == sequence {
            recent.log.rewind();
        }
        written.context("cannot write to the store").map_err(|error| error.hint(self.disk_hint()))
    }

    fn read<T>(&self, read: impl FnOnce(&Database) -> Result<T, redb::Error>) -> Result<T> {
        let database = self.database.read();
        database.as_ref().ok_or(redb::Error::DatabaseClosed).and_then(read).context("cannot read the store")
    }

    fn disk_hint(&self) -> String {
        format!("check that the disk of {} has room", self.folder.display())
    }
}

fn keep_folding(store: &Weak<Store>, recent: &(Mutex<Recent>, Condvar)) {
    loop {
        recent.1.wait_while(&mut recent.0.lock(), |recent| recent.pending.is_empty());
        std::thread::sleep(FOLD_DELAY);
        let Some(store) = store.upgrade() else { return };
        if let Err(error) = store.fold() {
            tracing::error!("{error}");
            std::thread::sleep(RETRY_DELAY);
        }
    }
}
