use serde_json::{Value, json};

use super::fixtures::bot_api::{BotApi, CHAT, OPERATOR, STRANGER, TOKEN, listed};
use super::{A, B, drafting, trip_breaker};
use crate::support::{Sandbox, eventually, unbuilt};

const THREAD: Option<i64> = Some(42);
const LATER: &str = "docs/specs/later.md";

fn chatting(topic: &str) -> (Sandbox, BotApi) {
    let api = BotApi::start();
    (drafting(topic, &json!({"telegram": api.settings()})), api)
}

fn ratifications(sandbox: &Sandbox) -> Value {
    sandbox.get("/metrics/features")["scope-accretion"]["ratifications"].clone()
}

fn text(messages: &[Value]) -> String {
    messages.iter().map(|message| message["text"].as_str().unwrap()).collect()
}

#[test]
fn each_way_of_confirming_ratifies_the_list_and_nothing_made_since() {
    let ways: [fn(&BotApi, &Value) -> Vec<Value>; 3] = [
        |api, list| api.press(OPERATOR, list, 0),
        |api, list| api.reply(list, "Yes"),
        |api, _| api.say(THREAD, "ratify"),
    ];
    for confirm in ways {
        let (mut sandbox, api) = chatting("42");
        let list = api.say(THREAD, "defer those");
        assert_eq!((listed(&list), &list[0]["message_thread_id"]), (vec![A, B], &json!(42)));
        sandbox.sh(&format!("draft {LATER}"));
        sandbox.restart();
        assert_eq!(listed(&confirm(&api, &list[0])), [A, B]);
        assert_eq!(unbuilt(&sandbox.claim_with(json!({"topicId": 42}))), [LATER]);
    }
}

#[test]
fn nothing_else_ratifies_and_the_list_stands_through_it() {
    let (sandbox, api) = chatting("42");
    let list = api.say(THREAD, "ratify deferral").remove(0);
    for words in ["yes", "ok", "don't ratify", "eyes on it", "ratify?", "no", "should I ratify these", "gratify"] {
        api.say(THREAD, words);
    }
    for words in ["no", "yes?", "eyes on it", "yes, but not b", "don't ratify"] {
        api.reply(&list, words);
    }
    api.say(Some(43), "ratify");
    api.say(None, "ratify");
    api.deliver("edited_message", api.draft(THREAD, "ratify"));
    for (field, value) in [
        ("from", json!({"id": STRANGER})),
        ("chat", json!({"id": OPERATOR, "type": "private"})),
        ("forward_origin", json!({"type": "user", "sender_user": {"id": OPERATOR}})),
        ("sender_chat", json!({"id": CHAT})),
        ("via_bot", json!({"id": 9})),
    ] {
        let mut message = api.draft(THREAD, "ratify");
        message[field] = value;
        assert_eq!(api.deliver("message", message), Vec::<Value>::new(), "{field}");
    }
    api.press(STRANGER, &list, 0);
    assert_eq!(api.chat().answers, ["Only the operator can do that."]);
    assert_eq!(ratifications(&sandbox), 0);

    assert_eq!(listed(&api.reply(&list, "yes")), [A, B]);
    assert_eq!(sandbox.claim_with(json!({"topicId": 42}))["met"], true);
}

#[test]
fn a_replaced_list_ratifies_nothing() {
    let (sandbox, api) = chatting("42");
    let old = api.say(THREAD, "defer those").remove(0);
    sandbox.sh(&format!("draft {LATER}"));
    assert_eq!(listed(&api.say(THREAD, "defer those")), [A, B, LATER]);
    api.press(OPERATOR, &old, 0);
    api.reply(&old, "yes");
    api.reply(&old, "ratify");
    assert_eq!(ratifications(&sandbox), 0);
}

#[test]
fn a_list_that_was_not_yet_shown_cannot_be_ratified() {
    let (mut sandbox, api) = chatting("42");
    sandbox.kill();
    api.push("message", api.draft(THREAD, "defer those"));
    api.push("message", api.draft(THREAD, "ratify"));
    let delayed = api.draft(THREAD, "ratify");
    sandbox.start();
    api.settle();
    assert!(text(&api.deliver("message", delayed)).contains("before the list arrived"));
    assert_eq!(ratifications(&sandbox), 0);
}

#[test]
fn a_list_belongs_to_its_run_not_to_the_next_on_that_topic() {
    let (sandbox, api) = chatting("42");
    let list = api.say(THREAD, "defer those").remove(0);
    sandbox.end("42");
    sandbox.sh(&format!("rm {A}"));
    sandbox.register(json!({"topicId": 42}));
    sandbox.sh(&format!("draft {A}"));
    api.press(OPERATOR, &list, 0);
    assert_eq!(sandbox.attention("run-end").len(), 0);
    assert_eq!(unbuilt(&sandbox.claim_with(json!({"topicId": 42}))), [A]);
}

#[test]
fn an_update_that_comes_again_acts_once() {
    let (mut sandbox, api) = chatting("42");
    api.chat().redeliver = true;
    assert_eq!(api.say(THREAD, "defer those").len(), 1);
    assert_eq!(api.say(THREAD, "ratify").len(), 1);
    // Acting on those two again would ratify this.
    sandbox.sh(&format!("draft {LATER}"));
    sandbox.restart();
    api.say(THREAD, "good night");
    assert_eq!(api.chat().sent.len(), 2);
    assert_eq!(unbuilt(&sandbox.claim_with(json!({"topicId": 42}))), [LATER]);
}

#[test]
fn a_long_list_arrives_whole_and_once_through_429s() {
    let (sandbox, api) = chatting("42");
    let mut paths: Vec<_> = (0..300).map(|n| format!("docs/specs/🦀-a-long-name-for-a-draft-{n:03}.md")).collect();
    paths.iter().for_each(|path| sandbox.write(path, path));
    paths.splice(0..0, [A.into(), B.into()]);
    api.chat().throttle_every = Some(4);
    let list = api.say(THREAD, "defer those");
    assert!(list.len() > 3);
    assert_eq!(listed(&list), paths);
    assert_eq!(listed(&api.reply(&list[0], "yes")), paths);

    sandbox.sh("mkdir docs/plans; for f in docs/specs/*-a-*; do echo plan of $f >docs/plans/${f##*/}; done");
    api.chat().sent.clear();
    sandbox.end("42");
    eventually("the notice's last part", || api.chat().sent.last()?["reply_markup"].as_object().map(drop));
    let chat = api.chat();
    assert_eq!((listed(&chat.sent).len(), chat.impatient), (300, 0));
}

#[test]
fn a_notice_without_a_thread_goes_to_the_chat_and_leads_to_its_list() {
    for topic in ["nightly", "1", "99"] {
        let (sandbox, api) = chatting(topic);
        trip_breaker(&sandbox, topic);
        let notice = eventually("the notice", || api.chat().sent.first().cloned());
        assert!(notice["text"].as_str().unwrap().contains("exiting via scope-accretion breaker with 2 unbuilt"));
        assert_eq!(notice["message_thread_id"], Value::Null);
        api.reply(&notice, "yes");
        assert_eq!(ratifications(&sandbox), 0);
        let list = api.press(OPERATOR, &notice, 0);
        assert_eq!(listed(&api.reply(&list[0], "ok")), [A, B]);
        assert_eq!(sandbox.attention("breaker").len(), 0);
    }
}

#[test]
fn with_several_runs_the_operator_is_asked_which() {
    let (sandbox, api) = chatting("first");
    sandbox.end("first");
    eventually("the notice", || api.chat().sent.first().cloned());
    assert_eq!(listed(&api.say(None, "/defer@gate_bot")), [A, B]);
    sandbox.register(json!({"topicId": "second"}));
    sandbox.sh(&format!("draft {LATER}"));
    let question = api.say(None, "defer those");
    assert_eq!(text(&question), "Which run?");
    assert_eq!(listed(&api.press(OPERATOR, &question[0], 0)), [LATER]);
    assert_eq!(listed(&api.say(None, "ratify")), [LATER]);
}

#[test]
fn a_second_reader_of_the_bot_is_reported() {
    let api = BotApi::start();
    api.chat().has_rival = true;
    let sandbox = drafting("42", &json!({"telegram": api.settings()}));
    eventually("the status to say so", || sandbox.cli(&["notify", "status"]).text().contains("own bot").then_some(()));
    api.chat().has_rival = false;
    assert_eq!(listed(&api.say(THREAD, "defer those")), [A, B]);
}

#[test]
fn setup_takes_the_ids_from_whoever_sends_its_code() {
    let api = BotApi::start();
    let mut sandbox = Sandbox::with_repo();
    std::fs::write(sandbox.home.join("config.json"), "{\n  // Mine.\n  \"checks\": [],\n}\n").unwrap();
    sandbox.start();
    let setup = format!("donegate telegram setup --stdin --api-base {}", api.url());
    let refused = sandbox.try_sh(&format!("echo 1:wrong-token | {setup}"));
    assert!(!refused.expect(1, &["Unauthorized"]).text().contains("wrong-token"));

    std::thread::scope(|scope| {
        let setup = scope.spawn(|| sandbox.sh(&format!("echo {TOKEN} | {setup} >../said 2>&1; cat ../said")));
        let command = eventually("the code", || {
            let said = std::fs::read_to_string(sandbox.root.join("said")).ok()?;
            said.split_inclusive('\n')
                .find(|line| line.contains("/start@gate_bot") && line.ends_with('\n'))
                .map(str::to_owned)
        });
        let mut early = api.draft(THREAD, "/start@gate_bot 000");
        early["from"]["id"] = STRANGER.into();
        api.push("message", early);
        api.push("message", api.draft(THREAD, command.trim()));
        let said = setup.join().unwrap();
        assert!(said.contains("Night shift") && !said.contains(TOKEN), "{said}");
    });
    let written = sandbox.sh("stat --format %a $DONEGATE_HOME/config.json; cat $DONEGATE_HOME/config.json");
    assert!(written.starts_with("600") && written.contains("// Mine."), "{written}");

    sandbox.register(json!({"topicId": 42}));
    sandbox.sh(&format!("draft {A}"));
    api.settle();
    assert_eq!(listed(&api.say(THREAD, "defer those")), [A]);
}

#[test]
fn a_group_is_followed_when_it_becomes_a_supergroup() {
    let api = BotApi::start();
    let mut settings = api.settings();
    settings["chatId"] = super::fixtures::bot_api::FORMER_GROUP.into();
    let sandbox = drafting("42", &json!({"telegram": settings}));
    sandbox.end("42");
    eventually("the notice", || api.chat().sent.first().cloned());
    let mut elsewhere = api.draft(Some(42), "defer those");
    elsewhere["chat"]["id"] = 77.into();
    assert!(api.deliver("message", elsewhere).is_empty());
    assert_eq!(listed(&api.say(Some(42), "defer those")), [A, B]);
    api.say(Some(42), "ratify");
    assert!(sandbox.attention("run-end").is_empty());
}
