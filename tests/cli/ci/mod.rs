//! `donegate check` as a job: what it makes of a CI system's clone and variables, and the files in `contrib/`.

mod clones;
mod github;
mod gitlab;
mod pre_commit;
mod sarif;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::operator::fixtures::receiver::{Receiver, respond};
use crate::support::Sandbox;

const CONTRIB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/contrib");
const LABEL: &str = "defer-unfinished";

/// A repository on the branch `work`, which has left a TODO in `a.py`. `main` has moved on, with one of its own.
fn unfinished(before: &str) -> Sandbox {
    let sandbox = Sandbox::with_repo();
    sandbox.sh(&format!(
        "{before}\ngit add -A; git commit -q --allow-empty -m older; git branch work; echo '# TODO: theirs' >b.py; commit
        git switch -q work; echo 'x = 1  # TODO: later' >a.py; commit"
    ));
    sandbox
}

fn head(sandbox: &Sandbox) -> String {
    sandbox.sh("git rev-parse HEAD").trim().to_owned()
}

/// Shell that makes a new clone of one commit, and goes there.
fn shallow_clone(branch: &str) -> String {
    format!("rm -rf ~/ci; git clone -q --depth 1 -b {branch} file://$HOME/repo ~/ci; cd ~/ci")
}

/// A forge that has one answer for each path, and gives it only for the token `right`.
struct Canned {
    server: Receiver,
    answers: Arc<Mutex<Value>>,
}

impl Canned {
    fn start(answers: Value) -> Self {
        let answers = Arc::new(Mutex::new(answers));
        let shared = answers.clone();
        let server = Receiver::start(move |request, _| {
            let is_let_in = request.headers().iter().any(|header| header.value == "Bearer right");
            match shared.lock().unwrap().get(request.url().split('?').next().unwrap()) {
                Some(answer) if is_let_in && !answer.is_null() => respond(200, answer),
                _ => respond(404, &json!({"message": "Not Found"})),
            }
        });
        Self { server, answers }
    }

    /// Changes a part of one answer for as long as `body` runs.
    fn with(&self, path: &str, pointer: &str, mut value: Value, body: impl FnOnce()) {
        let mut swap = || std::mem::swap(self.answers.lock().unwrap()[path].pointer_mut(pointer).unwrap(), &mut value);
        swap();
        body();
        swap();
    }
}
