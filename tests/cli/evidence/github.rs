//! Merged pull requests on a scripted GitHub.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, ResponseBox};

use super::scene::{ON_A_BRANCH, SPEC, held, met, patient, run_with_variables, says};
use crate::operator::fixtures::receiver::Receiver;
use crate::support::{Sandbox, reason};

#[derive(Default)]
struct State {
    /// Most recently updated first, each with its `files`.
    pulls: Vec<Value>,
    /// The run's commit, which is in every pull request that lists no `commits` of its own.
    pushed: String,
    /// A private repository answers 404 to any other.
    token: Option<&'static str>,
    refusal: Option<(u16, Vec<(&'static str, String)>)>,
    /// The path and `Authorization` of each request.
    requests: Vec<(String, String)>,
}

struct GitHub {
    server: Receiver,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { server: Receiver::start(move |request, _| shared.lock().unwrap().answer(request)), state }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A run that has pushed its spec to `host`, whose git side is a local folder.
    fn run(&self, host: &str, before: &str, variables: &[(&str, &str)]) -> Sandbox {
        let remote = format!(
            r#"git branch develop; publish; git remote set-url origin git@{host}:acme/app.git; git config ssh.variant simple
            git config core.sshCommand 'serve() {{ cd; eval "${{2% *}} remote.git"; }}; serve'; {before}"#
        );
        let forge = json!({"host": host, "kind": "github", "apiUrl": format!("{}/api/v3", self.server.url)});
        // A stand-in for `gh` always comes first, so that no test can reach a real one.
        let path = format!("{}/tests/cli/evidence/bin:{}", env!("CARGO_MANIFEST_DIR"), std::env::var("PATH").unwrap());
        let variables = [variables, &[("PATH", path.as_str())]].concat();
        let sandbox = run_with_variables(&remote, patient(json!({"forges": [forge]})), &variables);
        self.state().pushed = sandbox.sh(&format!("{ON_A_BRANCH}; git rev-parse HEAD")).trim().to_owned();
        sandbox
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> ResponseBox {
        let authorization = request.headers().iter().find(|header| header.field.equiv("Authorization"));
        let authorization = authorization.map(|header| header.value.to_string()).unwrap_or_default();
        self.requests.push((request.url().to_owned(), authorization.clone()));
        let url = url::Url::parse(&format!("http://github{}", request.url())).unwrap();
        let segments: Vec<_> = url.path_segments().unwrap().collect();
        let permitted = self.token.is_none_or(|token| authorization == format!("Bearer {token}"));
        let pushed = vec![json!({"sha": self.pushed})];
        let items = match (&self.refusal, &segments[..]) {
            (Some((status, headers)), _) => return reply(*status, &json!({"message": "refused"}), headers),
            (_, ["api", "v3", "repos", "acme", "app", "pulls"]) if permitted => &self.pulls,
            (_, ["api", "v3", "repos", "acme", "app", "pulls", number, list]) if permitted => {
                let pull = self.pulls.iter().find(|pull| pull["number"] == number.parse::<u64>().unwrap());
                pull.unwrap()[list].as_array().unwrap_or(&pushed)
            }
            (_, ["api", "v3", "repos", "acme", "app", "contents", path @ ..]) if path.join("/") == SPEC => {
                let is_asked =
                    |pull: &&Value| url.query() == Some(&format!("ref={}", pull["head"]["sha"].as_str().unwrap()));
                let content = data_encoding::BASE64_MIME
                    .encode(self.pulls.iter().find(is_asked).unwrap()["spec"].as_str().unwrap().as_bytes());
                return reply(200, &json!({"sha": "b".repeat(40), "content": content.replace('\r', "")}), &[]);
            }
            _ => return reply(404, &json!({"message": "Not Found"}), &[]),
        };
        let number = |name| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.parse().unwrap());
        let (size, page): (usize, usize) = (number("per_page").unwrap_or(30).min(100), number("page").unwrap_or(1));
        let relation = if items.len() > size * page { "next" } else { "first" };
        let page: Vec<_> = items.iter().skip(size * (page - 1)).take(size).collect();
        reply(200, &json!(page), &[("Link", format!(r#"<http://127.0.0.1:1/elsewhere>; rel="{relation}""#))])
    }
}

fn reply(status: u16, body: &Value, headers: &[(&str, String)]) -> ResponseBox {
    let mut response = Response::from_string(body.to_string()).with_status_code(status);
    response.add_header(Header::from_bytes("X-GitHub-Enterprise-Version", "3.17.0").unwrap());
    for (name, value) in headers {
        response.add_header(Header::from_bytes(*name, value.as_str()).unwrap());
    }
    response.boxed()
}

fn file(name: &str, status: &str, additions: u64) -> Value {
    json!({"filename": name, "status": status, "additions": additions, "deletions": 0})
}

fn merged(number: u64) -> Value {
    let now = format!("{:.0}", Timestamp::now());
    json!({
        "number": number, "html_url": format!("https://github.com/acme/app/pull/{number}"),
        "merged_at": now, "updated_at": now,
        "base": {"ref": "main", "repo": {"default_branch": "main"}}, "head": {"ref": "side", "sha": format!("{number:040}"), "repo": null},
        "files": [file(SPEC, "added", 4), file("src/a.rs", "added", 10)],
    })
}

fn with(mut pull: Value, pointer: &str, value: Value) -> Value {
    *pull.pointer_mut(pointer).unwrap() = value;
    pull
}

#[test]
fn only_a_merge_with_code_into_a_standing_branch_clears() {
    let github = GitHub::start();
    let sandbox = github.run("github.com", "", &[("GH_TOKEN", "token")]);
    github.state().pulls = vec![
        with(merged(1), "/merged_at", Value::Null),
        with(merged(2), "/merged_at", json!("2020-01-01T00:00:00Z")),
        with(merged(3), "/files/1/additions", json!(9)),
        with(merged(4), "/files/0/status", json!("removed")),
        with(merged(5), "/base/ref", json!("made-by-the-run")),
    ];
    says(&held(&sandbox, &[SPEC]), &["#3", "9 of the 10 lines"]);
    github.state().pulls.insert(0, with(merged(6), "/base/ref", json!("develop")));
    met(&sandbox);
}

#[test]
fn a_stacked_pull_request_lands_where_its_stack_does_and_a_null_voids_no_page() {
    let github = GitHub::start();
    let sandbox = github.run("github.com", "", &[("GH_TOKEN", "token")]);
    let stacked = |number, base: &str| {
        let mut pull = with(merged(number), "/base/ref", json!("the-one-below"));
        pull["stack"] = json!({"size": 2, "position": 2, "base": {"ref": base, "sha": "c".repeat(40)}});
        pull
    };
    github.state().pulls = vec![stacked(1, "made-by-the-run")];
    held(&sandbox, &[SPEC]);
    github.state().pulls = std::iter::repeat_n(Value::Null, 101).chain([stacked(2, "main"), Value::Null]).collect();
    met(&sandbox);
}

#[test]
fn reads_every_page_since_registration_and_no_older_one() {
    let github = GitHub::start();
    let sandbox = github.run("github.com", "", &[("GH_TOKEN", "token")]);
    let closed = |number| with(merged(number), "/merged_at", Value::Null);
    let old = |number| with(closed(number), "/updated_at", json!("2020-01-01T00:00:00Z"));
    let images = (0..250).map(|number| file(&format!("docs/{number}.png"), "added", 0));
    let files: Vec<_> =
        [file(SPEC, "renamed", 0)].into_iter().chain(images).chain([file("z.rs", "modified", 10)]).collect();
    let large = with(merged(1), "/files", json!(files));
    github.state().pulls = (2..150).map(closed).chain([large]).chain((200..900).map(old)).collect();
    met(&sandbox);
    assert_eq!(github.state().requests.len(), 2 + 3 + 1);
}

#[test]
fn a_rate_limit_is_named_and_respected() {
    let reset = Timestamp::from_second(Timestamp::now().as_second() + 1800).unwrap();
    let primary = vec![("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", reset.as_second().to_string())];
    for refusal in [(403, primary), (429, vec![("retry-after", "1800".to_owned())])] {
        let github = GitHub::start();
        let sandbox = github.run("github.com", "", &[("GH_TOKEN", "token")]);
        github.state().refusal = Some(refusal);
        for _ in 0..2 {
            says(&held(&sandbox, &[SPEC]), &["rate limit is used up for the next"]);
        }
        assert_eq!(github.state().requests.len(), 1);
    }
}

#[test]
fn asks_again_once_the_pause_is_over() {
    let github = GitHub::start();
    let sandbox = github.run("github.com", "", &[("GH_TOKEN", "token")]);
    github.state().refusal = Some((429, vec![("retry-after", "0".to_owned())]));
    held(&sandbox, &[SPEC]);
    github.state().refusal = None;
    github.state().pulls = vec![merged(1)];
    met(&sandbox);
}

#[test]
fn a_private_repository_is_read_with_the_token_at_hand() {
    for (host, variables) in [
        ("github.com", &[("GITHUB_TOKEN", "right")][..]),
        ("git.example.com", &[("GH_TOKEN", "wrong"), ("GH_HOST", "git.example.com"), ("GH_ENTERPRISE_TOKEN", "right")]),
        ("git.example.com", &[("GH_TOKEN", "wrong"), ("GH_KNOWS", "git.example.com")]),
    ] {
        let github = GitHub::start();
        let sandbox = github.run(host, "", variables);
        github.state().pulls = vec![merged(1)];
        github.state().token = Some("right");
        met(&sandbox);
    }
}

#[test]
fn a_token_for_another_host_is_not_sent() {
    let github = GitHub::start();
    let sandbox = github.run("git.example.com", "", &[("GH_TOKEN", "cloud"), ("GH_ENTERPRISE_TOKEN", "other")]);
    github.state().pulls = vec![merged(1)];
    github.state().token = Some("right");
    says(&held(&sandbox, &[SPEC]), &["404", "needs a token"]);
    assert_eq!(github.state().requests[0].1, "");
}

#[test]
fn an_enterprise_server_is_found_by_itself() {
    let github = GitHub::start();
    let web_remote = format!(
        "git remote set-url --push origin ../remote.git; git remote set-url origin {}/acme/app.git",
        github.server.url
    );
    let sandbox = github.run("git.example.com", &web_remote, &[]);
    github.state().pulls = vec![merged(1)];
    met(&sandbox);
}

#[test]
fn a_pull_request_without_the_runs_commits_clears_only_what_grew_from_its_draft() {
    let github = GitHub::start();
    let sandbox = github.run("github.com", "", &[("GH_TOKEN", "token")]);
    let by_others = |number, spec: String| {
        let mut pull = merged(number);
        (pull["commits"], pull["spec"]) = (json!([{"sha": pull["head"]["sha"]}]), json!(spec));
        pull
    };
    github.state().pulls = vec![by_others(1, "A plan of a colleague's.\n".into())];
    says(&held(&sandbox, &[SPEC]), &["#1", "did not grow from this run's"]);
    github.state().pulls.push(by_others(2, sandbox.sh(&format!("cat {SPEC}; echo Reviewed."))));
    met(&sandbox);
}

#[test]
fn comments_are_not_the_code_that_a_pull_request_needs() {
    let github = GitHub::start();
    let sandbox = github.run("github.example", "", &[]);
    let pushed = sandbox.sh(
        "seq -f '// Step %g is done.' 40 >src/b.rs; commit; git push -q origin side; git rev-parse HEAD^^ HEAD^ HEAD",
    );
    let mut pull = with(merged(1), "/files/1", file("src/b.rs", "added", 40));
    pull["commits"] = pushed.lines().map(|sha| json!({"sha": sha})).collect();
    github.state().pulls = vec![pull];
    says(&held(&sandbox, &[SPEC]), &["0 of the 10 lines"]);
}

#[test]
fn a_merged_pull_request_meets_the_items_that_it_had_and_no_later_one() {
    let github = GitHub::start();
    let sandbox = github.run("github.com", "", &[("GH_TOKEN", "token")]);
    let stub = |name: &str| format!("echo 'fn {name}() {{ todo!() }}' >>src/b.rs");
    let script = "echo '- [ ] Create `src/c.rs`' >PLAN.md; commit; git push -q origin side; git rev-parse HEAD";
    github.state().pushed = sandbox.sh(&format!("{}; {script}", stub("merged"))).trim().to_owned();
    held(&sandbox, &["PLAN.md", SPEC, "src/b.rs"]);

    sandbox.sh(&stub("later"));
    let files = [SPEC, "PLAN.md", "src/a.rs", "src/b.rs"].map(|name| file(name, "added", 10));
    let commits = sandbox.sh("git rev-list main..side").lines().map(|id| json!({"sha": id})).collect();
    let mut pull = with(merged(1), "/files", json!(files));
    pull["commits"] = Value::Array(commits);
    github.state().pulls = vec![pull];
    let verdict = held(&sandbox, &["src/b.rs"]);
    assert!(reason(&verdict).contains("`later`") && !reason(&verdict).contains("`merged`"), "{verdict}");
    sandbox.sh("sed -i '$s/todo!()/work()/' src/b.rs");
    met(&sandbox);
}
