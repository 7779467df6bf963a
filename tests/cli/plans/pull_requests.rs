//! `--pr` on a scripted GitHub, whose drafts differ from Gitea's.

use std::sync::{Arc, Mutex};

use super::*;
use crate::operator::fixtures::receiver::{Receiver, respond};

#[test]
fn a_draft_is_opened_and_made_ready_on_github() {
    for has_drafts in [true, false] {
        let pull = Arc::new(Mutex::new(Value::Null));
        let shared = pull.clone();
        let github = Receiver::start(move |request, body| {
            let mut pull = shared.lock().unwrap();
            match (request.method().as_str(), request.url().split('?').next().unwrap()) {
                ("GET", "/api/v3/repos/acme/app") => return respond(200, &json!({"default_branch": "main"})),
                ("GET", "/api/v3/repos/acme/app/pulls") => {
                    return respond(200, &json!(Vec::from_iter(pull.as_object())));
                }
                ("POST", "/api/v3/repos/acme/app/pulls") if body["draft"] == true && !has_drafts => {
                    let errors = json!([{"message": "Draft pull requests are not supported in this repository."}]);
                    return respond(422, &json!({"message": "Validation Failed", "errors": errors}));
                }
                ("POST", "/api/v3/repos/acme/app/pulls") if pull.is_null() => {
                    let head = json!({"ref": body["head"], "repo": {"full_name": "acme/app"}});
                    *pull = json!({"number": 7, "node_id": "N", "html_url": "pull/7", "head": head, "draft": body["draft"], "title": body["title"]});
                }
                ("PATCH", "/api/v3/repos/acme/app/pulls/7") => pull["title"] = body["title"].clone(),
                ("POST", "/api/graphql") if body["variables"]["id"] == "N" => {
                    pull["draft"] = json!(!body["query"].as_str().unwrap().contains("markPullRequestReadyForReview"));
                }
                _ => return respond(400, &json!({})),
            }
            respond(200, &pull)
        });
        let project = Project::new(TWO);
        let forge = json!({"host": "forge.example", "kind": "github", "apiUrl": format!("{}/api/v3", github.url), "token": "t"});
        project.configure(&json!({"forges": [forge]}));
        project.sh(r#"publish; git remote set-url origin git@forge.example:acme/app.git; git config ssh.variant simple
            git config core.sshCommand 'serve() { cd; eval "${2% *} remote.git"; }; serve'"#);
        let shown = || pull.lock().map(|pull| format!("{} {}", pull["title"], pull["draft"])).unwrap();

        project.run_with(&[("agent", "touch a")], &["--pr"]).expect(1, &["pull/7"]);
        assert_eq!(shown(), if has_drafts { r#""Plan work.md" true"# } else { r#""WIP: Plan work.md" false"# });
        project.run_with(&[("agent", "touch b")], &["--pr"]).expect(0, &[]);
        assert_eq!((shown(), &project.report()["pullRequest"]), (r#""Plan work.md" false"#.into(), &json!("pull/7")));
        project.sh("git -C ../remote.git cat-file -e donegate/work:b");
    }
}
