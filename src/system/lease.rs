//! A lock on a file, which the kernel gives up when its holder dies, however that happens.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use donegate_rules::error::{Context, Result};

use crate::system::home::Home;

/// A probe holds the lock for an instant, so a taker tries more than once.
const ATTEMPTS: u32 = 10;
const PAUSE: Duration = Duration::from_millis(10);

/// How long a dead process's locks may outlast it. A child holds them from its fork until it starts its program.
pub const HANDOVER: Duration = Duration::from_secs(10);

/// Held until it is dropped.
pub struct Lease(#[expect(dead_code, reason = "closing the file gives up the lock")] File);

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

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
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
