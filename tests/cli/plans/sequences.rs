//! Random plans, with agents, hooks, setups, failures, signals and a user at work on the branch.
//!
//! | variable | meaning |
//! | --- | --- |
//! | `DONEGATE_PLANS_SEED` | the seed of the first sequence; each later one takes the next number |
//! | `DONEGATE_PLANS_SEQUENCES` | how many sequences to run |
//! | `DONEGATE_PLANS_BINARY` | another build to test, such as a release build |

use std::collections::BTreeMap;
use std::path::PathBuf;

use fastrand::Rng;

use super::*;

/// One server hears of this many plans.
const PLANS_TO_A_SERVER: u64 = 20;
const BROUGHT: &str = "brought-by-the-setup";

const WORK: [&str; 18] = [
    "write src/$token",
    "write src/$token",
    "write notes.txt",
    "write src/$token broken",
    "write src/$token sloppy",
    "write src/$token; commit",
    "git switch -qc $token; write src/$token; commit",
    "write src/$token; commit; git update-ref refs/heads/donegate/plan HEAD \"$(git merge-base HEAD donegate/plan)\"",
    "write lib/$token; write uses/$token",
    "write .netrc",
    "write .gitignore",
    "sed -i '/npmrc/d; /node_modules/d' .gitignore",
    "write .npmrc",
    "write settings.ini",
    "write node_modules/patch",
    "user fine",
    "user fine; git merge -q --no-edit donegate/plan",
    "wind_back",
];
const RARE_WORK: [&str; 3] = ["user broken", "git add --force --all", "cp .npmrc copy-$token"];
const FIXES: [&str; 4] = ["mend; git add --force lib", "mend; git add --force lib", "mend; write src/$token", "true"];
const OUTAGES: [&str; 3] = ["echo 'API Error: 529 Overloaded'", "echo 'Claude AI usage limit reached|1'", "exit 7"];
const SIGNALS: [&str; 4] = ["signal KILL", "signal KILL", "signal HUP", "signal TERM"];
const HOOKS: [&str; 4] = ["trim", "git add --all", "! git grep -q --cached broken", "echo litter >hook.log"];
const SETUPS: [&str; 3] = [
    r#"cp "$DONEGATE_CHECKOUT/.npmrc" ."#,
    r#"cp "$DONEGATE_CHECKOUT/.npmrc" .; sed -i "1r .npmrc" settings.ini"#,
    r#"cp "$DONEGATE_CHECKOUT/.npmrc" .; mkdir -p src; cp .npmrc src/local.conf"#,
];

#[derive(Debug)]
struct Sequence {
    plan: String,
    flags: Vec<String>,
    /// A line for each call of a role. The last is for all later calls, and sends no signal.
    scripts: BTreeMap<&'static str, Vec<String>>,
}

impl Sequence {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let pick = |random: &mut Rng, options: &[&str]| (*random.choice(options).unwrap()).to_owned();
        let rarely = |random: &mut Rng, one_in: u8, options: &[&str]| {
            if random.u8(..one_in) == 0 { pick(random, options) } else { "true".into() }
        };
        let ending = |random: &mut Rng| format!("{}; {}", rarely(random, 7, &SIGNALS), rarely(random, 6, &OUTAGES));
        let tasks = random.usize(1..=3);
        let depends = |random: &mut Rng| if random.bool() { "Depends: none\n" } else { "" };
        let plan =
            (1..=tasks).map(|n| format!("### Task {n}: part {n}\n{}- [ ] do it\n", depends(&mut random))).collect();

        let mut scripts = BTreeMap::new();
        let mut script = |role, calls, last: &str, random: &mut Rng, call: &dyn Fn(&mut Rng) -> String| {
            scripts.insert(role, (0..calls).map(|_| call(random)).chain([last.to_owned()]).collect());
        };
        script("agent", tasks + 1, "write src/$token", &mut random, &|random| {
            let work: Vec<_> = (0..random.usize(1..=3)).map(|_| pick(random, &WORK)).collect();
            format!("{}; {}; {}", work.join("; "), rarely(random, 5, &RARE_WORK), ending(random))
        });
        script("fixer", 2, FIXES[0], &mut random, &|random| format!("{}; {}", pick(random, &FIXES), ending(random)));
        script("gate", 3, "check", &mut random, &|random| {
            let infra = format!("echo {INFRA}; exit 1");
            let mischief = [SIGNALS[0], SIGNALS[3], &infra, "user fine", "echo litter >gate.log"];
            format!("{}; check", rarely(random, 4, &mischief))
        });
        script("formatter", 0, "format", &mut random, &|_| String::new());
        if random.bool() {
            let hook = pick(&mut random, &HOOKS);
            script("hook", 2, &hook, &mut random, &|random| format!("{}; {hook}", rarely(random, 8, &SIGNALS)));
        }

        let role = |role| format!(r#"sh "$HOME/roles.sh" {role}"#);
        let mut flags = vec![format!("--agent={}", role("agent")), format!("--fixer={}", role("fixer"))];
        flags.extend((random.u8(..3) == 0).then(|| format!("--gate={}", role("formatter"))));
        flags.extend([format!("--gate={}", role("gate")), format!("--jobs={}", random.u8(1..=2))]);
        flags.extend(random.bool().then(|| format!("--setup={}", pick(&mut random, &SETUPS))));
        Self { plan, flags, scripts }
    }
}

struct Stage {
    sandbox: Sandbox,
    binary: PathBuf,
}

impl Stage {
    fn new() -> Self {
        let binary = std::env::var_os("DONEGATE_PLANS_BINARY").map_or(BINARY.into(), PathBuf::from);
        let mut sandbox = Sandbox::empty();
        sandbox.configure(&json!({"plans": {"retryDelayMs": 1, "infraRetries": 1, "fixAttempts": 2}}));
        sandbox.start_with(sandbox.command(&binary));
        fs::write(sandbox.root.join("roles.sh"), include_str!("sequences.sh")).unwrap();
        sandbox.sh(&format!(
            "git init --quiet --template=; printf '.npmrc\\nlib/\\nnode_modules/\\n' >.gitignore; seq 9 >settings.ini
             echo first >notes.txt; commit; mkdir node_modules; echo token={BROUGHT} | tee .npmrc >node_modules/dep"
        ));
        Self { sandbox, binary }
    }

    /// Runs the plan until a start gets to its end. Returns what the starts printed.
    fn play(&self, scene: &str, sequence: &Sequence) -> String {
        let folder = self.sandbox.root.join(scene);
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("plan.md"), &sequence.plan).unwrap();
        for (role, lines) in &sequence.scripts {
            fs::write(folder.join(role), lines.join("\n") + "\n").unwrap();
        }
        let hook = r#"mkdir .git/hooks; printf '#!/bin/sh\nexec sh "$HOME/roles.sh" hook\n' >.git/hooks/pre-commit; chmod +x .git/hooks/*"#;
        let hook = if sequence.scripts.contains_key("hook") { hook } else { "" };
        self.sandbox
            .sh(&format!("cd ../{scene}; : >written; cp -a ../repo .; cd repo; cp ../plan.md .; commit plan; {hook}"));
        let mut printed = String::new();
        loop {
            let mut runner = self.sandbox.command("sh");
            runner.args(["-c", r#"echo $$ >"$SCENE/runner"; exec "$@""#, "sh"]).arg(&self.binary);
            runner.args(["plan", "run", "plan.md", "--report", "../report.json"]).args(&sequence.flags);
            let ran = Ran::from(runner.env("SCENE", &folder).current_dir(folder.join("repo")).output().unwrap());
            printed += &ran.text();
            assert!(matches!(ran.code, None | Some(0 | 1)), "{printed}");
            if ran.code.is_some() && !ran.stderr.contains("it was stopped") {
                return printed;
            }
        }
    }

    fn check(&self, scene: &str, printed: &str) -> Result<(), String> {
        let read = |name: &str| fs::read_to_string(self.sandbox.root.join(scene).join(name)).unwrap();
        let sh = |script: &str| self.sandbox.try_sh(&format!("cd ../{scene}/repo; {script}"));
        let history = sh("git log --all --patch --diff-merges=first-parent").stdout;
        if history.contains(BROUGHT) {
            return Err("what the setup brought is on a reference".into());
        }
        let listings: Vec<_> = printed.lines().filter_map(|line| Some(line.split_once("not committed: ")?.1)).collect();
        for (path, line) in read("written").lines().map(|entry| entry.split_once(' ').unwrap()) {
            let may_be_withheld =
                ["lib/", ".netrc", ".npmrc", "node_modules/", "settings.ini"].iter().any(|it| path.starts_with(it));
            let is_listed = listings.iter().flat_map(|list| list.split(", ")).any(|listed| path.starts_with(listed));
            if !(history.contains(line) || may_be_withheld && is_listed) {
                return Err(format!("`{line}` is on no reference, and {path} is not listed"));
            }
        }

        let report: Value = serde_json::from_str(&read("report.json")).unwrap();
        if report["status"] == "interrupted" {
            return Err(format!("it stopped by itself: {}", report["reason"]));
        }
        let tasks = report["tasks"].as_array().unwrap().iter().filter(|task| task["state"] == "landed");
        let landed = tasks.map(|task| task["commit"].as_str().unwrap());
        for commit in landed.chain((report["status"] == "completed").then_some("donegate/plan")) {
            let gated = sh(&format!(
                "git merge-base --is-ancestor {commit} donegate/plan; rm -rf ../clean; mkdir ../clean
                 git archive {commit} | tar -xC ../clean; cd ../clean; echo check >../last; SCENE=.. sh ~/roles.sh last"
            ));
            if gated.code != Some(0) {
                return Err(format!("{commit} is not on the branch, or a clean checkout of it fails the gates"));
            }
        }
        let untouched = sh(
            r#"test -z "$(git status --porcelain)"; test "$(ls node_modules)" = dep; test "$(git worktree list | wc -l)" = 1"#,
        );
        (untouched.code == Some(0))
            .then_some(())
            .ok_or_else(|| "the checkout was touched, or a worktree is left".into())
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn no_work_is_lost_nothing_brought_is_committed_and_what_lands_passes() {
    let (first, count) = (setting("DONEGATE_PLANS_SEED", 1), setting("DONEGATE_PLANS_SEQUENCES", 12));
    let (mut stage, mut failed) = (Stage::new(), Vec::new());
    for (done, seed) in (1..=count).zip(first..) {
        let (scene, sequence) = (format!("scene-{seed}"), Sequence::new(seed));
        let printed = stage.play(&scene, &sequence);
        if let Err(fault) = stage.check(&scene, &printed) {
            println!("seed {seed}: {fault}\n{sequence:#?}\n{printed}");
            failed.push(seed);
        }
        if done % PLANS_TO_A_SERVER == 0 && done < count {
            println!("up to seed {seed}: {done} sequences");
            stage = Stage::new();
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
