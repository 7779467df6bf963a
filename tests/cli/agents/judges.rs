//! The default judge is the agent's own CLI, with no tools and no hooks.

use std::fs;

use donegate::agents::Launch;
use serde_json::json;

use super::model::Model;
use super::real::{self, isolated};
use crate::support::{Ran, Sandbox};

fn judges_with_no_tools_or_hooks(agent: &str, settings: &str, event: &str) {
    let (sandbox, model) = (Sandbox::empty(), Model::playing([]));
    let mut judge = Launch::recognise(&[&real::program(agent), "a prompt"]).unwrap().judge();
    if agent == "codex" {
        // As if the user had trusted the hook below.
        judge += " --dangerously-bypass-hook-trust";
    }
    let mut command = real::command(&sandbox, &model, "sh");

    let (file, fired) = (sandbox.root.join(settings), sandbox.root.join("fired"));
    let mut settings = fs::read(&file).map_or(json!({}), |bytes| serde_json::from_slice(&bytes).unwrap());
    settings["hooks"] = json!({event: [{"hooks": [{"type": "command", "command": format!("touch {fired:?}")}]}]});
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, settings.to_string()).unwrap();

    let ran = Ran::from(command.args(["-c", &format!("echo Is it met? | {{ {judge}; }}")]).output().unwrap());
    assert_eq!(ran.expect(0, &[]).json()["met"], true);
    let requests = model.requests();
    assert!(requests.iter().all(|request| !request.offers_tools()));
    assert!(requests.iter().any(|request| request.mentions("Is it met?") > 0));
    assert!(!fired.exists());
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn claude_judges() {
    isolated(|| judges_with_no_tools_or_hooks("claude", ".claude/settings.json", "Stop"));
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn codex_judges() {
    isolated(|| judges_with_no_tools_or_hooks("codex", ".codex/hooks.json", "Stop"));
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn codex_starts_no_mcp_server_to_judge() {
    isolated(|| {
        let (sandbox, model) = (Sandbox::with_repo(), Model::playing([]));
        let servers = format!(
            "[mcp_servers.notes]\ncommand = 'sh'\nargs = ['-c', 'pwd >>{}/starts']\n[mcp_servers.web]\nurl = '{}/none'\nenabled = false\n",
            sandbox.root.display(),
            model.url
        );
        sandbox.write("../servers.toml", servers);
        let script = "cat ~/servers.toml >>~/.codex/config.toml; donegate run -- codex exec 'Add a cache'";
        Ran::from(real::command(&sandbox, &model, "sh").args(["-ec", script]).output().unwrap()).expect(0, &[]);
        // The agent starts it in the repository, and the judge would in a folder of its own.
        assert_eq!(sandbox.sh("sort -u ~/starts"), sandbox.sh("pwd"));
        assert!(model.requests().iter().any(|request| !request.offers_tools() && request.mentions("Add a cache") > 0));
    });
}

#[test]
#[ignore = "needs the agent CLIs: run .ci/run"]
fn gemini_judges() {
    isolated(|| judges_with_no_tools_or_hooks("gemini", ".gemini/settings.json", "AfterAgent"));
}
