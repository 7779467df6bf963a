use std::path::PathBuf;

use clap::CommandFactory;
use donegate_rules::error::{Context, Result};

use super::{Cli, Exit};

/// Write a manual page for each command
#[derive(clap::Args)]
pub struct Args {
    /// Where to put them, such as ~/.local/share/man/man1
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .context(format_args!("cannot write to {}", self.folder.display()))
            .map_err(|error| error.hint("name a folder that you may write"))?;
        Ok(Exit::Done)
    }
}
