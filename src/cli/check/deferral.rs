//! The commit of a change whose items are deferred.

use std::path::Path;

use donegate_rules::error::Result;

use super::base::{Range, Search};
use super::ci::Ci;
use crate::system::environment;

#[derive(clap::Args)]
#[group(id = "deferral", multiple = false)]
pub struct Args {
    /// Defer what held at this commit of the change. Anything added since still holds
    #[arg(long, value_name = "REV")]
    defer: Option<String>,

    /// In CI, defer what held when a maintainer set this label. Asks the forge if the pull request has it
    #[arg(long, value_name = "NAME")]
    defer_label: Option<String>,
}

#[derive(Default)]
pub struct Deferred {
    /// The change as it was then.
    pub range: Option<Range>,
    /// What the label did, or why it did nothing.
    pub remark: Option<String>,
}

impl Args {
    pub fn find(&self, folder: &Path, ci: &Ci, change: &Range, may_fetch: bool) -> Result<Deferred> {
        let up_to = |commit: &str| {
            let base = change.base.to_string();
            let search = Search::new(folder, ci, Some(&base), Some(commit))?.named_by("--defer");
            search.here().or_else(|error| if may_fetch { search.fetching() } else { Err(error) })
        };
        let Some((label, pull)) = self.defer_label.as_ref().and_then(|label| Some((label, ci.pull_with(label)?)))
        else {
            return Ok(Deferred { range: self.defer.as_deref().map(up_to).transpose()?, remark: None });
        };
        let found = pull.deferral(label, &environment::current()).and_then(|it| Ok((up_to(&it.commit)?, it)));
        let (range, outcome) = match found {
            Ok((range, it)) => (Some(range), format!("defers what held at {:.12}, where {} set it", it.commit, it.by)),
            Err(error) => (None, format!("defers nothing: {error}")),
        };
        Ok(Deferred { range, remark: Some(format!("The label {label} {outcome}.")) })
    }
}
