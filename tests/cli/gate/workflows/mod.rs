//! Plays each git workflow of the tables beside this file, in several settings, and checks the verdict.
//!
//! `before` runs ahead of the registration and `during` after it. `unbuilt` and `deleted` together are
//! the whole right answer. `look` asks for a listing, which decides young files as a second would.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::json;

use crate::support::{FIRST_COMMIT, Sandbox, deleted, is_hold, reason, unbuilt};

const TABLES: [&str; 5] = [
    include_str!("own.toml"),
    include_str!("deleted.toml"),
    include_str!("others.toml"),
    include_str!("kinds.toml"),
    include_str!("hidden.toml"),
];
/// `unseen` runs a script while the server is frozen, so that all its events arrive together.
const LOOK: &str = r#"look() { donegate status --run 1 >/dev/null; }
unseen() ( kill -STOP "$server"; trap 'kill -CONT "$server"' EXIT; eval "$1" )"#;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Workflow {
    /// Replaces the first commit.
    init: Option<String>,
    before: String,
    work_dir: Option<String>,
    during: String,
    unbuilt: Vec<String>,
    deleted: Vec<String>,
    /// These do not hold, and must be shown all the same.
    listed: Vec<String>,
    /// Without events nothing tells `unbuilt` from older files, so it is listed with the doubt.
    listed_without_events: bool,
    /// Only a reflog can tell what happened.
    needs_reflog: bool,
    /// Only an event can tell what happened.
    needs_events: bool,
}

#[derive(Clone, Copy, Default)]
struct Setting {
    init_options: &'static str,
    scan_only: bool,
    server_down: bool,
    no_reflogs: bool,
    afterwards: &'static str,
}

#[test]
fn with_file_events() {
    play_all(Setting::default());
}

#[test]
fn with_full_scans_in_a_sha256_repository() {
    play_all(Setting { scan_only: true, init_options: "--object-format=sha256", ..Setting::default() });
}

#[test]
fn while_the_server_is_down() {
    play_all(Setting { server_down: true, ..Setting::default() });
}

#[test]
fn while_the_server_is_down_and_git_collects_garbage() {
    play_all(Setting { server_down: true, afterwards: "git gc --quiet", ..Setting::default() });
}

#[test]
fn without_reflogs() {
    play_all(Setting { no_reflogs: true, ..Setting::default() });
}

#[test]
#[ignore = "needs git 2.45 or later: run .ci/run"]
fn with_a_reftable() {
    play_all(Setting { init_options: "--ref-format=reftable", ..Setting::default() });
}

fn play_all(setting: Setting) {
    let only = std::env::var("WORKFLOW").unwrap_or_default();
    let all = TABLES.iter().flat_map(|table| toml::from_str::<BTreeMap<String, Workflow>>(table).unwrap());
    let queue = Mutex::new(all.filter(|(name, it)| name.contains(&only) && it.fits(setting)).collect::<Vec<_>>());
    let next = || queue.lock().unwrap().pop();
    let play = || {
        let failures = std::iter::from_fn(next).filter_map(|(name, it)| Some(format!("{name}: {}", it.play(setting)?)));
        failures.collect::<Vec<_>>()
    };
    let failures =
        std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(play)).map(|it| it.join().unwrap()).concat());
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

impl Workflow {
    fn fits(&self, setting: Setting) -> bool {
        let needs_server = self.needs_events || ["look", "linger"].iter().any(|word| self.during.contains(word));
        let lacks = [
            (needs_server, setting.server_down),
            (self.needs_reflog, setting.no_reflogs),
            (self.needs_events, setting.scan_only),
        ];
        !lacks.contains(&(true, true))
    }

    /// What went wrong, if anything.
    fn play(&self, setting: Setting) -> Option<String> {
        let mut sandbox = Sandbox::empty();
        let reflogs = format!("git config core.logAllRefUpdates {}", !setting.no_reflogs);
        let init = self.init.as_deref().unwrap_or(FIRST_COMMIT);
        sandbox.sh(&format!("git init --quiet {}; isolate; {reflogs}\n{init}\n{}", setting.init_options, self.before));
        sandbox.configure(&json!({"scanOnly": setting.scan_only}));
        sandbox.start();
        sandbox.register(json!({"workDir": sandbox.repo.join(self.work_dir.as_deref().unwrap_or("."))}));
        let server = sandbox.endpoint().unwrap().pid;
        if setting.server_down {
            sandbox.kill();
        }
        sandbox.sh(&format!("server={server}; {LOOK}\n({}\n)\n{}", self.during, setting.afterwards));
        if setting.server_down {
            sandbox.start();
        }
        let verdict = sandbox.claim();
        let is_doubted =
            self.listed_without_events && (setting.server_down || setting.scan_only) && verdict["met"] == true;
        let (holding, listed) = if is_doubted { (&self.listed, &self.unbuilt) } else { (&self.unbuilt, &self.listed) };
        let mut expected = [&holding[..], &self.deleted].concat();
        let is_listed = |path: &String| {
            let artifacts = sandbox.get("/runs/1")["artifacts"].take();
            artifacts.as_array().unwrap().iter().any(|it| it["path"] == **path && it["state"] == "advisory")
        };
        expected.sort();
        let right = unbuilt(&verdict) == expected
            && listed.iter().all(is_listed)
            && deleted(&verdict) == self.deleted
            && if expected.is_empty() { verdict["met"] == true } else { is_hold(&verdict) };
        (!right).then(|| format!("{:?}, deleted {:?}, {:.60}", unbuilt(&verdict), deleted(&verdict), reason(&verdict)))
    }
}
