//! Merge requests on a scripted GitLab, which is served under `/lab` and has the project `acme/web/app`.

use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use serde_json::{Value, json};
use tiny_http::{Header, Request, ResponseBox};

use super::scene::{ON_A_BRANCH, SPEC, held, met, patient, run_with_variables, says};
use crate::agents::real::isolated;
use crate::operator::fixtures::receiver::{Receiver, respond};
use crate::operator::fixtures::tool::installed_at;
use crate::support::Sandbox;

const PROJECT: &str = "acme%2Fweb%2Fapp";
const FORK: &str = "me%2Fsub%2Fapp";
/// Has git's side of every host be one local folder.
const OVER_SSH: &str = r#"git config ssh.variant simple
    git config core.sshCommand 'serve() { cd; eval "${2% *} remote.git"; }; serve'"#;
const STAND_INS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/evidence/bin");

#[derive(Default)]
struct State {
    /// Each with its `diffs` and its `commits`.
    merge_requests: Vec<Value>,
    /// The project is private, and answers 404 to any other.
    token: Option<&'static str>,
    /// The headers of a 429.
    limit: Option<Vec<(&'static str, String)>>,
    /// The `Authorization` of each request.
    tokens: Vec<String>,
}

struct GitLab {
    server: Receiver,
    state: Arc<Mutex<State>>,
}

impl GitLab {
    fn start(token: Option<&'static str>) -> Self {
        let state = Arc::new(Mutex::new(State { token, ..State::default() }));
        let shared = state.clone();
        Self { server: Receiver::start(move |request, body| shared.lock().unwrap().answer(request, body)), state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn settings(&self, host: &str) -> Value {
        json!({"forges": [{"host": host, "kind": "gitlab", "apiUrl": format!("{}/lab/api/v4", self.server.url)}]})
    }

    /// A run that has pushed its spec to `host`.
    fn run(&self, host: &str, before: &str, variables: &[(&str, &str)]) -> Sandbox {
        let remote = format!("publish; git remote set-url origin git@{host}:acme/web/app.git; {OVER_SSH}; {before}");
        let path = format!("{STAND_INS}:{}", std::env::var("PATH").unwrap());
        let variables = [variables, &[("PATH", path.as_str())]].concat();
        let sandbox = run_with_variables(&remote, patient(self.settings(host)), &variables);
        sandbox.sh(ON_A_BRANCH);
        sandbox
    }
}

impl State {
    fn answer(&mut self, request: &Request, body: Value) -> ResponseBox {
        let token = request.headers().iter().find(|header| header.field.equiv("Authorization"));
        self.tokens.push(token.map(|header| header.value.to_string()).unwrap_or_default());
        if let Some(headers) = &self.limit {
            return with_headers(respond(429, &json!("Retry later")), headers);
        }
        let url = url::Url::parse(&format!("http://gitlab{}", request.url())).unwrap();
        let given = |name| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        let is_let_in = self.token.is_none_or(|token| self.tokens.last() == Some(&format!("Bearer {token}")));
        let (id, rest) = match Vec::from_iter(url.path_segments().unwrap())[..] {
            ["lab", "api", "v4", "version"] => return respond(401, &json!({"message": "401 Unauthorized"})),
            ["lab", "api", "v4", "projects", name @ (PROJECT | FORK), ref rest @ ..] if is_let_in => {
                (if name == PROJECT { 1 } else { 2 }, rest.to_vec())
            }
            _ => return respond(404, &json!({"message": "404 Project Not Found"})),
        };
        let position = |iid: &str| self.merge_requests.iter().position(|it| it["iid"] == iid.parse::<u64>().unwrap());
        let size: usize = given("per_page").map_or(20, |size| size.parse().unwrap());
        let items = match (request.method().as_str(), id, &rest[..]) {
            ("GET", _, []) => return respond(200, &json!({"id": id, "default_branch": "trunk"})),
            ("GET", 1, ["merge_requests"]) => {
                let since = given("updated_after").map(|time| time.parse::<Timestamp>().unwrap());
                let is_wanted = |it: &&Value| {
                    ["state", "source_branch"].iter().all(|key| given(key).is_none_or(|wanted| it[key] == wanted))
                        && since.is_none_or(|since| {
                            it["updated_at"].as_str().unwrap().parse::<Timestamp>().unwrap() >= since
                        })
                };
                self.merge_requests.iter().filter(is_wanted).cloned().collect()
            }
            ("GET", 1, ["merge_requests", _, "diffs"]) if size > 30 => return respond(500, &json!({})),
            ("GET", 1, ["merge_requests", iid, list]) => {
                self.merge_requests[position(iid).unwrap()][list].as_array().unwrap().clone()
            }
            ("GET", 1, ["repository", "files", "docs%2Fspecs%2Fa.md"]) => {
                let at = self.merge_requests.iter().find(|it| it["sha"] == given("ref").unwrap()).unwrap();
                let content = data_encoding::BASE64.encode(at["spec"].as_str().unwrap().as_bytes());
                return respond(200, &json!({"blob_id": "b".repeat(40), "encoding": "base64", "content": content}));
            }
            ("POST", _, ["merge_requests"]) if body["target_project_id"] == 1 => {
                let (iid, mut made) = (self.merge_requests.len() + 1, body);
                (made["iid"], made["web_url"]) = (json!(iid), json!(format!("merge_requests/{iid}")));
                (made["state"], made["source_project_id"]) = (json!("opened"), json!(id));
                self.merge_requests.push(made.clone());
                return respond(201, &made);
            }
            ("PUT", 1, ["merge_requests", iid]) => {
                let at = position(iid).unwrap();
                self.merge_requests[at].as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
                return respond(200, &self.merge_requests[at]);
            }
            _ => return respond(400, &json!({"error": "not scripted"})),
        };
        let page: usize = given("page").map_or(1, |page| page.parse().unwrap());
        let next = if items.len() > size * page { (page + 1).to_string() } else { String::new() };
        let items: Value = items.into_iter().skip(size * (page - 1)).take(size).collect();
        with_headers(respond(200, &items), &[("X-Next-Page", next)])
    }
}

fn with_headers(response: ResponseBox, headers: &[(&str, String)]) -> ResponseBox {
    headers.iter().fold(response, |it, (name, value)| it.with_header(Header::from_bytes(*name, &**value).unwrap()))
}

fn added(path: &str, lines: usize) -> Value {
    json!({
        "old_path": path, "new_path": path, "a_mode": "0", "b_mode": "100644",
        "new_file": true, "renamed_file": false, "deleted_file": false,
        "diff": format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n{}", "+line\n".repeat(lines)),
    })
}

/// The run's branch, merged. `changes` are pointers into it, each with its new value.
fn merged(sandbox: &Sandbox, iid: u64, changes: &[(&str, Value)]) -> Value {
    let commits: Value = sandbox.sh("git rev-list main..side").lines().map(|id| json!({"id": id})).collect();
    let mut request = json!({
        "iid": iid, "web_url": format!("https://gitlab.com/acme/web/app/-/merge_requests/{iid}"), "state": "merged",
        "merged_at": Timestamp::now(), "updated_at": Timestamp::now(), "source_branch": "side", "target_branch": "main",
        "sha": format!("{iid:040}"), "commits": commits, "diffs": [added(SPEC, 4), added("src/a.rs", 10)], "spec": "",
    });
    changes.iter().for_each(|(pointer, value)| *request.pointer_mut(pointer).unwrap() = value.clone());
    request
}

#[test]
fn only_a_merge_with_code_into_a_standing_branch_clears() {
    let gitlab = GitLab::start(Some("right"));
    let sandbox = gitlab.run("gitlab.com", "", &[("GITLAB_TOKEN", "right")]);
    let only_its_mode = [("/diffs/0/new_file", json!(false)), ("/diffs/0/diff", json!(""))];
    gitlab.state().merge_requests = vec![
        merged(&sandbox, 1, &[("/state", json!("closed"))]),
        merged(&sandbox, 2, &[("/merged_at", json!("2020-01-01T00:00:00.000Z"))]),
        merged(&sandbox, 3, &[("/diffs/1", added("src/a.rs", 9))]),
        merged(&sandbox, 4, &[("/diffs/0/deleted_file", json!(true))]),
        merged(&sandbox, 5, &[("/target_branch", json!("made-by-the-run"))]),
        merged(&sandbox, 6, &only_its_mode),
    ];
    says(&held(&sandbox, &[SPEC]), &["merge_requests/3", "9 of the 10 lines"]);
    gitlab.state().merge_requests.push(merged(
        &sandbox,
        7,
        &[("/target_branch", json!("trunk")), ("/merged_at", Value::Null)],
    ));
    met(&sandbox);
}

#[test]
fn reads_every_page_and_counts_a_collapsed_diff_in_the_clone() {
    let gitlab = GitLab::start(None);
    let sandbox = gitlab.run("gitlab.com", "", &[]);
    let mut collapsed = added("src/a.rs", 0);
    (collapsed["diff"], collapsed["collapsed"]) = (json!(""), json!(true));
    let pictures = (0..70).map(|number| added(&format!("docs/{number}.svg"), 1));
    let large = merged(&sandbox, 1, &[("/diffs", pictures.chain([added(SPEC, 4), collapsed]).collect())]);
    let elsewhere = merged(&sandbox, 2, &[("/target_branch", json!("made-by-the-run"))]);
    gitlab.state().merge_requests = std::iter::repeat_n(elsewhere, 150).chain([large]).collect();
    met(&sandbox);
}

#[test]
fn without_the_runs_commits_it_clears_only_what_grew_from_its_draft() {
    let gitlab = GitLab::start(None);
    let sandbox = gitlab.run("gitlab.com", "", &[]);
    let by_others = |iid, spec: &str| {
        merged(&sandbox, iid, &[("/commits", json!([{"id": "c".repeat(40)}])), ("/spec", json!(spec))])
    };
    gitlab.state().merge_requests = vec![by_others(1, "A plan of a colleague's.\n")];
    says(&held(&sandbox, &[SPEC]), &["did not grow from this run's"]);
    gitlab.state().merge_requests.push(by_others(2, &sandbox.sh(&format!("cat {SPEC}; echo Reviewed."))));
    met(&sandbox);
}

#[test]
fn a_rate_limit_is_named_and_respected() {
    // A longer pause is cut to an hour.
    let reset = (Timestamp::now().as_second() + 86_400).to_string();
    for (headers, pause) in [
        (vec![("RateLimit-Remaining", "0".to_owned()), ("RateLimit-Reset", reset)], "next 60 min"),
        (vec![("Retry-After", "600".to_owned())], "next 10 min"),
        (vec![], "next 1 min"),
    ] {
        let gitlab = GitLab::start(None);
        let sandbox = gitlab.run("gitlab.com", "", &[]);
        gitlab.state().limit = Some(headers);
        says(&held(&sandbox, &[SPEC]), &["rate limit is used up", pause, "GITLAB_TOKEN"]);
        says(&held(&sandbox, &[SPEC]), &["rate limit is used up"]);
        assert_eq!(gitlab.state().tokens.len(), 1);
    }
}

/// Whether a private project on `git.example.com` is read. Where it is not, no token at all was sent.
fn is_read(before: &str, variables: &[(&str, &str)]) -> bool {
    let gitlab = GitLab::start(Some("right"));
    let sandbox = gitlab.run("git.example.com", before, variables);
    gitlab.state().merge_requests = vec![merged(&sandbox, 1, &[])];
    let is_read = sandbox.claim()["met"] == true;
    assert!(is_read || gitlab.state().tokens == [""], "{:?}", gitlab.state().tokens);
    is_read
}

#[test]
fn a_token_goes_only_to_its_own_host() {
    assert!(is_read("", &[("GITLAB_TOKEN", "right"), ("GITLAB_HOST", "https://git.example.com")]));
    assert!(is_read("git config credential.helper '!echo username=me; echo password=right; :'", &[]));
    assert!(!is_read("", &[("GITLAB_TOKEN", "right"), ("GH_TOKEN", "right")]));
}

#[test]
#[ignore = "needs glab: run .ci/run"]
fn glab_lends_only_the_token_that_it_has_for_that_host() {
    isolated(|| {
        let glab = installed_at("workflows/bin/glab");
        for (settings, expected) in [
            ("set token right --host git.example.com", true),
            ("set token right --host gitlab.com", false),
            ("set --global token right", false),
            ("set --global token right; set --global host git.example.com", true),
        ] {
            let before = settings.replace("set ", &format!("GLAB_CHECK_UPDATE=false {glab} config set "));
            assert_eq!(is_read(&before, &[("REAL_GLAB", &glab), ("GITLAB_TOKEN", "other")]), expected, "{settings}");
        }
    });
}

#[test]
fn an_instance_under_a_path_of_its_own_is_found_by_itself() {
    let gitlab = GitLab::start(None);
    let web_remote = format!(
        "git remote set-url --push origin ../remote.git; git remote set-url origin {}/lab/acme/web/app.git",
        gitlab.server.url
    );
    let sandbox = gitlab.run("git.example.com", &web_remote, &[]);
    gitlab.state().merge_requests = vec![merged(&sandbox, 1, &[])];
    met(&sandbox);
}

#[test]
fn a_plan_opens_one_merge_request_from_the_project_or_its_fork() {
    let fork = "git remote add upstream $(git remote get-url origin); git config donegate.remote upstream
        git remote set-url origin git@gitlab.com:me/sub/app.git";
    for (remotes, source) in [("", 1), (fork, 2)] {
        let (gitlab, sandbox) = (GitLab::start(Some("right")), Sandbox::with_repo());
        sandbox.configure(&gitlab.settings("gitlab.com"));
        sandbox.write("../work.md", "# Export rows\n### Task 1: first\n### Task 2: second\n");
        sandbox
            .sh(&format!("publish; git remote set-url origin git@gitlab.com:acme/web/app.git; {OVER_SSH}; {remotes}"));
        let namesake = json!({"iid": 1, "state": "opened", "source_branch": "donegate/work", "source_project_id": 9});
        gitlab.state().merge_requests = vec![namesake.clone()];
        let run = |token: &str, agent: &str| {
            sandbox.try_sh(&format!(
                "PATH={STAND_INS}:$PATH GITLAB_TOKEN={token} donegate plan run ../work.md --pr --agent '{agent}'"
            ))
        };
        run("", "touch a").expect(2, &["no token for gitlab.com", "glab auth login"]);
        for (agent, code, title) in [("touch a; echo /merge", 1, "Draft: Export rows"), ("touch b", 0, "Export rows")] {
            run("right", agent).expect(code, &["merge_requests/2"]);
            let [other, own] = &gitlab.state().merge_requests.clone()[..] else { panic!("not one request") };
            assert_eq!((other, &own["title"], &own["source_project_id"]), (&namesake, &json!(title), &json!(source)));
            let description = own["description"].as_str().unwrap();
            assert!(description.contains("landed") && !description.contains("\n/"), "{description}");
        }
        sandbox.sh("git -C ../remote.git cat-file -e donegate/work:b");
    }
}
