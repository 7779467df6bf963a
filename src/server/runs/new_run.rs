//! Reads a registration into a run.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use donegate_rules::error::{Error, Result};
use donegate_rules::items::may_be_plan;
use donegate_rules::secret::Scrubber;
use donegate_rules::verdict::declared::{PathReader, possible_paths};
use donegate_rules::verdict::run::Holds;
use donegate_rules::verdict::{Class, Classes, Run, Stops, Territory};
use donegate_watchers::{Checkout, NEST, names};
use jiff::Timestamp;

use super::Runs;
use super::items::Brief;
use super::records::RUNS;
use crate::api::Registration;
use crate::config::Settings;
use crate::system::lease::Lease;

const MAX_NAME_BYTES: usize = 256;
const MAX_CONDITION_BYTES: usize = 256 << 10;

impl Runs {
    /// The run, what it is asked to do, and whether its end was clamped.
    pub(super) fn new_run(
        &self,
        request: &Registration,
        home: Checkout,
        settings: &Settings,
        classes: &Classes,
    ) -> Result<(Run, Brief, bool)> {
        let now = Timestamp::now();
        let longest = Duration::from_millis(settings.autonomous_sessions.max_duration_ms.get());
        let latest = now.saturating_add(longest).unwrap_or(Timestamp::MAX);
        let work_dir = request.work_dir.canonicalize().unwrap_or_else(|_| home.work_tree.clone());
        let subfolder = work_dir.strip_prefix(&home.work_tree).unwrap_or(Path::new(""));
        let reader = PathReader { work_tree: &home.work_tree, work_dir: &request.work_dir, subfolder };
        let parent = request.parent_run_id.as_ref().map(|id| self.store.get(&RUNS, id)).transpose()?.flatten();
        let brief = Brief::read(request, &reader, &settings.items.listed)?;
        let (mut declared, mut prompted) = declared(request, &reader, classes)?;
        let given = brief.taken_on();
        // A run inside another declares nothing new, and what a run must carry out is not spared for being named.
        declared.retain(|path| parent.as_ref().is_none_or(|parent| parent.declared.contains(path)));
        declared.retain(|path| !request.handed_on.contains(path) && !given.iter().any(|plan| plan.path == *path));
        prompted.retain(|path| declared.contains(path));
        let agent_homes = settings.agent_homes.iter().filter_map(|folder| folder.canonicalize().ok());
        let nests = agent_homes.chain([home.work_tree.clone()]).filter(|_| !request.confined).map(|it| it.join(NEST));
        let nests = nests.map(|nest| nest.canonicalize().unwrap_or(nest));
        let terms = self.terms(request, &home, subfolder, settings)?;
        let scrubber = Scrubber::default().with_environment(request.environment.iter().flatten());
        let run = Run {
            id: format!("{}-{}", now.strftime("%Y%m%d-%H%M%S"), crate::system::random::hex(4)?),
            topic: request.topic_id.0.clone(),
            session: request.session_id.clone().filter(|session| !session.trim().is_empty()),
            condition: scrubber.scrub(&request.condition),
            work_dir,
            territory: Territory { nests: nests.collect(), home, confined: request.confined, bystanders: Vec::new() },
            start_commit: None,
            started_at: request.started_at.map_or(now, |started_at| started_at.min(now)),
            end_at: request.end_at.map_or(latest, |end_at| end_at.min(latest)),
            declared,
            prompted,
            drafts: request.drafts && parent.is_none_or(|parent| parent.drafts),
            classes: settings.classes.clone(),
            breaker_k: settings.breaker_k(),
            terms,
            has_remote: false,
            pushes_unseen: false,
            lease: request.lease.clone(),
            reported_by_owner: request.reported_by_owner,
            gate_enabled: settings.gate().enabled,
            holds: Holds::default(),
            stops: Stops::default(),
            refusals: 0,
            ratifications: 0,
            tripped_on: None,
            met: None,
            unbuilt: 0,
            events: 0,
            ending: None,
            outlived: false,
            command: None,
            last_words: None,
            tokens: Default::default(),
            listed: 0,
            last_failure: None,
        };
        Ok((run, brief, request.end_at.is_some_and(|end_at| end_at > latest)))
    }
}

/// All that is declared, and those of them that only the agent's prompt names.
fn declared(
    request: &Registration,
    reader: &PathReader,
    classes: &Classes,
) -> Result<(BTreeSet<String>, BTreeSet<String>)> {
    let (mut declared, mut prompted) = (BTreeSet::new(), BTreeSet::new());
    let is_markdown = |path: &String| path.to_lowercase().ends_with(".md");
    let named_in = |text| possible_paths(text).flat_map(|word| reader.meanings(word));
    if !request.condition_is_prompt {
        declared = reader.spelt_out(&request.condition, classes);
        // A plan may be anywhere.
        declared.extend(named_in(&request.condition).filter(|path| is_markdown(path) && may_be_plan(path)));
    }
    if let Some(prompt) = request.prompt.as_ref().or(request.condition_is_prompt.then_some(&request.condition)) {
        let is_document = |path: &String| classes.of(path).is_some_and(Class::is_document) || may_be_plan(path);
        let is_new = |path: &String| !names::on_disk(reader.work_tree, path).exists();
        prompted.extend(named_in(prompt).filter(|path| is_document(path) && is_new(path)));
    }
    for path in request.declared_deliverables.iter().filter(|path| names_a_file(&request.work_dir, path)) {
        let mut meanings = reader.meanings(path);
        if meanings.is_empty() {
            let error = Error::bad_input(format!("the declared path {path:?} is no file inside the work tree"));
            return Err(error.hint("write it from the top of the repository, such as docs/specs/plan.md"));
        }
        if meanings.iter().any(|meaning| classes.of(meaning).is_some()) {
            meanings.retain(|meaning| classes.of(meaning).is_some());
        }
        declared.extend(meanings);
    }
    Ok((&declared | &prompted, &prompted - &declared))
}

/// A folder or a pattern declares nothing, and must not be shown as if it did.
fn names_a_file(work_dir: &Path, path: &str) -> bool {
    !(path.ends_with('/') || path.contains('*') || work_dir.join(path).is_dir())
}

pub(super) fn validate(request: &Registration) -> Result<()> {
    let (cause, hint) = if request.topic_id.0.trim().is_empty() || request.topic_id.0.len() > MAX_NAME_BYTES {
        (format!("`topicId` must have 1 to {MAX_NAME_BYTES} bytes"), "name the run's topic")
    } else if request.session_id.as_ref().is_some_and(|session| session.len() > MAX_NAME_BYTES) {
        (format!("`sessionId` is over {MAX_NAME_BYTES} bytes"), "send the agent's session id")
    } else if request.condition.trim().is_empty() || request.condition.len() > MAX_CONDITION_BYTES {
        (
            format!("`condition` must have 1 to {MAX_CONDITION_BYTES} bytes"),
            "say what must be true when the run is done",
        )
    } else if !request.work_dir.is_absolute() {
        (format!("`workDir` {:?} is not a full path", request.work_dir), "start it with /")
    } else if request.end_at.is_some_and(|end_at| end_at <= Timestamp::now()) {
        ("`endAt` is in the past".into(), "send a later time, or none")
    } else if request.lease.as_ref().is_some_and(|lease| !Lease::is_name(lease)) {
        ("`lease` is no plain file name".into(), "use letters, digits, - and _")
    } else {
        return Ok(());
    };
    Err(Error::bad_input(cause).hint(hint))
}
