//! The server, its service and its store.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use donegate_rules::verdict::wording::count;
use indicatif::HumanBytes;

use super::Finding;
use crate::api::{ServerStatus, WatchStatus};
use crate::cli::service::{LOG_HINT, ServiceState};
use crate::system::home::Home;

const RESTART: &str = "`donegate service restart` switches to this program; live runs go on";
const LOW_DISK_BYTES: u64 = 100 << 20;

pub fn server(status: &ServerStatus, url: &str) -> Finding {
    let running = format!("version {} runs as process {}, at {url}", status.version, status.pid);
    if status.version != env!("CARGO_PKG_VERSION") {
        Finding::fault("server", format!("{running}, and this is version {}", env!("CARGO_PKG_VERSION")), RESTART)
    } else if status.program_replaced {
        Finding::fault("server", format!("{running}, from a program that has since been replaced"), RESTART)
    } else {
        Finding::ok("server", running)
    }
}

pub fn service(state: Option<&ServiceState>) -> Vec<Finding> {
    let Some(ServiceState { unit, lingers, missing_from_path }) = state else {
        let text = "none is installed, so after a crash or a reboot nothing happens until the next command";
        return vec![Finding::note("service", text, "`donegate service install`, where there is systemd")];
    };
    let mut findings = vec![match (unit.activity.as_str(), unit.enabled) {
        ("active", true) => Finding::ok("service", "active, and enabled"),
        ("active", false) => Finding::note("service", "active, but not enabled", "`systemctl --user enable donegate`"),
        (activity, _) => Finding::fault(
            "service",
            format!("installed, but {activity}"),
            format!("{LOG_HINT}, then run `donegate service restart`"),
        ),
    }];
    if !lingers {
        let text = "systemd stops it when you log out, and starts it only when you log in";
        findings.push(Finding::note("service", text, "`loginctl enable-linger` keeps it running, from boot on"));
    }
    if !missing_from_path.is_empty() {
        let text = format!("its PATH lacks {} of this terminal's", missing_from_path.join(", "));
        findings.push(Finding::note("service", text, "`donegate service install` brings it up to date"));
    }
    findings
}

pub fn store(home: &Home) -> Vec<Finding> {
    let (folder, mut faults) = (home.state(), Vec::new());
    let (entries, disk) = match fs::read_dir(folder).and_then(|entries| Ok((entries, rustix::fs::statvfs(folder)?))) {
        Ok(found) => found,
        Err(error) => {
            let text = format!("cannot read {}: {error}", folder.display());
            return vec![Finding::fault("store", text, "point DONEGATE_HOME at a folder that you may write")];
        }
    };
    let mut bytes = 0;
    for entry in entries.flatten() {
        bytes += entry.metadata().map_or(0, |file| file.len());
        if entry.file_name().to_string_lossy().starts_with("damaged-store-") {
            let text = format!("a store that could not be opened was set aside in {}", entry.path().display());
            faults.push(Finding::fault("store", text, "look at what its runs left behind, then remove that folder"));
        }
    }
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    if free < LOW_DISK_BYTES {
        let text = format!("only {} are free on the disk of {}", HumanBytes(free), folder.display());
        faults.push(Finding::fault("store", text, "free some space"));
    }
    if folder.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o077 != 0) {
        faults.push(Finding::fault("store", format!("other users can enter {}", folder.display()), "`chmod 700` it"));
    }
    if faults.is_empty() {
        let text = format!("{} in {}, and {} free", HumanBytes(bytes), folder.display(), HumanBytes(free));
        return vec![Finding::ok("store", text)];
    }
    faults
}

pub fn watch(status: &WatchStatus) -> Finding {
    let place = status.roots.first().unwrap_or(&status.repository).display();
    match &status.scanning_because {
        Some(why) if why.contains("fs.inotify") => Finding::fault(
            "watching",
            format!("claims in {place} scan in full, which is slower: {why}"),
            "as root, `sysctl fs.inotify.max_user_watches=524288 fs.inotify.max_user_instances=1024`, and the same \
             in /etc/sysctl.d/",
        ),
        Some(why) => Finding::note(
            "watching",
            format!("claims in {place} scan in full: {why}"),
            "verdicts are the same; they are quicker with file events, on a local Linux file system",
        ),
        None if status.overflows > 0 => Finding::note(
            "watching",
            format!("the event queue of {place} overflowed {}", count(status.overflows as usize, "time")),
            "a full scan made up for it; as root, `sysctl fs.inotify.max_queued_events=131072` avoids that",
        ),
        None => Finding::ok("watching", format!("file events cover {place}")),
    }
}
