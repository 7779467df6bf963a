//! GitLab, 15.7 and later.

use donegate_rules::error::{Kind, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::{self, Api, field, segment};
use super::interface::{Forge, Labelling, Merged, Proposal, PullDiff};
use crate::server::evidence::change::ChangedFile;

/// Many releases answer 500 when asked for more diffs at once.
const DIFFS_A_PAGE: u32 = 30;
const MAINTAINER: u64 = 40;
/// GitLab takes 1,048,576 characters.
const LONGEST_BODY: usize = 500_000;

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    /// Not every way of merging records it.
    merged_at: Option<Timestamp>,
    source_branch: String,
    target_branch: String,
    sha: Option<String>,
}

#[derive(Deserialize)]
struct File {
    old_path: String,
    new_path: String,
    a_mode: Option<String>,
    b_mode: Option<String>,
    new_file: bool,
    renamed_file: bool,
    deleted_file: bool,
    /// Empty for a large change too.
    diff: Option<String>,
}

/// Anything in the history of a merge request.
#[derive(Deserialize)]
struct Event {
    created_at: Timestamp,
    #[serde(flatten)]
    fields: Value,
}

pub struct GitLab<'a> {
    api: Api<'a>,
    project: String,
}

fn project(name: &str) -> String {
    format!("projects/{}", segment(name))
}

impl<'a> GitLab<'a> {
    pub fn new(api: Api<'a>) -> Self {
        Self { project: project(&api.location.hosted.repository), api }
    }

    /// `query` ends in `?` or `&`.
    fn list<T: DeserializeOwned>(&self, query: &str) -> Result<Vec<T>> {
        self.api.list(&format!("{}/merge_requests{query}per_page=100", self.project))
    }

    fn is_a_maintainer(&self, user: &Value) -> Result<bool> {
        match self.api.get::<Value>(&format!("{}/members/all/{}", self.project, user["id"])) {
            Err(error) if error.kind == Kind::NotFound => Ok(false),
            member => Ok(member?["access_level"].as_u64() >= Some(MAINTAINER)),
        }
    }
}

impl Forge for GitLab<'_> {
    fn default_branch(&self) -> Result<String> {
        field(&self.api.get(&self.project)?, "default_branch")
    }

    fn merged_since(&self, since: Timestamp) -> Result<Vec<Merged>> {
        let after = segment(&format!("{since:.0}"));
        let mut requests: Vec<MergeRequest> =
            self.list(&format!("?state=merged&updated_after={after}&order_by=updated_at&sort=desc&"))?;
        requests.retain(|request| request.merged_at.is_none_or(|time| time.as_second() >= since.as_second()));
        let default_branch = (!requests.is_empty()).then(|| self.default_branch()).transpose()?;
        let merged = |request: MergeRequest| Merged {
            number: request.iid,
            url: request.web_url,
            branch: request.source_branch,
            head: request.sha.unwrap_or_default(),
            targets_default_branch: default_branch.as_ref() == Some(&request.target_branch),
            target: request.target_branch,
        };
        Ok(requests.into_iter().map(merged).collect())
    }

    fn diff(&self, number: u64) -> Result<PullDiff> {
        let mut diff = PullDiff::default();
        let query = format!("{}/merge_requests/{number}/diffs?per_page={DIFFS_A_PAGE}", self.project);
        for file in self.api.list::<File>(&query)? {
            let text = file.diff.unwrap_or_default();
            let hunks = text.lines().skip_while(|line| !line.starts_with("@@"));
            let lines = hunks.filter(|line| line.starts_with(['+', '-'])).count() as u64;
            let is_only_its_mode =
                text.is_empty() && file.a_mode != file.b_mode && !file.new_file && !file.renamed_file;
            if !is_only_its_mode && !file.deleted_file {
                diff.written.push(file.new_path.clone());
            }
            if text.is_empty() && !file.renamed_file {
                diff.uncounted.push(file.new_path.clone());
            }
            let renamed_from = file.renamed_file.then_some(file.old_path);
            diff.files.push(ChangedFile { path: file.new_path, renamed_from, lines });
        }
        Ok(diff)
    }

    fn commits(&self, number: u64) -> Result<Vec<String>> {
        self.list(&format!("/{number}/commits?"))?.iter().map(|commit| field(commit, "id")).collect()
    }

    fn file(&self, commit: &str, path: &str) -> Result<(String, Vec<u8>)> {
        let path = format!("{}/repository/files/{}?ref={commit}", self.project, segment(path));
        api::file(&self.api.get(&path)?, "blob_id")
    }

    fn propose(&self, &Proposal { home, branch, base, text }: &Proposal<'_>) -> Result<String> {
        let id_of = |project: &str| self.api.get::<Value>(project).map(|it| it["id"].clone());
        let (source, target) = (id_of(&project(home))?, id_of(&self.project)?);
        let open: Vec<Value> = self.list(&format!("?state=opened&source_branch={}&", segment(branch)))?;
        let mut request = json!({
            "title": format!("{}{}", if text.is_draft { "Draft: " } else { "" }, text.title),
            "description": without_quick_actions(&text.body[..text.body.floor_char_boundary(LONGEST_BODY)]),
        });
        let answer = if let Some(open) = open.iter().find(|open| open["source_project_id"] == source) {
            self.api.send("PUT", &format!("{}/merge_requests/{}", self.project, open["iid"]), &request)?
        } else {
            (request["source_branch"], request["target_branch"]) = (json!(branch), json!(base));
            request["target_project_id"] = target;
            self.api.send("POST", &format!("{}/merge_requests", project(home)), &request)?
        };
        field(&answer, "web_url")
    }

    fn labelling(&self, number: u64, label: &str) -> Result<Option<Labelling>> {
        let history = |of: &str| self.list::<Event>(&format!("/{number}/{of}?"));
        let events = history("resource_label_events")?.into_iter().filter(|it| it.fields["label"]["name"] == label);
        let Some(event) = events.max_by_key(|it| it.created_at).filter(|it| it.fields["action"] == "add") else {
            return Ok(None);
        };
        let user = &event.fields["user"];
        let request: Value = self.api.get(&format!("{}/merge_requests/{number}", self.project))?;
        let earlier = history("versions")?.into_iter().filter(|it| it.created_at < event.created_at);
        let changes_base = |note: &Event| {
            let says_so = note.fields["body"].as_str().is_some_and(|it| it.contains("target branch from"));
            says_so && note.fields["system"] == true && note.created_at >= event.created_at
        };
        Ok(Some(Labelling {
            by: field(user, "username")?,
            is_by_the_author: user["id"] == request["author"]["id"],
            is_by_a_bot: self.api.get::<Value>(&format!("users/{}", user["id"]))?["bot"] == true,
            is_by_a_maintainer: self.is_a_maintainer(user)?,
            head: earlier.max_by_key(|it| it.created_at).map(|it| field(&it.fields, "head_commit_sha")).transpose()?,
            base_has_changed: history("notes")?.iter().any(changes_base),
        }))
    }
}

/// GitLab obeys a line of a description that starts with a slash, such as `/merge`. It drops carriage returns first.
fn without_quick_actions(text: &str) -> String {
    let defused = |line: &str| if line.starts_with('/') { format!("\u{200b}{line}") } else { line.to_owned() };
    text.replace('\r', "").split_inclusive('\n').map(defused).collect()
}

#[test]
fn no_line_of_a_description_is_a_command() {
    assert_eq!(without_quick_actions("/merge\r\na/b\n\r/close"), "\u{200b}/merge\na/b\n\u{200b}/close");
}
