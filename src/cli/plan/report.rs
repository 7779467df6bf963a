use std::path::PathBuf;

use donegate_rules::error::Result;
use donegate_rules::plan::report::{Status, markdown};

use crate::cli::Exit;
use crate::cli::ui::{self, Format};

/// Print a plan's whole report, from its journal
///
/// Exits 0 only if the plan is completed.
#[derive(clap::Args)]
pub struct Args {
    /// The plan's file or topic [default: the last one started in this repository]
    plan: Option<PathBuf>,

    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let report = super::find(self.plan.as_deref())?;
        self.format.print(&report, |report| ui::lines(&markdown(report).replace('\t', "    ")))?;
        Ok(if report.status == Status::Completed { Exit::Done } else { Exit::Failed })
    }
}
