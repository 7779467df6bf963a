//! What is particular to each agent CLI: its hook dialect, its settings and its launch flags.

mod arguments;
mod binding;
mod claude;
mod codex;
mod dialect;
mod gemini;
mod launch;
mod settings;
mod transcript;

use std::fmt::{self, Display};

pub use binding::{Binding, enclosing_session};
pub use dialect::{Answer, Stop, abridge};
pub use launch::{ATTACHED_VARIABLE, Attachment, Launch};
pub use settings::HookSettings;
pub use transcript::Transcript;

/// In bytes.
pub const LARGEST_SETTINGS: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

impl Agent {
    /// The word for it on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
        }
    }

    /// Where it reads a project's hooks, from the top of the work tree.
    pub fn project_settings(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.local.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Copilot => ".github/hooks/donegate.json",
        }
    }
}

impl Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
            Self::Copilot => "Copilot CLI",
        })
    }
}

/// One word of a shell command.
pub fn quote(word: &str) -> String {
    // Only a NUL cannot be quoted, and no path or argument holds one.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
