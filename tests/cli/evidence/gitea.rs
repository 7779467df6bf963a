//! Pull requests opened and merged on a real Gitea, in a private repository.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::scene::{ON_A_BRANCH, SPEC, held, met, patient, run_after, says};
use crate::operator::fixtures::tool::{Running, http, installed};
use crate::support::{Sandbox, eventually};

const PASSWORD: &str = "correct-horse-1";
const NOBODY: u32 = 65534;

struct Gitea {
    address: String,
    token: String,
    _server: Running,
    _folder: TempDir,
}

impl Gitea {
    fn start(more_settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let program = folder.path().join("gitea");
        // Gitea does not run as root, and another user cannot reach into root's home.
        let is_root = rustix::process::geteuid().is_root();
        assert!(
            Command::new("cp").arg(installed("gitea", "gitea").get_program()).arg(&program).status().unwrap().success()
        );
        let command = |arguments: &str| {
            let mut command = Command::new(&program);
            command.args(arguments.split(' ')).current_dir(&folder).env_clear().env("HOME", folder.path());
            command.env("PATH", std::env::var("PATH").unwrap()).env("USER", "gitea");
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let settings = folder.path().join("app.ini");
        fs::write(&settings, format!("{}{more_settings}", include_str!("gitea.ini"))).unwrap();
        for path in [folder.path(), &settings].into_iter().filter(|_| is_root) {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let user = format!(
            "--username dev --password {PASSWORD} --email dev@example.com --must-change-password=false --admin"
        );
        let printed = ["migrate".to_owned(), format!("admin user create {user} --access-token")].map(|step| {
            let output = command(&format!("--config app.ini {step}").replace("app.ini", settings.to_str().unwrap()))
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        });
        let token = printed[1].split_whitespace().last().unwrap().to_owned();
        let (_server, [port]) =
            Running::listening(|[port]| command(&format!("--config {} web --port {port}", settings.display())));
        Self { address: format!("127.0.0.1:{port}"), token, _server, _folder: folder }
    }

    fn post(&self, path: &str, body: Value) -> Result<(), String> {
        self.send("POST", path, body)
    }

    fn send(&self, method: &str, path: &str, body: Value) -> Result<(), String> {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("http://{}/api/v1/{path}", self.address));
        let request = request.header("Authorization", format!("token {}", self.token));
        let mut reply =
            http().run(request.header("Content-Type", "application/json").body(body.to_string()).unwrap()).unwrap();
        if reply.status().is_success() { Ok(()) } else { Err(reply.body_mut().read_to_string().unwrap()) }
    }

    fn get(&self, path: &str) -> Value {
        let request = http().get(format!("http://{}/api/v1/{path}", self.address));
        request.header("Authorization", format!("token {}", self.token)).call().unwrap().body_mut().read_json().unwrap()
    }

    /// Shell that publishes the repository as `name`.
    fn publish(&self, name: &str, credentials: &str) -> String {
        self.post("user/repos", json!({"name": name, "private": true})).unwrap();
        format!("git remote add origin http://{credentials}{}/dev/{name}.git; git push -qu origin main", self.address)
    }

    fn open(&self, name: &str) {
        let pull = json!({"title": "Build it", "head": "side", "base": "main"});
        // Gitea takes in a push in the background.
        eventually("the pull request to open", || self.post(&format!("repos/dev/{name}/pulls"), pull.clone()).ok());
    }

    fn merge(&self, name: &str, style: &str) {
        let merge = json!({"Do": style, "delete_branch_after_merge": true});
        eventually("the merge", || self.post(&format!("repos/dev/{name}/pulls/1/merge"), merge.clone()).ok());
    }
}

#[test]
#[ignore = "needs Gitea: run .ci/run"]
fn each_way_of_merging_clears_a_spec() {
    let gitea = Gitea::start("");
    let helper = format!("git config credential.helper '!echo username=dev; echo password={PASSWORD}; :'");
    for (style, before, credentials) in [
        ("merge", ":", format!("dev:{PASSWORD}@")),
        ("squash", ":", format!("dev:{}@", gitea.token)),
        ("rebase", &helper, String::new()),
        ("fast-forward-only", &helper, String::new()),
    ] {
        let sandbox = run_after(&format!("{before}; {}", gitea.publish(style, &credentials)), patient(json!({})));
        sandbox.sh(&format!("{ON_A_BRANCH}; draft scripts/left.sh"));
        gitea.open(style);
        let open = held(&sandbox, &[SPEC, "scripts/left.sh"]);
        says(&open, &["awaiting merge"]);
        assert!(!open.to_string().contains("could not ask"), "{open}");
        gitea.merge(style, style);
        held(&sandbox, &["scripts/left.sh"]);
        sandbox.cli(&["explain", SPEC]).expect(0, &["merged pull request #1"]);
    }
}

#[test]
#[ignore = "needs Gitea: run .ci/run"]
fn a_long_pull_request_is_read_on_an_instance_that_hides_from_strangers() {
    let gitea = Gitea::start("[service]\nREQUIRE_SIGNIN_VIEW = true\n");
    let sandbox = run_after(&gitea.publish("app", &format!("dev:{}@", gitea.token)), json!({}));
    sandbox.sh(&format!(
        "mkdir docs/pictures; for n in $(seq 120); do echo $n >docs/pictures/$n.svg; done; {ON_A_BRANCH}"
    ));
    gitea.open("app");
    gitea.merge("app", "rebase");
    met(&sandbox);
}

#[test]
#[ignore = "needs Gitea: run .ci/run"]
fn a_pull_request_clears_what_a_reviewer_reworked_and_no_namesake() {
    let gitea = Gitea::start("");
    let afresh = format!("git reset -q --soft origin/main; git add src; git commit -qm code src; echo More. >>{SPEC}");
    for (name, review, clears) in [
        ("rewritten", format!("draft {SPEC}"), true),
        ("recommitted", afresh.clone(), true),
        ("namesake", format!("{afresh}; draft {SPEC}"), false),
    ] {
        let sandbox = run_after(&gitea.publish(name, &format!("dev:{}@", gitea.token)), json!({}));
        sandbox.sh(&format!(
            "{ON_A_BRANCH}; git clone -qb side $(git remote get-url origin) ../review; cd ../review; isolate
            {review}; commit; git push -qf"
        ));
        gitea.open(name);
        gitea.merge(name, "rebase");
        let verdict = sandbox.claim();
        assert!(verdict["met"] == clears && !verdict.to_string().contains("could not ask"), "{name}: {verdict}");
    }
}

#[test]
#[ignore = "needs Gitea: run .ci/run"]
fn a_plan_opens_one_pull_request_which_is_a_draft_until_the_plan_is_completed() {
    let (gitea, sandbox) = (Gitea::start(""), Sandbox::with_repo());
    sandbox.write("../work.md", "# Export rows\n### Task 1: first\n### Task 2: second\n");
    let run =
        |agent: &str, flags: &[&str]| sandbox.cli(&[&["plan", "run", "../work.md", "--agent", agent], flags].concat());
    run("touch a", &["--pr"]).expect(2, &["no remote"]);
    sandbox.sh(&gitea.publish("app", &format!("dev:{}@", gitea.token)));
    sandbox.sh("git switch -qc unpushed");
    run("touch a", &["--pr", "--branch", "main"]).expect(2, &["would push main"]);
    run("touch a", &[]).expect(1, &["1 landed"]);
    assert_eq!(sandbox.sh("git ls-remote --heads origin").lines().count(), 1);

    for (agent, code, title, said) in
        [("true", 1, "WIP: Export rows", "1 quarantined"), ("touch b", 0, "Export rows", "2 landed")]
    {
        run(agent, &["--pr"]).expect(code, &["/dev/app/pulls/1"]);
        let pulls = gitea.get("repos/dev/app/pulls?state=all");
        let [pull] = &pulls.as_array().unwrap()[..] else { panic!("{pulls}") };
        assert_eq!(
            (&pull["title"], &pull["draft"], &pull["base"]["ref"]),
            (&json!(title), &json!(code == 1), &json!("main"))
        );
        let body = pull["body"].as_str().unwrap();
        assert!(body.contains(said) && !body.contains(sandbox.root.to_str().unwrap()), "{body}");
    }
    sandbox.sh("git fetch -q; git cat-file -e origin/donegate/work:b");
}

#[test]
#[ignore = "needs Gitea: run .ci/run"]
fn a_pull_request_fails_the_check_in_a_shallow_clone_until_it_is_deferred_or_finished() {
    let (gitea, sandbox) = (Gitea::start(""), Sandbox::with_repo());
    sandbox.sh(&gitea.publish("app", &format!("dev:{}@", gitea.token)));
    sandbox
        .write("docs/plans/p.md", "### Task 1: a\n- [x] Create `src/a.py`\n### Task 2: b\n- [x] Create `src/b.py`\n");
    sandbox.sh("git switch -qc side; echo 'print(1)' >src/a.py; commit; git push -q origin side
        git switch -q main; echo '# TODO: theirs' >theirs.py; commit; git push -q; git switch -q side");
    gitea.open("app");
    // Gitea takes in a push in the background.
    let push = |work: &str| {
        let head = sandbox.sh(&format!("{work}; git push -q origin side; git rev-parse HEAD"));
        let has_it = |path| gitea.get(path).to_string().contains(head.trim());
        let is_known = || has_it("repos/dev/app/issues/1/timeline") && has_it("repos/dev/app/pulls/1");
        eventually("the push to show", || is_known().then_some(()));
    };
    let job = |flags: &str| {
        sandbox.write("../event.json", json!({"pull_request": gitea.get("repos/dev/app/pulls/1")}).to_string());
        sandbox.try_sh(&format!(
            "url=$(git remote get-url origin); rm -rf ~/ci; git init -q ~/ci; cd ~/ci; git remote add origin $url
            git fetch -q --depth 1 origin refs/pull/1/head; git checkout -q FETCH_HEAD
            export GITHUB_SERVER_URL=http://{0} GITHUB_API_URL=http://{0}/api/v1 GITHUB_REPOSITORY=dev/app GITHUB_TOKEN={1}
            GITHUB_BASE_REF=main GITHUB_EVENT_PATH=~/event.json donegate check --defer-label later {flags}",
            gitea.address, gitea.token
        ))
    };
    push("echo 'print(2)' >>src/a.py; commit");
    job("").expect(2, &["git fetch --unshallow"]);
    job("--fetch").expect(3, &["task 2 creates `src/b.py`", "1 file left unbuilt"]);

    let labels = json!({"labels": ["later"]});
    gitea.post("repos/dev/app/labels", json!({"name": "later", "color": "#cccccc"})).unwrap();
    gitea.post("repos/dev/app/issues/1/labels", labels.clone()).unwrap();
    job("--fetch").expect(3, &["dev set it, and is the pull request's author"]);
    gitea.post("admin/users", json!({"username": "mara", "email": "mara@example.com", "password": PASSWORD, "must_change_password": false})).unwrap();
    gitea.send("PUT", "repos/dev/app/collaborators/mara", json!({"permission": "write"})).unwrap();
    gitea.send("PUT", "repos/dev/app/issues/1/labels", json!({"labels": []})).unwrap();
    gitea.post("repos/dev/app/issues/1/labels?sudo=mara", labels).unwrap();
    job("--fetch").expect(0, &["deferred: task 2 creates", "where mara set it"]);
    push("echo '# TODO: more' >>src/a.py; commit");
    job("--fetch").expect(3, &["holds   src/a.py:3", "deferred: task 2 creates", "1 file left unbuilt"]);

    gitea.send("PUT", "repos/dev/app/issues/1/labels", json!({"labels": []})).unwrap();
    push("echo 'print(3)' >src/a.py; echo 'print(4)' >src/b.py; commit");
    job("--fetch").expect(0, &["nothing holds in a change of 3 files"]);
}
