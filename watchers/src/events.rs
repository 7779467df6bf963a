//! The stream of file events, reduced to a set of dirty places, and the barrier on that stream.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use donegate_rules::attribution::Step;
use notify::event::{CreateKind, EventKindMask, ModifyKind, RemoveKind, RenameMode};
use notify::{ErrorKind, Event, EventKind, PathOp, RecommendedWatcher, RecursiveMode, WatchPathConfig, Watcher};
use parking_lot::{Condvar, Mutex, MutexGuard};

/// Past this many places a full scan is cheaper than remembering each.
const MAX_DIRTY: usize = 100_000;
const BARRIER_PATIENCE: Duration = Duration::from_secs(2);
/// This many dirty places are a build's, or a checkout's.
const FLOOD: usize = 32;
/// Events that had queued up are handled faster than this, so a longer gap means that the thread slept.
const SLEPT: Duration = Duration::from_micros(8);
/// The kernel's queue holds 16,384 events, far more than can come in this time.
const GATHERING: Duration = Duration::from_millis(3);

pub(crate) type Wake = Arc<dyn Fn() + Send + Sync>;

/// The most that may have happened at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Touch {
    Written,
    Removed,
    /// A whole folder may have come or gone.
    Replaced,
}

#[derive(Default)]
pub(crate) struct Dirty {
    pub places: HashMap<PathBuf, Touch>,
    pub steps: Vec<Step<PathBuf>>,
    /// Events went missing, so anything may have changed.
    pub lost: bool,
}

impl Dirty {
    pub fn mark(&mut self, path: PathBuf, touch: Touch) {
        if self.places.len() + self.steps.len() >= MAX_DIRTY {
            *self = Self { lost: true, ..Self::default() };
        }
        let known = self.places.entry(path).or_insert(touch);
        *known = touch.max(*known);
    }

    fn record(&mut self, event: Event) {
        self.lost |= event.need_rescan();
        let touch = match event.kind {
            EventKind::Create(CreateKind::File) | EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_)) => {
                Touch::Written
            }
            EventKind::Remove(RemoveKind::File) => Touch::Removed,
            _ => Touch::Replaced,
        };
        match (event.kind, &event.paths[..]) {
            (EventKind::Remove(RemoveKind::File), [path]) => self.steps.push(Step::Deleted(path.clone())),
            // Without a tracker it is a watched folder telling of itself, after its parent has.
            (EventKind::Modify(ModifyKind::Name(RenameMode::From)), [path]) if event.tracker().is_some() => {
                self.steps.push(Step::Left(path.clone()));
            }
            (EventKind::Modify(ModifyKind::Name(RenameMode::Both)), [from, to]) => {
                let half =
                    self.steps.iter().rev().take(FLOOD).position(|step| matches!(step, Step::Left(it) if it == from));
                half.map(|back| self.steps.remove(self.steps.len() - 1 - back));
                self.steps.push(Step::Moved(from.clone(), to.clone()));
            }
            _ => {}
        }
        for path in event.paths {
            self.mark(path, touch);
        }
    }
}

#[derive(Default)]
struct Inbox {
    dirty: Dirty,
    cookies_seen: u64,
    woken: bool,
    /// How many callers wait for the thread that handles events.
    waiting: usize,
}

#[derive(Default)]
struct Shared {
    inbox: Mutex<Inbox>,
    cookie_came: Condvar,
    caller_waits: Condvar,
}

pub(crate) struct Events {
    watcher: Mutex<RecommendedWatcher>,
    shared: Arc<Shared>,
    cookie: fs::File,
    /// Why some folder has no watch.
    failure: Mutex<Option<String>>,
}

impl Events {
    /// `wake` is called when the first place becomes dirty. The cookie is made in `private_folder`.
    pub fn start(private_folder: &Path, wake: Wake) -> Result<Self, String> {
        if !cfg!(target_os = "linux") {
            return Err("this system does not deliver file events in order".into());
        }
        let cookie = tempfile::NamedTempFile::new_in(private_folder).map_err(|error| error.to_string())?;
        let shared = Arc::new(Shared::default());
        let (ours, cookie_path, mut handled_at) = (shared.clone(), cookie.path().to_owned(), Instant::now());
        let handler = move |event: notify::Result<Event>| {
            let has_slept = handled_at.elapsed() > SLEPT;
            let mut inbox = ours.inbox.lock();
            match event {
                Ok(event) if event.paths.first().is_some_and(|path| path.as_os_str() == cookie_path) => {
                    inbox.cookies_seen += u64::from(matches!(event.kind, EventKind::Modify(ModifyKind::Data(_))));
                    drop(inbox);
                    ours.cookie_came.notify_all();
                    return;
                }
                Ok(event) => inbox.dirty.record(event),
                Err(_) => inbox.dirty.lost = true,
            }
            if inbox.dirty.lost {
                ours.cookie_came.notify_all();
            }
            if !std::mem::replace(&mut inbox.woken, true) {
                wake();
            }
            // Being woken for each event of a flood costs more than handling it, and slows the writer.
            if has_slept && inbox.waiting == 0 && inbox.dirty.places.len() >= FLOOD {
                ours.caller_waits.wait_for(&mut inbox, GATHERING);
            }
            handled_at = Instant::now();
        };
        let config = notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(handler, config).map_err(|error| explain(&error))?;
        watcher.watch(cookie.path(), RecursiveMode::NonRecursive).map_err(|error| explain(&error))?;
        // An open file keeps reporting writes once its name is gone, and a crash leaves nothing behind.
        Ok(Self { watcher: Mutex::new(watcher), shared, cookie: cookie.into_file(), failure: Mutex::new(None) })
    }

    /// Every place that was touched before this call. One queue carries all events in order, so once
    /// the cookie's has come, none is outstanding. If it does not come, the result is `lost`.
    pub fn drain(&self) -> Dirty {
        let mut inbox = self.caught_up();
        inbox.woken = false;
        std::mem::take(&mut inbox.dirty)
    }

    /// Looks at what [`Self::drain`] would give, and leaves it.
    pub fn peek<T>(&self, look: impl FnOnce(&Dirty) -> T) -> T {
        look(&self.caught_up().dirty)
    }

    fn caught_up(&self) -> MutexGuard<'_, Inbox> {
        let before = self.shared.inbox.lock().cookies_seen;
        self.urgently(|| {
            let sent = self.cookie.write_all_at(b"x", 0).is_ok();
            let is_due = |inbox: &mut Inbox| sent && inbox.cookies_seen == before && !inbox.dirty.lost;
            self.shared.cookie_came.wait_while_for(&mut self.shared.inbox.lock(), is_due, BARRIER_PATIENCE);
        });
        let mut inbox = self.shared.inbox.lock();
        inbox.dirty.lost |= inbox.cookies_seen == before;
        inbox
    }

    /// Watches each folder's own entries. One that is gone or unreadable is left to the scan that follows.
    pub fn watch(&self, folders: impl IntoIterator<Item = PathBuf>) {
        let config = WatchPathConfig::new(RecursiveMode::NonRecursive).with_dereference_symlinks(false);
        self.apply(folders.into_iter().map(|folder| PathOp::Watch(folder, config.clone())).collect());
    }

    /// Watches the folder that a link leads to, under the link's name.
    pub fn watch_through(&self, link: PathBuf) {
        self.apply(vec![PathOp::Watch(
            link,
            WatchPathConfig::new(RecursiveMode::NonRecursive).with_dereference_symlinks(true),
        )]);
    }

    pub fn unwatch(&self, unwanted: impl Fn(&Path) -> bool) {
        let watched = self.urgently(|| self.watcher.lock().watched_paths()).unwrap_or_default();
        self.apply(watched.into_iter().map(|it| it.path).filter(|path| unwanted(path)).map(PathOp::unwatch).collect());
    }

    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }

    /// Does what needs the thread that handles events, which meanwhile lets none gather.
    fn urgently<T>(&self, act: impl FnOnce() -> T) -> T {
        self.shared.inbox.lock().waiting += 1;
        self.shared.caller_waits.notify_one();
        let result = act();
        self.shared.inbox.lock().waiting -= 1;
        result
    }

    fn apply(&self, mut operations: Vec<PathOp>) {
        while !operations.is_empty() && self.failure.lock().is_none() {
            let Some(error) = self.urgently(|| self.watcher.lock().update_paths(operations).err()) else { return };
            let harmless = match &error.source.kind {
                ErrorKind::PathNotFound | ErrorKind::WatchNotFound => true,
                ErrorKind::Io(cause) => cause.kind() != std::io::ErrorKind::OutOfMemory,
                _ => false,
            };
            if !harmless || error.origin.is_none() {
                *self.failure.lock() = Some(explain(&error.source));
            }
            operations = error.remaining;
        }
    }
}

fn explain(error: &notify::Error) -> String {
    match &error.kind {
        ErrorKind::MaxFilesWatch => "the inotify watch limit is reached (raise fs.inotify.max_user_watches)".into(),
        _ => format!("file events are unavailable (see fs.inotify.max_user_instances): {error}"),
    }
}

/// Names the file system at `path` if others can write to it without this kernel's knowledge.
#[cfg(target_os = "linux")]
pub(crate) fn silent_file_system(path: &Path) -> Option<&'static str> {
    // The magic numbers of statfs(2).
    Some(match i128::from(rustix::fs::statfs(path).ok()?.f_type) {
        0x6969 => "NFS",
        0x517B | 0xFF53_4D42 | 0xFE53_4D42 => "SMB",
        0x0102_1997 => "9P",
        0x6573_5546 => "FUSE or virtiofs",
        0x786F_4256 => "a VirtualBox share",
        0x00C3_6400 => "Ceph",
        0x0BD0_0BD0 => "Lustre",
        0x5346_414F | 0x6B41_4653 => "AFS",
        0x0116_1970 | 0x7461_636F | 0x4750_4653 => "a cluster file system",
        _ => return None,
    })
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn silent_file_system(_: &Path) -> Option<&'static str> {
    None
}
