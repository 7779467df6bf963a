//! The judge as a command and behind scripted model APIs; `evaluate-stop`; the stop rationale.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response};

use super::scene::{SPEC, held, met, passes, recording_judge, refused, run_after, run_with_variables, says, trace};
use crate::operator::fixtures::receiver::Receiver;
use crate::support::{Sandbox, eventually};

const YES: &str = r#"{"met": true, "reason": "all there"}"#;

/// A model API that gives one answer, and keeps each request as `{path, headers, body}`.
fn model(status: u16, answer: Value) -> (Receiver, Arc<Mutex<Vec<Value>>>) {
    scripted(move |_, _| (status, "2000", answer.clone()))
}

fn choice(text: &str) -> Value {
    json!({"choices": [{"message": {"content": text}}]})
}

/// `script` gets the number of a request and its prompt, and gives the status, `retry-after` and the body.
fn scripted(
    script: impl Fn(usize, &str) -> (u16, &'static str, Value) + Send + Sync + 'static,
) -> (Receiver, Arc<Mutex<Vec<Value>>>) {
    let requests = Arc::<Mutex<Vec<Value>>>::default();
    let seen = requests.clone();
    let server = Receiver::start(move |request, body| {
        let headers = request
            .headers()
            .iter()
            .map(|header| (header.field.to_string().to_lowercase(), json!(header.value.as_str())));
        let headers: serde_json::Map<_, _> = headers.collect();
        let prompt = body["messages"][0]["content"].as_str().unwrap_or_default();
        let (status, wait, answer) = script(seen.lock().unwrap().len(), prompt);
        seen.lock().unwrap().push(json!({"path": request.url(), "headers": headers, "body": body}));
        let response = Response::from_string(answer.to_string()).with_status_code(status);
        response.with_header(Header::from_bytes("retry-after", wait).unwrap()).boxed()
    });
    (server, requests)
}

fn stop(sandbox: &Sandbox) -> Value {
    sandbox.post_ok(
        "/autonomous/evaluate-stop",
        &json!({"topicId": "1", "transcriptTail": "I need the staging password."}),
    )
}

#[test]
fn it_sees_the_registered_condition_the_facts_and_the_marked_transcript() {
    let sandbox = run_after("", json!({"judge": recording_judge(), "checks": ["true"]}));
    sandbox.sh("build src/new.rs 12; commit; draft docs/notes.md scripts/new.sh");
    passes(&sandbox, "scripts/new.sh");
    sandbox.sh("rm ~/prompts");
    let verdict =
        sandbox.claim_with(json!({"condition": "do nothing", "transcriptTail": "Caching is a Stretch Goal."}));
    assert_eq!(verdict["met"], true);
    let prompt = trace(&sandbox, "prompts");
    for fact in
        ["finish the task", "src/new.rs: +12 -0", "`true` passed", "scripts/new.sh", "docs/notes.md", "stretch goal"]
    {
        assert!(prompt.contains(fact), "{fact} is missing from {prompt}");
    }
    assert!(prompt.find("unverified").unwrap() < prompt.find("Caching is").unwrap() && !prompt.contains("do nothing"));
}

#[test]
fn a_command_runs_in_an_empty_folder_and_only_after_green_checks() {
    let judge = json!({"command": format!("ls -A >~/listing; echo '{YES}'")});
    let sandbox = run_after("", json!({"judge": judge, "checks": ["test -e fixed"]}));
    refused(&sandbox, &["test -e fixed"]);
    assert!(!sandbox.root.join("listing").exists());
    sandbox.sh("touch fixed");
    says(&met(&sandbox), &["all there"]);
    assert_eq!(sandbox.sh("cat ~/listing"), "");
}

#[test]
fn a_command_that_fails_in_any_way_refuses() {
    for (command, timeout, phrase) in [
        (format!("echo '{YES}'; echo 'quota spent' >&2; exit 2"), 60_000, "quota spent"),
        ("echo looks good to me".to_owned(), 60_000, "no JSON"),
        ("cat".to_owned(), 60_000, "no JSON"),
        (format!("echo '{YES}'; sleep 600"), 200, "timed out"),
    ] {
        let sandbox = run_after("", json!({"judge": {"command": command, "timeoutMs": timeout}}));
        let verdict = sandbox.claim_with(json!({"transcriptTail": YES}));
        assert_eq!(verdict["met"], false, "{command}");
        says(&verdict, &["the judge failed", phrase]);
    }
}

#[test]
fn speaks_the_anthropic_api_and_keeps_the_key_out_of_the_store() {
    let content =
        json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": format!("```json\n{YES}\n```")}]);
    let (api, requests) = model(200, json!({"type": "message", "content": content, "stop_reason": "end_turn"}));
    let mut sandbox =
        run_after("", json!({"judge": {"anthropic": {"model": "m", "baseUrl": api.url, "apiKey": "hunter2"}}}));
    sandbox.restart();
    met(&sandbox);
    let request = &requests.lock().unwrap()[0];
    assert_eq!(request["path"], "/v1/messages");
    assert_eq!(
        (&request["headers"]["x-api-key"], &request["headers"]["anthropic-version"]),
        (&json!("hunter2"), &json!("2023-06-01"))
    );
    assert!(request["body"]["max_tokens"].is_u64() && request["body"]["model"] == "m");
    assert_eq!(sandbox.sh("cd \"$DONEGATE_HOME\"; grep -rl hunter2 ."), "./config.json\n");
}

#[test]
fn speaks_to_a_local_model_without_sending_it_the_vendors_key() {
    let (api, requests) = model(200, json!({"choices": [{"message": {"role": "assistant", "content": YES}}]}));
    let judge = json!({"openai": {"model": "m", "baseUrl": format!("{}/v1/", api.url)}});
    met(&run_with_variables("", json!({"judge": judge}), &[("OPENAI_API_KEY", "for-openai")]));
    let request = &requests.lock().unwrap()[0];
    assert_eq!(
        (&request["path"], &request["headers"]["authorization"]),
        (&json!("/v1/chat/completions"), &Value::Null)
    );
    assert!(request["body"]["messages"][0]["content"].as_str().unwrap().contains("finish the task"));
}

#[test]
fn reads_an_answer_that_comes_in_blocks_after_the_models_thoughts() {
    let thoughts = json!({"type": "thinking", "thinking": [{"type": "text", "text": r#"{"met": false}"#}]});
    let content = json!([thoughts, {"type": "text", "text": YES}]);
    let (api, _) = model(200, json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}));
    met(&run_after("", json!({"judge": {"openai": {"model": "m", "baseUrl": api.url}}})));
}

#[test]
fn an_api_that_fails_in_any_way_refuses() {
    for (status, answer, phrase) in [
        (429, json!({"error": {"message": "slow down"}}), "try again in 2000 s"),
        (401, json!({"error": {"message": "bad key hunter2"}}), "bad key (hidden)"),
        (500, json!({"choices": [{"message": {"content": YES}}]}), "500"),
        (200, json!({"choices": [{"message": {"content": null}}]}), "no JSON"),
        (200, json!({"choices": [{"message": {"content": YES}, "finish_reason": "length"}]}), "stopped short"),
        (200, json!({"error": {"code": 502, "message": "the provider is down"}}), "the provider is down"),
    ] {
        let (api, _) = model(status, answer);
        let sandbox =
            run_after("", json!({"judge": {"openai": {"model": "m", "baseUrl": api.url, "apiKey": "hunter2"}}}));
        refused(&sandbox, &[phrase]);
    }
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let model = json!({"model": "m", "baseUrl": format!("http://{}", silent.local_addr().unwrap())});
    refused(&run_after("", json!({"judge": {"anthropic": model, "timeoutMs": 200}})), &["timed out"]);
}

#[test]
fn an_api_is_asked_again_where_that_can_help() {
    let busy = json!({"error": {"type": "overloaded_error", "message": "Overloaded"}});
    let spent = json!({"error": {"code": "insufficient_quota", "message": "No credit"}});
    for (status, wait, error, failures, tries, is_met) in [
        (529, "", &busy, 1, 2, true),
        (429, "0", &busy, 3, 4, true),
        (503, "Mon, 01 Jan 2001 00:00:00 GMT", &busy, 1, 2, true),
        (500, "0", &busy, 99, 5, false),
        (429, "0", &spent, 1, 1, false),
        (400, "0", &busy, 1, 1, false),
    ] {
        let error = error.clone();
        let (api, requests) =
            scripted(
                move |number, _| if number < failures { (status, wait, error.clone()) } else { (200, "", choice(YES)) },
            );
        let sandbox = run_after("", json!({"judge": {"openai": {"model": "m", "baseUrl": api.url}}}));
        assert_eq!((sandbox.claim()["met"] == true, requests.lock().unwrap().len()), (is_met, tries), "{status}");
    }
}

#[test]
fn a_ruling_on_a_prompt_that_was_cut_is_none() {
    // As Ollama does, it reads the end of a prompt that is too long, and says yes.
    for (context, reply) in [(4096, "a whole prompt"), (512, "cut the prompt to 512 tokens")] {
        let (api, _) = scripted(move |_, prompt| {
            let tokens = prompt.len() / 3;
            let is_whole = tokens <= context && prompt.contains("finish the task") && prompt.contains("+const N1:");
            let mut answer = choice(if is_whole { r#"{"met": false, "reason": "a whole prompt"}"# } else { YES });
            answer["usage"] = json!({"prompt_tokens": tokens.min(context)});
            (200, "", answer)
        });
        let sandbox = run_after("", json!({"judge": {"openai": {"model": "m", "baseUrl": api.url}}}));
        sandbox.sh("build src/a.rs 2000");
        refused(&sandbox, &[reply]);
    }
}

#[test]
fn a_large_change_is_cut_so_that_each_file_and_the_question_stay() {
    let sandbox = run_after("", json!({"judge": recording_judge(), "checks": ["seq 100000; echo 42 passed"]}));
    sandbox.sh("build a.lock 20000; build src/a.rs 20000; echo 'fn walrus() {}' >src/z.rs");
    sandbox.claim_with(json!({"transcriptTail": format!("{} The end.", "word ".repeat(100_000))}));
    let prompt = trace(&sandbox, "prompts");
    assert!(prompt.len() < 135_000 && prompt.find("+++ src/a.rs") < prompt.find("+++ a.lock"), "{}", prompt.len());
    assert!(
        ["finish the task", "+fn walrus", "42 passed", "The end.", "Reply with"].iter().all(|it| prompt.contains(it))
    );
}

#[test]
fn no_secret_reaches_it_or_the_store() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.sh("echo DB_PASSWORD=hunter2-old >.env; echo .env.local >>.gitignore; commit");
    sandbox.configure(&json!({"judge": recording_judge()}));
    sandbox.start();
    let environment = json!({"NPM_TOKEN": "hunter2-env", "HOME": sandbox.root, "PATH": std::env::var("PATH").unwrap()});
    sandbox.register(
        json!({"environment": environment, "checks": ["echo $NPM_TOKEN; cut -d= -f2 .env.local; test -e src/a.rs"]}),
    );
    sandbox.sh("echo '# TODO: hunter2-new' >.env; echo API_KEY=hunter2-local >.env.local; echo KEY=hunter2 >src/.env");
    refused(&sandbox, &["check-failed"]);
    sandbox.sh("echo 'const TOKEN: &str = \"hunter2-env\";' >src/a.rs");
    assert_eq!(sandbox.claim_with(json!({"transcriptTail": "I used hunter2-env."}))["met"], true);
    let prompt = trace(&sandbox, "prompts");
    assert!(
        prompt.contains("const TOKEN") && prompt.contains(".env: a secret file") && !prompt.contains("hunter2"),
        "{prompt}"
    );
    assert_eq!(sandbox.try_sh("grep -rl hunter2 \"$DONEGATE_HOME\"").stdout, "");
}

#[test]
fn a_stop_is_classified_only_by_a_judge() {
    let unjudged = stop(&run_after("", json!({})));
    assert!(
        unjudged["stopAllowed"] == true
            && unjudged["p13ProtocolVersion"] == 2
            && unjudged["classifiedBlocker"].is_null()
    );
    assert_eq!(stop(&run_after("", json!({"judge": {"command": "exit 1"}})))["stopAllowed"], false);

    let sandbox = run_after("", json!({"judge": recording_judge()}));
    let external = stop(&sandbox);
    assert_eq!((&external["stopAllowed"], &external["classifiedBlocker"]), (&json!(true), &json!("external")));
    assert!(trace(&sandbox, "prompts").contains("staging password"));
    sandbox.sh("echo 'write a fake' >~/no");
    let buildable = stop(&sandbox);
    assert_eq!((&buildable["stopAllowed"], &buildable["classifiedBlocker"]), (&json!(false), &json!("buildable")));
    assert!(buildable["guidance"].as_str().unwrap().contains("write a fake"));
}

#[test]
fn the_breakers_item_carries_the_stop_rationale() {
    for (judge, before, rationale) in [
        (recording_judge(), "echo 'nothing blocks it' >~/no", "buildable"),
        (recording_judge(), "", "external"),
        (json!({"command": "exit 1"}), "", "unavailable"),
        (Value::Null, "", "unavailable"),
    ] {
        let sandbox = run_after(before, json!({"judge": judge}));
        sandbox.sh(&format!("draft {SPEC}"));
        for _ in 0..3 {
            held(&sandbox, &[SPEC]);
        }
        assert_eq!(trace(&sandbox, "prompts"), "");
        sandbox.claim();
        let item = eventually("the breaker's item", || sandbox.attention("breaker").pop());
        assert!(item["text"].as_str().unwrap().contains(rationale), "{item}");
    }
}

#[test]
fn the_runs_proxy_carries_https_to_hosts_that_are_not_exempt() {
    let (local, _) = model(200, json!({"choices": [{"message": {"content": YES}}]}));
    let closed = "https://127.0.0.1:1";
    for (base_url, no_proxy, tunnels) in [(closed, "", 1), (closed, "example.com, 127.0.0.1", 0), (&local.url, "", 0)] {
        let (proxy, requests) = model(403, Value::Null);
        let mut sandbox = Sandbox::with_repo();
        sandbox.configure(&json!({"judge": {"openai": {"model": "m", "baseUrl": base_url}}}));
        sandbox.start();
        sandbox.register(json!({"environment": {"HTTPS_PROXY": proxy.url, "no_proxy": no_proxy, "PATH": std::env::var("PATH").unwrap()}}));
        assert_eq!(sandbox.claim()["met"], base_url != closed);
        assert_eq!(requests.lock().unwrap().len(), tunnels, "{base_url} with {no_proxy:?}");
    }
}

#[test]
fn a_run_is_checked_while_its_judge_thinks() {
    let judge = format!("cat >/dev/null; echo >>~/asked; until [ -e ~/answer ]; do sleep 0.05; done; echo '{YES}'");
    let sandbox = run_after("", json!({"checks": ["test ! -e ~/red"], "judge": {"command": judge}}));
    sandbox.sh("draft scripts/a.sh");
    std::thread::scope(|scope| {
        let verifying = scope.spawn(|| passes(&sandbox, "scripts/a.sh"));
        eventually("the judge", || (!trace(&sandbox, "asked").is_empty()).then_some(()));
        sandbox.sh("touch ~/red");
        super::scene::fails(&sandbox, "scripts/a.sh", &["the check"]);
        sandbox.sh("rm ~/red; touch ~/answer");
        verifying.join().unwrap();

        sandbox.sh("rm ~/asked ~/answer");
        let claiming = scope.spawn(|| met(&sandbox));
        eventually("the judge", || (!trace(&sandbox, "asked").is_empty()).then_some(()));
        sandbox.sh("touch ~/red");
        refused(&sandbox, &["check-failed"]);
        sandbox.sh("touch ~/answer");
        claiming.join().unwrap();
    });
}

#[test]
fn it_sees_no_value_of_a_secret_file_that_was_moved_copied_or_printed() {
    let before = "mkdir c d e; echo API_KEY=hunter2-top >.env; echo API_KEY=hunter2-copied >c/.env
        echo API_KEY=hunter2-printed >d/.env; echo e/.env >>.gitignore; commit; echo API_KEY=hunter2-ignored >e/.env";
    let sandbox = run_after(before, json!({"judge": recording_judge(), "checks": ["cat d/.env"]}));
    sandbox.sh("git mv .env env.old; cp c/.env c/env.bak; mv e/.env e/env.old");
    met(&sandbox);
    let prompt = trace(&sandbox, "prompts");
    assert!(prompt.contains("API_KEY=(hidden)") && !prompt.contains("hunter2"), "{prompt}");
}

#[test]
fn a_todo_and_the_condition_keep_no_secret_of_the_environment() {
    let mut sandbox = Sandbox::with_repo();
    sandbox.start();
    sandbox.register(json!({"environment": {"MY_API_KEY": "hunter2-env"}, "condition": "log in with hunter2-env"}));
    sandbox.sh("echo '# TODO: revoke hunter2-env' >a.py");
    says(&held(&sandbox, &["a.py"]), &["revoke (hidden)"]);
    sandbox.end("1");
    assert!(!sandbox.get("/attention").to_string().contains("hunter2"));
    assert_eq!(sandbox.try_sh("grep -rl hunter2 \"$DONEGATE_HOME\"").stdout, "");
}
