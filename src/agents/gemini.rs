//! Gemini CLI takes no settings on its command line, and reads extra settings files only if root owns them.
//! So the hook is an extension that lasts as long as the run, and acts for no other process. Unlike a
//! hook in settings, it also fires in a folder that is not trusted.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use donegate_rules::error::Result;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::arguments::{Arguments, Given, Grammar};
use super::launch::{Attachment, Cli, Site, home_folder, is_switched_on, quoted, setting};
use super::{Agent, quote};

/// Gemini CLI hands its hooks the variables with this prefix even where it scrubs the others.
pub(super) const RUN_VARIABLE: &str = "GEMINI_CLI_DONEGATE_RUN";
/// Gemini CLI sets this for the commands that it runs, one of which may be another Gemini CLI.
pub(super) const CHILD_VARIABLE: &str = "GEMINI_CLI_IN_SHELL";

const EXTENSION_PREFIX: &str = "donegate-run-";
const MANIFEST: &str = "gemini-extension.json";

pub(super) const CLI: Cli = Cli {
    agent: Agent::Gemini,
    package: "@google/gemini-cli",
    grammar: Grammar {
        one_value: "--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode -e --extensions -i \
            --prompt-interactive --include-directories -m --model -o --output-format --policy -p --prompt -r \
            --resume --session-file --session-id -w --worktree",
        many_values: "",
    },
    folder: "",
    more_folders: "--include-directories",
    headless: &["--skip-trust", "--approval-mode", "auto_edit"],
    prompt: |arguments| {
        let option = arguments.value("-p --prompt -i --prompt-interactive");
        Some(option.map_or_else(|| arguments.operands.join(" "), str::to_owned))
    },
    judge,
    attach,
};

/// Only settings turn tools and hooks off, so the command writes some into the judge's empty folder.
fn judge(program: &str, arguments: &Arguments) -> String {
    let settings = json!({"hooksConfig": {"enabled": false}, "tools": {"core": []}});
    format!(
        "mkdir .gemini && echo '{settings}' >.gemini/settings.json && GEMINI_CLI_TRUST_WORKSPACE=true \
         {program}{} --extensions none --allowed-mcp-server-names none",
        quoted(arguments.all("-m --model").flat_map(Given::words)),
    )
}

fn attach(arguments: &Arguments, site: &Site, attachment: &mut Attachment) -> Result<()> {
    let home = home_folder("GEMINI_CLI_HOME", "").join(".gemini");
    let guard = format!("[ \"${RUN_VARIABLE}${CHILD_VARIABLE}\" != {} ] || ", quote(site.run));
    let extensions = home.join("extensions");
    match Extension::install(&extensions, site.hook(Agent::Gemini, &guard).document()) {
        Ok(extension) => {
            if arguments.last("-e --extensions").is_some() {
                attachment.prepend([format!("--extensions={}", extension.name)]);
            }
            attachment.files.push(Box::new(extension));
        }
        Err(error) => {
            let cause = format!("the hook cannot be put in {} ({error})", extensions.display());
            attachment.warn(cause, "make that folder writable, or add --loop");
        }
    }

    let settings = [home.join("settings.json"), site.folder.join(Agent::Gemini.project_settings())];
    if let Some((file, _)) = setting(&settings, "/hooksConfig/enabled").filter(|(_, value)| value == false) {
        attachment.warn(format_args!("{} turns hooks off", file.display()), "set hooksConfig.enabled, or add --loop");
    }
    if arguments.last("-s --sandbox").is_some_and(|given| given.value.as_deref() != Some("false"))
        || is_switched_on("GEMINI_SANDBOX")
        || setting(&settings, "/tools/sandbox").is_some_and(|(_, value)| value == true || value.is_string())
    {
        attachment.warn("in Gemini CLI's sandbox the hook may not reach the server", "add --loop");
    }
    Ok(())
}

struct Extension {
    name: String,
    _folder: TempDir,
    /// Tells this folder from one that a killed run left.
    _lock: File,
}

impl Extension {
    fn install(extensions: &Path, hooks: &Value) -> io::Result<Self> {
        fs::create_dir_all(extensions)?;
        for entry in fs::read_dir(extensions)?.flatten().map(|entry| entry.path()) {
            if entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with(EXTENSION_PREFIX))
                && entry.join(MANIFEST).exists()
                && File::open(&entry).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                // Another run may be sweeping it too.
                let _ = fs::remove_dir_all(entry);
            }
        }
        let folder = TempDir::with_prefix_in(EXTENSION_PREFIX, extensions)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        fs::create_dir(folder.path().join("hooks"))?;
        fs::write(folder.path().join("hooks/hooks.json"), hooks.to_string())?;
        let manifest = json!({"name": name, "version": env!("CARGO_PKG_VERSION")});
        fs::write(folder.path().join(MANIFEST), manifest.to_string())?;
        Ok(Self { name, _folder: folder, _lock: lock })
    }
}
