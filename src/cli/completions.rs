use clap::CommandFactory;
use clap_complete::Shell;
use donegate_rules::error::Result;

use super::{Cli, Exit, ui};

/// Print the completion script for a shell
///
/// For bash, add `source <(donegate completions bash)` to ~/.bashrc, and likewise for zsh. For fish, add
/// `donegate completions fish | source` to config.fish.
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "donegate", &mut script);
        ui::out(String::from_utf8_lossy(&script));
        Ok(Exit::Done)
    }
}
