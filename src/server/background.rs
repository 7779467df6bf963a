//! The server's own threads.

use std::panic::{AssertUnwindSafe, catch_unwind};

use donegate_rules::error::{Context, Result};

/// What Rust exits with when the main thread panics.
const PANICKED: i32 = 101;

/// Starts a thread whose panic ends the process. The next server recovers as from any crash, where this one would
/// go on with no expiry, no watcher or no notices.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let guarded = move || catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::exit(PANICKED));
    std::thread::Builder::new().name(name.into()).spawn(guarded).map(drop).context("cannot start a thread")
}

#[cfg(test)]
mod tests {
    const IN_CHILD: &str = "DONEGATE_TEST_PANIC";

    #[test]
    fn a_panic_ends_the_process() {
        if std::env::var_os(IN_CHILD).is_some() {
            super::spawn("expiry", || panic!("on purpose")).unwrap();
            return std::thread::sleep(std::time::Duration::from_secs(60));
        }
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.args(["a_panic_ends_the_process", "--nocapture"]).env(IN_CHILD, "1").output().unwrap();
        assert_eq!(output.status.code(), Some(super::PANICKED));
        assert!(String::from_utf8_lossy(&output.stderr).contains("on purpose"));
    }
}
