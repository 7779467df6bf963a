//! Codex takes settings for one process with `-c`, and runs only the hooks that its settings trust.

use std::path::PathBuf;

use donegate_rules::error::{Context, Result};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::arguments::{Arguments, Given, Grammar};
use super::launch::{Attachment, Cli, Site, home_folder, quoted};
use super::{Agent, LARGEST_SETTINGS};
use crate::system::files;

/// Codex's name for the first stop hook that its command line defines.
const HOOK_KEY: &str = "/<session-flags>/config.toml:stop:0:0";

pub(super) const CLI: Cli = Cli {
    agent: Agent::Codex,
    package: "@openai/codex",
    grammar: Grammar {
        one_value: "-a --ask-for-approval --add-dir -c --config -C --cd --color --disable --enable --env \
            --local-provider -m --model -o --output-last-message --output-schema -p --profile --remote \
            --remote-auth-token-env -s --sandbox --thread-source --base --commit --title",
        many_values: "-i --image",
    },
    folder: "-C --cd",
    more_folders: "--add-dir",
    headless: &["exec", "--sandbox", "workspace-write", "-"],
    prompt,
    judge,
    attach,
};

fn prompt(arguments: &Arguments) -> Option<String> {
    let operands: Vec<_> = arguments.operands.iter().map(String::as_str).collect();
    let operands = match operands.as_slice() {
        ["exec" | "e", rest @ ..] | rest => rest,
    };
    let prompt = match operands {
        ["resume" | "fork", prompt] if arguments.last("--last").is_some() => prompt,
        ["resume" | "fork" | "review"] | ["resume" | "fork", _] | [] => return None,
        [.., prompt] => prompt,
    };
    (*prompt != "-").then(|| (*prompt).to_owned())
}

fn judge(program: &str, arguments: &Arguments) -> String {
    let model = arguments.all("-m --model -p --profile --oss --local-provider").chain(overrides(arguments, "model"));
    let features = ["hooks", "shell_tool", "view_image", "multi_agent", "goals", "apps", "plugins"];
    format!(
        "{program} exec{} --skip-git-repo-check --ephemeral --sandbox read-only -c web_search=disabled{}{} -",
        quoted(model.flat_map(Given::words)),
        features.map(|feature| format!(" -c features.{feature}=false")).concat(),
        quoted(without_mcp_servers().into_iter().flat_map(|setting| ["-c".to_owned(), setting])),
    )
}

/// Settings are merged, so each server must be turned off by its name.
fn without_mcp_servers() -> Option<String> {
    let turned_off = |(name, server): (&String, &toml::Value)| {
        // An entry is valid only with a way to reach it, and the real one may hold a secret.
        let (key, way) = if server.get("url").is_some() { ("url", "http://localhost") } else { ("command", "false") };
        (name.clone(), json!({"enabled": false, key: way}))
    };
    let servers: serde_json::Value = user_settings()?.get("mcp_servers")?.as_table()?.iter().map(turned_off).collect();
    Some(format!("mcp_servers={}", toml::Value::try_from(servers).ok()?))
}

fn settings_file() -> PathBuf {
    home_folder("CODEX_HOME", ".codex").join("config.toml")
}

fn user_settings() -> Option<toml::Table> {
    files::read_text(&settings_file(), LARGEST_SETTINGS).ok()??.parse().ok()
}

fn attach(arguments: &Arguments, site: &Site, attachment: &mut Attachment) -> Result<()> {
    let hook = site.hook(Agent::Codex, "");
    let (_, group) = hook.entry();
    // Trust names one hook by the hash of its sorted definition, so no other hook gains by this.
    let mut identity = json!({"event_name": "stop", "hooks": group["hooks"]});
    identity["hooks"][0]["async"] = false.into();
    identity.sort_all_objects();
    let hash = base16ct::lower::encode_string(&Sha256::digest(identity.to_string()));
    let state = json!({HOOK_KEY: {"trusted_hash": format!("sha256:{hash}")}});
    for (key, value) in [("hooks.state", state), ("hooks.Stop", json!([group]))] {
        let value = toml::Value::try_from(value).context("cannot encode the hook for Codex")?;
        attachment.prepend(["-c".to_owned(), format!("{key}={value}")]);
    }

    let passes = |option, value| arguments.all(option).any(|given| given.value.as_deref() == Some(value));
    let configured = || user_settings()?.get("features")?.get("hooks")?.as_bool();
    if passes("--disable", "hooks") || passes("-c --config", "features.hooks=false") {
        attachment.warn("the command line turns Codex's hooks off", "drop that option, or add --loop");
    } else if configured() == Some(false) && !passes("--enable", "hooks") {
        attachment.warn(format_args!("{} turns hooks off", settings_file().display()), "pass --enable hooks to codex");
    }
    if overrides(arguments, "hooks.Stop").chain(overrides(arguments, "hooks.state")).next().is_some() {
        let remedy = "move that setting to Codex's config.toml";
        attachment.warn("`-c hooks` replaces the stop hook or leaves it untrusted", remedy);
    }
    for given in arguments.all("--cloud --remote") {
        attachment.warn(format_args!("{} hands the session to another process", given.name), "drop it");
    }
    Ok(())
}

/// The uses of `-c` whose key starts with `prefix`.
fn overrides<'a>(arguments: &'a Arguments, prefix: &'a str) -> impl Iterator<Item = &'a Given> {
    arguments.all("-c --config").filter(move |given| given.value.as_ref().is_some_and(|key| key.starts_with(prefix)))
}
