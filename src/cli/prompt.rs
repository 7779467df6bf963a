//! Asks the user. A secret is never an argument, which other processes and the shell's history would see.

use std::io::{IsTerminal, Read};

use console::Term;
use donegate_rules::error::{Context, Error, Result};

use crate::system::files;

const MAX_INPUT_BYTES: u64 = 64 << 10;

#[derive(clap::Args, Clone, Copy)]
pub struct Prompt {
    /// Read the PIN or token from standard input instead of asking for it
    #[arg(long)]
    pub stdin: bool,
}

impl Prompt {
    /// One secret, such as "PIN".
    pub fn ask(self, what: &str) -> Result<String> {
        if self.stdin { Ok(piped_lines()?.into_iter().next().unwrap_or_default()) } else { typed(what) }
    }
}

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// A question of yes or no. `default` is what Enter alone means.
pub fn agrees(question: &str, default: bool) -> Result<bool> {
    let mut answer = String::new();
    let asked = Term::stderr().write_str(&format!("{question} {} ", if default { "[Y/n]" } else { "[y/N]" }));
    asked.and_then(|()| std::io::stdin().read_line(&mut answer)).context("cannot read the answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") || (default && answer == "\n"))
}

pub fn typed(what: &str) -> Result<String> {
    if !has_terminal() {
        return Err(Error::bad_input("there is no terminal to ask on").hint("pipe the secret in, with --stdin"));
    }
    let terminal = Term::stderr();
    let line = terminal.write_str(&format!("{what}: ")).and_then(|()| terminal.read_secure_line());
    Ok(line.context("cannot read from the terminal")?.trim().to_owned())
}

/// The lines of standard input that are not blank.
pub fn piped_lines() -> Result<Vec<String>> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes).context("cannot read standard input")?;
    Ok(files::decode(&bytes).lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect())
}
