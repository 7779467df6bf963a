//! Plays the work in `scenarios.toml`. The verdict must be the same with events, without them, and after a restart.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{items, project, sh, stop};
use crate::support::unbuilt;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    #[serde(default)]
    before: String,
    #[serde(default = "passes")]
    check: String,
    during: String,
    /// After a first claim, which must not be met.
    then: Option<String>,
    #[serde(default)]
    holds: Vec<String>,
    listed: Option<Vec<String>>,
}

fn passes() -> String {
    "true".into()
}

#[derive(Clone, Copy, PartialEq)]
enum Server {
    Watching,
    Scanning,
    /// It is killed before each part of the work, and started after it.
    Down,
}

fn play(scenario: &Scenario, server: Server) -> Result<(), String> {
    let mut sandbox = project(&scenario.before);
    sandbox.configure(&json!({"scanOnly": server == Server::Scanning}));
    sandbox.start();
    sandbox.register(json!({"checks": [scenario.check]}));
    let mut claim_after = |script: &str| {
        (server == Server::Down).then(|| sandbox.kill());
        sh(&sandbox, script);
        (server == Server::Down).then(|| sandbox.start());
        stop(&sandbox)
    };
    let mut verdict = claim_after(&scenario.during);
    if let Some(then) = &scenario.then {
        if verdict["met"] == true {
            return Err(format!("the first claim was met: {verdict}"));
        }
        verdict = claim_after(then);
    }
    let listed = items(&verdict, false, "path");
    let is_right = unbuilt(&verdict) == scenario.holds
        && verdict["met"] == scenario.holds.is_empty()
        && scenario.listed.as_ref().is_none_or(|paths| *paths == listed);
    if is_right { Ok(()) } else { Err(verdict.to_string()) }
}

fn play_all(server: Server) {
    let scenarios: BTreeMap<String, Scenario> = toml::from_str(include_str!("scenarios.toml")).unwrap();
    let only = std::env::var("SCENARIO").unwrap_or_default();
    let chosen = scenarios.iter().filter(|(name, _)| name.contains(&only));
    let failures: Vec<_> =
        chosen.filter_map(|(name, it)| Some(format!("{name}: {}", play(it, server).err()?))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn with_events() {
    play_all(Server::Watching);
}

#[test]
fn without_events() {
    play_all(Server::Scanning);
}

#[test]
fn across_restarts() {
    play_all(Server::Down);
}
