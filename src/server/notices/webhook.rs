//! Notices as one JSON document that Slack, Discord, ntfy and a script of the user's own all read.

use donegate_rules::secret::Secret;
use serde_json::{Value, json};
use url::Url;

use super::notice::{fitting, shorten};
use super::{Channel, Failure, Notice, SEND_TIMEOUT};
use crate::config::WebhookSettings;
use crate::system::{environment, net};

/// Discord takes 2,000 characters, fence included; ntfy and Slack take more.
const LONGEST_TEXT: usize = 1900;
/// For each list of paths, so that the document stays under the 32 KiB that ntfy reads.
const LONGEST_LIST: usize = 8 * 1024;

impl Channel for WebhookSettings {
    fn deliver(&self, notice: &Notice, _: &mut usize) -> Result<(), Failure> {
        let url = Url::parse(self.url.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Failure::refused("webhook.url must start with https:// or http://"))?;
        // Following a redirect would turn the post into a GET, whose success delivers nothing.
        let client = net::client(url.as_str(), &environment::current(), SEND_TIMEOUT);
        let request = client.post(url.as_str()).config().max_redirects(0).build();
        // These tell ntfy which fields to show.
        let mut request =
            request.header("X-Template", "yes").header("X-Title", "{{.title}}").header("X-Message", "{{.message}}");
        if !self.token.is_empty() {
            request = request.header("Authorization", format!("Bearer {}", self.token.expose()));
        }
        let host = url.host_str().unwrap_or_default();
        let reply = request
            .send_json(document(notice))
            .map_err(|error| Failure::passing(Secret::new(url.as_str()).scrub(&format!("{host}: {error}"))))?;
        if reply.status().is_success() {
            return Ok(());
        }
        let retry_after = reply.headers().get("Retry-After").and_then(|value| value.to_str().ok()?.parse().ok());
        // The body is left out: error pages tend to repeat the secret path.
        Err(Failure::of_status(reply.status().as_u16(), retry_after, format!("{host} answered {}", reply.status())))
    }
}

fn document(notice: &Notice) -> Value {
    let text = notice.text(LONGEST_TEXT);
    json!({
        "id": notice.id,
        "kind": notice.kind,
        "topicId": notice.topic_id,
        "runId": notice.run_id,
        "url": notice.url,
        "title": shorten(&notice.title, 250),
        "message": text.strip_prefix(&format!("{}\n\n", notice.title)).unwrap_or(&text),
        "artifactCount": notice.artifacts.len(),
        "artifacts": fitting(&notice.artifacts, LONGEST_LIST),
        "deleted": fitting(&notice.deleted, LONGEST_LIST),
        // Slack, where `<!channel>` would call everybody.
        "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "mrkdwn": false,
        // Discord, where only a fence turns Markdown off.
        "content": format!("```\n{}\n```", text.replace('`', "'")),
        "allowed_mentions": {"parse": []},
    })
}
