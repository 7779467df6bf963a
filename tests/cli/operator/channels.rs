use serde_json::{Value, json};

use super::fixtures::mailpit::{Mailpit, PASSWORD};
use super::fixtures::tool::{Running, fetch, installed};
use super::outbox::Hook;
use super::{A, B, drafting, with_pin};
use crate::support::eventually;

#[test]
#[ignore = "needs mailpit: run .ci/run"]
fn email_arrives_whole_by_starttls_and_by_tls() {
    for security in ["starttls", "tls"] {
        let mailpit = Mailpit::start(security);
        let sandbox = drafting("1", &json!({"email": mailpit.settings(security)}));
        sandbox.write("docs/specs/naïve\r\nBcc: eve@example.com\n.\n.md", "# Draft");
        sandbox.claim();
        sandbox.sh(&format!("rm {B}"));
        sandbox.end("1");
        let email = eventually("the email", || mailpit.messages().pop());
        assert_eq!(email["Username"], "ada");
        assert_eq!((email["To"].as_array().unwrap().len(), &email["Bcc"]), (2, &json!([])));
        assert!(email["Subject"].as_str().unwrap().contains("3 files left unbuilt"), "{email}");
        let listed: Vec<_> = email["Text"].as_str().unwrap().lines().filter_map(|it| it.strip_prefix("- ")).collect();
        assert_eq!(listed, [A, "docs/specs/b.md (deleted)", r"docs/specs/naïve\r\nBcc: eve@example.com\n.\n.md"]);
    }
}

#[test]
#[ignore = "needs mailpit: run .ci/run"]
fn email_is_never_sent_less_safely_than_configured() {
    let (plain, private) = (Mailpit::start("none"), Mailpit::start("starttls"));
    let sandbox = with_pin(&json!({}));
    let test = |mut email: Value, key: &str, value: Value| {
        email[key] = value;
        sandbox.configure(&json!({"email": email}));
        let ran = sandbox.cli(&["notify", "test"]);
        assert!(!ran.text().contains(PASSWORD));
        ran
    };
    test(plain.settings("none"), "security", Value::Null).expect(1, &["STARTTLS"]);
    test(private.settings("starttls"), "caFile", Value::Null).expect(1, &["certificate"]);
    test(private.settings("starttls"), "username", json!("eve")).expect(1, &["535"]);
    test(private.settings("starttls"), "to", json!("ada")).expect(1, &["email.to"]);
    assert_eq!((plain.messages().len(), private.messages().len()), (0, 0));
    test(plain.settings("none"), "security", json!("none")).expect(0, &["email"]);
    assert_eq!(plain.messages().len(), 1);
}

#[test]
#[ignore = "needs ntfy: run .ci/run"]
fn ntfy_shows_a_title_and_a_message_even_for_a_thousand_artifacts() {
    let (_ntfy, [port]) = Running::listening(|[port]| {
        let mut command = installed("ntfy", "ntfy");
        command.args(["serve", "--config", "/dev/null", "--listen-http", &format!("127.0.0.1:{port}")]);
        // Polling for the message would otherwise use up the requests that ntfy allows a visitor.
        command.args(["--visitor-request-limit-exempt-hosts", "127.0.0.1"]);
        command
    });
    let url = format!("http://127.0.0.1:{port}/alerts");
    let sandbox = drafting("1", &json!({"webhook": {"url": url}}));
    (0..998).for_each(|n| sandbox.write(&format!("docs/specs/{{{{.id}}}}-draft-number-{n}.md"), n.to_string()));
    sandbox.end("1");
    let shown: Value = eventually("the message", || serde_json::from_str(&fetch(&format!("{url}/json?poll=1"))).ok());
    assert!(shown["title"].as_str().unwrap().contains("1000 files left unbuilt"), "{shown}");
    assert!(shown["message"].as_str().unwrap().contains(&format!("- {B}\n- docs/specs/{{{{.id}}}}-draft")), "{shown}");
}

#[test]
fn a_path_is_no_markup_to_slack_or_discord() {
    let hook = Hook::answering(200);
    let sandbox = drafting("1", &json!({"webhook": hook.settings()}));
    sandbox.write("docs/specs/<!channel> ``` @everyone.md", "# Draft");
    (0..200).for_each(|n| sandbox.write(&format!("docs/specs/draft-{n}.md"), n.to_string()));
    sandbox.end("1");
    let notice = hook.wait_for("run-end");
    let (slack, discord) = (notice["text"].as_str().unwrap(), notice["content"].as_str().unwrap());
    assert!(slack.contains("&lt;!channel&gt;") && !slack.contains('<'), "{slack}");
    assert!(discord.chars().count() <= 2000 && discord.matches("```").count() == 2, "{discord}");
    assert_eq!((&notice["allowed_mentions"], &notice["artifactCount"]), (&json!({"parse": []}), &json!(203)));
}

#[test]
fn notify_test_says_when_there_is_nothing_to_try() {
    with_pin(&json!({"telegram": {"token": ""}})).cli(&["notify", "test"]).expect(1, &["no channel", "config.json"]);
}
