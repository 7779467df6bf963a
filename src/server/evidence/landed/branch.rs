//! Looks for artifacts in the first-parent commits of a remote's default branch.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use donegate_rules::error::Result;
use donegate_rules::items::is_docs;

use super::edits::{Edits, Version};
use super::mirror::Mirror;
use super::{Findings, Question, Via, Visit};
use crate::server::evidence::blobs::Blobs;
use crate::server::evidence::change::real_lines;
use crate::server::evidence::log::{self, Commit, Entry, RAW_LOG, parse_raw_log};
use crate::system::git::Git;

/// Paths, each with a blob.
type Files<'a> = BTreeSet<(&'a String, &'a String)>;

pub fn search(visit: &Visit<'_>, scratch: &Path, findings: &mut Findings<'_>) -> Result<()> {
    let mirror = Mirror::fetch(visit, scratch)?;
    let mut commits = mirror.commits()?;
    for Commit { entries, time, .. } in &mut commits {
        entries
            .retain(|it| it.writes() && findings.about(&it.path).is_some() && is_since_registration(visit, *time, it));
    }
    commits.retain(|commit| !commit.entries.is_empty());
    if commits.is_empty() {
        return Ok(());
    }

    let paths: BTreeSet<_> = commits.iter().flat_map(|commit| &commit.entries).map(|entry| &*entry.path).collect();
    let mut edits = visit.local_edits(paths.clone());
    edits.learn(log::edits(mirror.log_of_all(), paths.clone())?);
    weigh(&mirror, &commits, &own_versions(&mirror.git, &commits, &edits, findings)?, findings)?;
    // A reviewer may have rewritten it while squashing, or before that, on its branch.
    if findings.has_met_strangers() {
        let mut files = with_the_runs_code(visit, &mirror, &commits)?;
        files.retain(|(path, _)| findings.about(path).is_some_and(|question| !question.has_namesake));
        weigh(&mirror, &commits, &files, findings)?;
    }
    if findings.has_met_strangers() {
        mirror.fetch_branches()?;
        edits.learn(log::edits(mirror.log_of_all(), paths.clone())?);
        weigh(&mirror, &commits, &own_versions(&mirror.git, &commits, &edits, findings)?, findings)?;
    }
    Ok(())
}

fn weigh(mirror: &Mirror, commits: &[Commit], own: &Files<'_>, findings: &mut Findings<'_>) -> Result<()> {
    for commit in commits {
        let via = Via::Commit { id: commit.id.clone() };
        let (ours, theirs): (Vec<_>, Vec<_>) = commit.entries.iter().partition(|entry| own.contains(&file(entry)));
        theirs.iter().for_each(|entry| findings.meet_stranger(&via, &entry.path));
        let written: Vec<_> = ours.iter().filter_map(|entry| findings.about(&entry.path)).collect();
        if !written.is_empty() {
            findings.weigh(via, &written, &real_lines(&mirror.git, &mirror.diff(commit)?, &commit.id, &commit.id)?);
        }
    }
    Ok(())
}

/// The files in `commits` that are the run's artifacts.
fn own_versions<'a>(git: &Git, commits: &'a [Commit], edits: &Edits, findings: &Findings<'_>) -> Result<Files<'a>> {
    let mut by_artifact: BTreeMap<&str, (&Question, Vec<&Entry>)> = BTreeMap::new();
    for entry in commits.iter().flat_map(|commit| &commit.entries) {
        let Some(question) = findings.about(&entry.path) else { continue };
        by_artifact.entry(&question.path).or_insert((question, Vec::new())).1.push(entry);
    }
    let drafted = by_artifact.values().flat_map(|(question, _)| &question.versions);
    let landed = by_artifact.values().flat_map(|(_, entries)| entries).map(|entry| &entry.new_blob);
    let blobs = Blobs::load(git, &landed.chain(drafted).cloned().collect::<Vec<_>>())?;

    let mut own = BTreeSet::new();
    for (question, entries) in by_artifact.values() {
        let landed = entries.iter().map(|it| Version { blob: &it.new_blob, content: blobs.content(&it.new_blob) });
        let grown = edits.grown_from(&question.drafts(&blobs), &landed.collect::<Vec<_>>());
        own.extend(entries.iter().filter(|it| grown.contains(&*it.new_blob)).map(|it| file(it)));
    }
    Ok(own)
}

/// The files of those `commits` that also bring the run's code: a file as it committed it, or most of its new lines.
fn with_the_runs_code<'a>(visit: &Visit<'_>, mirror: &Mirror, commits: &'a [Commit]) -> Result<Files<'a>> {
    let own = parse_raw_log(&log::of(visit.git, visit.inquiry.commits, &RAW_LOG).unwrap_or_default());
    let (mut files, whole) = (Files::new(), mirror.commits()?);
    for commit in commits {
        let landed = code(whole.iter().filter(|it| it.id == commit.id));
        let mut ours = code(&own);
        ours.retain(|ours| landed.iter().any(|it| it.path == ours.path));
        let is_alike = || -> Result<bool> {
            let (landed_lines, our_lines) = (new_lines(&mirror.git, &landed)?, new_lines(visit.git, &ours)?);
            let landed = Version { blob: &landed[0].new_blob, content: &landed_lines };
            Ok(landed.resembles(&Version { blob: &ours[0].new_blob, content: &our_lines }))
        };
        if !ours.is_empty() && (ours.iter().any(|ours| landed.iter().any(|it| file(it) == file(ours))) || is_alike()?) {
            files.extend(commit.entries.iter().map(file));
        }
    }
    Ok(files)
}

fn code<'a>(commits: impl IntoIterator<Item = &'a Commit>) -> Vec<&'a Entry> {
    commits.into_iter().flat_map(|commit| &commit.entries).filter(|it| it.writes() && !is_docs(&it.path)).collect()
}

/// The lines that these edits brought. Two people's edits of one long file leave most of it alike.
fn new_lines(git: &Git, entries: &[&Entry]) -> Result<Vec<u8>> {
    let names: Vec<_> = entries.iter().flat_map(|it| [it.old_blob.clone(), it.new_blob.clone()]).collect();
    let blobs = Blobs::load(git, &names)?;
    let lines = |blob| blobs.content(blob).split(|byte| *byte == b'\n');
    let new = entries.iter().flat_map(|entry| {
        let old: HashSet<_> = lines(&entry.old_blob).collect();
        lines(&entry.new_blob).filter(move |line| !old.contains(line))
    });
    Ok(new.collect::<Vec<_>>().join(&b'\n'))
}

fn file(entry: &Entry) -> (&String, &String) {
    (&entry.path, &entry.new_blob)
}

/// The baseline misses what had landed and was not yet fetched. A date proves nothing either way, so a
/// commit that looks older still counts where it holds content that a local branch has had since.
fn is_since_registration(visit: &Visit<'_>, time: i64, entry: &Entry) -> bool {
    let on_local_branch = || {
        let objects = ["--objects", "--missing=allow-any", "--full-history", "--", &entry.path];
        visit.since_registration("rev-list").args(objects).text().is_ok_and(|it| it.contains(&entry.new_blob))
    };
    time >= visit.inquiry.remotes.taken.as_second() || on_local_branch()
}
