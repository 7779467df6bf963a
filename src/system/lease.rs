//! A lock on a file, which the kernel gives up when its holder dies, however that happens.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use donegate_rules::error::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::system::home::Home;

/// A probe holds the lock for an instant, so a taker tries more than once.
const ATTEMPTS: u32 = 10;
const PAUSE: Duration = Duration::from_millis(10);

/// How long a dead process's locks may outlast it. A child holds them from its fork until it starts its program.
pub const HANDOVER: Duration = Duration::from_secs(10);

/// Held until it is dropped.
pub struct Lease(File);

impl Lease {
    /// `None` where another process holds it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let open = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            File::options().write(true).create(true).truncate(false).open(path)
        };
        let file = open().context(format_args!("cannot create {}", path.display()))?;
        for _ in 0..ATTEMPTS {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
                locked => {
                    return locked.map(|()| Some(Self(file))).context(format_args!("cannot lock {}", path.display()));
                }
            }
        }
        Ok(None)
    }

    /// Whether `path` is still the file that is locked.
    pub fn is_at(&self, path: &Path) -> bool {
        let identity = |file: std::io::Result<fs::Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
        identity(path.metadata()) == identity(self.0.metadata())
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| Self::is_held_on(&file))
    }

    /// The same for a file that is open, and may have been deleted since.
    pub fn is_held_on(file: &File) -> bool {
        matches!(file.try_lock_shared().map(|()| file.unlock()), Err(TryLockError::WouldBlock))
    }

    pub fn of_server(home: &Home) -> PathBuf {
        home.state().join("server.lock")
    }

    /// The lease of a command. The name must pass [`Self::is_name`].
    pub fn named(home: &Home, name: &str) -> PathBuf {
        home.state().join("leases").join(name)
    }

    pub fn is_name(name: &str) -> bool {
        (1..=128).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    }
}

/// Who holds a lease. It is written into the lease's file, so that the emergency stop needs no server.
#[derive(Serialize, Deserialize)]
pub struct Holder {
    pub pid: u32,
    pub work_tree: PathBuf,
    /// Absent for the runner of a plan.
    pub run_id: Option<String>,
}

impl Holder {
    pub fn of_this_process(work_tree: &Path, run_id: Option<&str>) -> Self {
        Self { pid: std::process::id(), work_tree: work_tree.to_owned(), run_id: run_id.map(str::to_owned) }
    }

    pub fn sign(&self, lease: &Path) -> Result<()> {
        fs::write(lease, serde_json::to_vec(self).context(self.work_tree.display())?).context(lease.display())
    }

    pub fn of(lease: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(lease).ok()?).ok().filter(|_| Lease::is_held(lease))
    }

    /// Each with the name of its lease.
    pub fn all(home: &Home) -> Vec<(String, Self)> {
        let leases = fs::read_dir(Lease::named(home, "")).into_iter().flatten().flatten();
        leases.filter_map(|lease| Some((lease.file_name().into_string().ok()?, Self::of(&lease.path())?))).collect()
    }

    /// Returns whether it was there to be told.
    pub fn stop(&self) -> bool {
        let signal = if self.run_id.is_some() { Signal::USR1 } else { Signal::TERM };
        self.pid.try_into().ok().and_then(Pid::from_raw).is_some_and(|pid| kill_process(pid, signal).is_ok())
    }
}
