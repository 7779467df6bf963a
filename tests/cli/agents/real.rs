//! The real agent CLIs that `.ci/setup/agents.sh` installs, kept from the network and from the machine's own.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::model::Model;
use crate::operator::fixtures::tool::installed_at;
use crate::support::{BINARY, Ran, Sandbox};

const ISOLATED: &str = "DONEGATE_TEST_ISOLATED";

/// Runs the body of a test where loopback is the only network, by starting that test again in a namespace.
/// Call it from the test function itself.
pub fn isolated(body: impl FnOnce()) {
    if std::env::var_os(ISOLATED).is_some() {
        return body();
    }
    let closure = std::any::type_name_of_val(&body);
    let test = closure.split_once("::").unwrap().1.trim_end_matches("::{{closure}}");
    let mut command = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        command.arg("--map-root-user");
    }
    command.args(["--net", "sh", "-c", r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$@""#, "sh"]);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", test, "--include-ignored"]).env(ISOLATED, "1");
    Ran::from(command.output().expect("unshare is missing")).expect(0, &["1 passed"]);
}

/// The path of `claude`, `codex`, `gemini`, `copilot`, `husky` or `lefthook`.
pub fn program(name: &str) -> String {
    installed_at(&format!("agents/node_modules/.bin/{name}"))
}

/// A command of the sandbox under which every agent talks to `model`, with a dummy key.
pub fn command(sandbox: &Sandbox, model: &Model, program: impl AsRef<OsStr>) -> Command {
    assert!(std::env::var_os(ISOLATED).is_some(), "a real agent runs only inside `isolated`");
    let codex = format!(
        "model = 'scripted'\nmodel_provider = 'scripted'\n[model_providers.scripted]\nname = 'scripted'\n\
         base_url = '{}/v1'\nwire_api = 'responses'\n[projects.'{}']\ntrust_level = 'trusted'\n",
        model.url,
        sandbox.repo.display(),
    );
    let gemini =
        json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"}});
    for (file, content) in [(".codex/config.toml", codex), (".gemini/settings.json", gemini.to_string())] {
        let file = sandbox.root.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }
    let temporary = sandbox.root.join("tmp");
    fs::create_dir_all(&temporary).unwrap();
    let binaries = PathBuf::from(BINARY).with_file_name("");
    let path = [&installed_at("agents/node_modules/.bin"), binaries.to_str().unwrap(), &std::env::var("PATH").unwrap()];
    let mut command = sandbox.command(program);
    command
        .env("PATH", path.join(":"))
        .env("TMPDIR", temporary)
        .envs(
            ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "COPILOT_PROVIDER_BASE_URL"]
                .map(|name| (name, &model.url)),
        )
        .envs(["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "COPILOT_PROVIDER_API_KEY"].map(|name| (name, "dummy")))
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .envs([
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_PROVIDER_TYPE", "anthropic"),
            ("COPILOT_MODEL", "claude-sonnet-4"),
        ]);
    command
}
