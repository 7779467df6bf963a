//! A plan has one runner: the holder of its lease.

use std::path::Path;

use donegate_rules::error::{Error, Result};

use crate::system::home::Home;
use crate::system::lease::{Holder, Lease};

pub fn take(home: &Home, topic: &str, work_tree: &Path) -> Result<Lease> {
    home.create()?;
    let path = Lease::named(home, topic);
    let Some(lease) = Lease::take(&path)? else {
        let first = Holder::of(&path).map_or("another process".into(), |it| format!("process {}", it.pid));
        return Err(Error::bad_input(format!("this plan is being run already, as {topic}, by {first}"))
            .hint("follow it with `donegate plan status`, or end it with `donegate stop`"));
    };
    Holder::of_this_process(work_tree, None).sign(&path)?;
    Ok(lease)
}
