//! The resource limits of a server that a command started, which it passes on to every project's checks.

use std::path::PathBuf;

use donegate_rules::error::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::home::Home;

/// Each with the soft limit that a server takes. With none, it takes all that it may.
const USUAL: [(Resource, Option<u64>); 7] = [
    (Resource::Cpu, None),
    (Resource::Fsize, None),
    (Resource::Data, None),
    (Resource::As, None),
    (Resource::Nproc, None),
    (Resource::Nofile, Some(4096)),
    (Resource::Stack, Some(8 << 20)),
];

/// Gives up the caller's `ulimit` as far as the kernel allows, and notes what is left of it.
pub fn shed(home: &Home) -> Result<()> {
    for (resource, usual) in USUAL {
        let ceiling = getrlimit(resource).maximum;
        let allowed = [usual, ceiling].into_iter().flatten().min();
        // Only a privileged process may raise its ceiling.
        setrlimit(
            resource,
            Rlimit { current: usual, maximum: usual.zip(ceiling).map(|(usual, ceiling)| usual.max(ceiling)) },
        )
        .or_else(|_| setrlimit(resource, Rlimit { current: allowed, maximum: ceiling }))
        .context("cannot set the server's limits")?;
    }
    let note = serde_json::to_vec(&(std::process::id(), attainable())).context("cannot encode the server's limits")?;
    std::fs::write(file(home), note).context(file(home).display())
}

/// Whether a server that this process started would be freer than the one that runs, and in nothing less free.
pub fn could_start_a_freer_server(home: &Home) -> bool {
    let noted = std::fs::read(file(home)).ok().and_then(|note| serde_json::from_slice::<(u32, [u64; 7])>(&note).ok());
    noted.is_some_and(|(pid, theirs)| {
        let ours = attainable();
        ours != theirs
            && ours.iter().zip(&theirs).all(|(ours, theirs)| ours >= theirs)
            && home.endpoint().is_some_and(|endpoint| endpoint.pid == pid)
    })
}

fn attainable() -> [u64; 7] {
    USUAL.map(|(resource, usual)| usual.unwrap_or(u64::MAX).min(getrlimit(resource).maximum.unwrap_or(u64::MAX)))
}

fn file(home: &Home) -> PathBuf {
    home.state().join("server.limits")
}
