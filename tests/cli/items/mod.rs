//! Items in a live run: what holds, what is only listed, and what clears them.

mod briefs;
mod detected;
mod operator;
mod scenarios;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

/// More words for scripts, beside those of the prelude.
const WORDS: &str = r####"
put() { mkdir -p "$(dirname "$1")"; printf '%b\n' "$2" >>"$1"; }
code() { for file; do for n in 1 2 3 4 5 6; do put "$file" "def step_$RANDOM$RANDOM(x):\n    return x * $RANDOM + $n\n"; done; done; }
stub() { put "$1" "def ${2:-total}(rows):\n    raise NotImplementedError\n"; }
fill() { sed -i 's/raise NotImplementedError/return sum(rows)/' "$1"; }
plan() { doc=$1; n=0; shift; put "$doc" '# Plan\n'
  for file; do put "$doc" "### Task $((n += 1)): part $n\n\n- [ ] Create \`$file\`\n"; done; }
report() { put "docs/specs/reports/$1-convergence.md" "$2"; }
"####;

#[track_caller]
fn sh(sandbox: &Sandbox, script: &str) {
    sandbox.sh(&format!("{WORDS}{script}"));
}

fn project(script: &str) -> Sandbox {
    let sandbox = Sandbox::with_repo();
    sh(&sandbox, script);
    sandbox
}

/// A live run on topic `1` whose check passes, registered after `before`.
fn run_after(before: &str, mut fields: Value) -> Sandbox {
    let mut sandbox = project(before);
    sandbox.start();
    fields.as_object_mut().unwrap().entry("checks").or_insert(json!(["true"]));
    sandbox.register(fields);
    sandbox
}

/// `donegate run` of a script.
fn run(sandbox: &Sandbox, options: &[&str], agent: &str) -> Ran {
    sandbox.write("../agent.sh", format!("{}{WORDS}{agent}", include_str!("../support/prelude.sh")));
    sandbox.cli(&[&["run"], options, &["--", "bash", "../agent.sh"]].concat())
}

/// The claim that a stop hook makes.
#[track_caller]
fn stop(sandbox: &Sandbox) -> Value {
    sandbox.claim_with(json!({"verifyReady": true}))
}

/// One field of the items that hold, or of those that do not.
fn items<'a>(answer: &'a Value, holds: bool, field: &str) -> Vec<&'a str> {
    let items = answer["items"].as_array().unwrap().iter().filter(|item| item["holds"] == holds);
    items.map(|item| item[field].as_str().unwrap()).collect()
}
