//! Claude Code takes settings for one process with `--settings`.

use std::ffi::OsString;
use std::io::Write;

use donegate_rules::error::{Context, Error, Result};

use super::arguments::{Arguments, Grammar};
use super::launch::{Attachment, Cli, Site, home_folder, is_switched_on, quoted, setting};
use super::{Agent, LARGEST_SETTINGS};
use crate::system::files;

pub(super) const CLI: Cli = Cli {
    agent: Agent::Claude,
    package: "@anthropic-ai/claude-code",
    grammar: Grammar {
        one_value: "--agent --agents --append-system-prompt --append-system-prompt-file --autocompact --cloud -d \
            --debug --debug-file --effort --environment --fallback-model --from-pr --input-format --json-schema \
            --max-budget-usd --max-turns --model -n --name --output-format --permission-mode \
            --permission-prompt-tool --permission-prompts --plugin-dir --plugin-url --prompt-suggestions \
            --remote-control --remote-control-session-name-prefix -r --resume --session-id --setting-sources \
            --settings --system-prompt --system-prompt-file --system-prompt-snapshot --teleport -w --worktree",
        many_values: "--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file \
            --mcp-config --tools",
    },
    folder: "",
    more_folders: "--add-dir",
    headless: &["--print", "--permission-mode", "acceptEdits"],
    prompt: |arguments| arguments.operands.last().cloned(),
    judge,
    attach,
};

fn judge(program: &str, arguments: &Arguments) -> String {
    // These choose the model and the way to sign in.
    let mut kept: Vec<_> = arguments.all("--model --bare").flat_map(|given| given.words()).collect();
    if let Some(settings) = arguments.value("--settings") {
        let file = std::fs::canonicalize(settings).map(|file| file.to_string_lossy().into_owned());
        kept.extend(["--settings".to_owned(), file.unwrap_or_else(|_| settings.to_owned())]);
    }
    let kept = quoted(kept.into_iter());
    format!("{program} --print{kept} --safe-mode --strict-mcp-config --no-session-persistence --tools ''")
}

fn attach(arguments: &Arguments, site: &Site, attachment: &mut Attachment) -> Result<()> {
    let hook = site.hook(Agent::Claude, "");
    let mut settings = vec![
        home_folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"),
        site.folder.join(".claude/settings.json"),
        site.folder.join(Agent::Claude.project_settings()),
    ];
    if let Some(given) = arguments.last("--settings") {
        // Only the last `--settings` counts, so the hook joins the user's: in a private file, as they may hold keys.
        let theirs = match given.value.as_deref().unwrap_or_default() {
            json if json.trim_start().starts_with('{') => json.to_owned(),
            path => files::read_text(&site.folder.join(path), LARGEST_SETTINGS)?.ok_or_else(|| {
                Error::bad_input(format!("--settings: there is no file {path}")).hint("check the path")
            })?,
        };
        let both = hook
            .add_to(&theirs)
            .map_err(|error| Error::bad_input(format!("--settings: {error}")).hint("correct those settings"))?;
        let mut file = tempfile::NamedTempFile::with_suffix(".json").context("cannot make a temporary file")?;
        file.write_all(both.as_bytes()).context("cannot write the agent's settings")?;
        attachment.words.splice(given.span.clone(), [OsString::from("--settings"), file.path().into()]);
        settings.push(file.path().to_owned());
        attachment.files.push(Box::new(file));
    } else {
        attachment.prepend(["--settings".to_owned(), hook.document().to_string()]);
    }

    for given in arguments.all("--bare --safe-mode") {
        attachment.warn(format_args!("{} makes Claude Code skip hooks", given.name), "drop it, or add --loop");
    }
    for variable in ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"].into_iter().filter(|name| is_switched_on(name)) {
        attachment.warn(format_args!("{variable} makes Claude Code skip hooks"), "unset it, or add --loop");
    }
    for given in arguments.all("--bg --background --cloud --desktop --environment") {
        attachment.warn(format_args!("{} hands the session to another process", given.name), "drop it");
    }
    if let Some((file, _)) = setting(&settings, "/disableAllHooks").filter(|(_, value)| value == true) {
        attachment.warn(format_args!("{} sets disableAllHooks", file.display()), "remove that, or add --loop");
    }
    Ok(())
}
