//! A run and its artifacts, as people read them.

use donegate_rules::items::Item;
use donegate_rules::unfinished;
use donegate_rules::verdict::{Outcome, State};

use super::ui::{self, inline, style};
use crate::api::{ArtifactView, RunDetail, RunSummary};

/// A few words on where a run stands.
pub fn standing(run: &RunSummary) -> String {
    let words = match run.outcome {
        Outcome::Live if run.breaker_tripped => "live, breaker tripped".to_owned(),
        Outcome::Live if run.consecutive_holds > 0 => {
            format!("live, held {} of {}", run.consecutive_holds, run.breaker_k)
        }
        _ => run.outcome_text.clone(),
    };
    match run.outcome {
        Outcome::Met => style(words).green().to_string(),
        Outcome::Live if run.unbuilt == 0 => words,
        Outcome::Live => style(words).yellow().to_string(),
        _ => style(words).red().bold().to_string(),
    }
}

/// Every artifact and every item, those that hold first.
pub fn artifacts(run: &RunDetail) -> String {
    let mut artifacts: Vec<_> = run.artifacts.iter().collect();
    artifacts.sort_by_key(|artifact| (!artifact.state.holds(), artifact.state == State::Advisory));
    let blind = run.blind_spot.iter().map(|cause| format!("\n  {} {}", style("cannot tell:").red(), inline(cause)));
    let (holding, settled): (Vec<_>, Vec<_>) = artifacts.into_iter().partition(|artifact| artifact.state.holds());
    let items = |holds| run.items.iter().filter(move |item| item.holds == holds).map(item_row);
    let rows = holding.into_iter().map(row).chain(items(true)).chain(settled.into_iter().map(row)).chain(items(false));
    let table = ui::table(&rows.collect::<Vec<_>>());
    table.lines().map(|line| format!("\n  {line}")).chain(blind).collect()
}

/// What is printed when a run is over, whoever ended it. Its last line is the outcome.
pub fn ending(run: &RunDetail) -> String {
    let RunSummary { topic_id, unbuilt, listed, checks, ceremony_checks, tests, judge, .. } = &run.summary;
    let mut text = artifacts(run);
    let has_no_test = checks.is_empty() && ceremony_checks.is_empty() && tests.is_none() && judge.is_none();
    if has_no_test && run.artifacts.iter().any(|artifact| artifact.state.holds() && !artifact.deleted) {
        text.push_str(
            "\nWith no checks and no judge, even a finished document or script stays unbuilt: use --check or --trust.",
        );
    }
    if *unbuilt > 0 {
        text.push_str("\n`donegate explain PATH` gives the evidence for each.");
    }
    if run.artifacts.iter().any(|artifact| artifact.deleted && artifact.state.holds()) {
        text.push_str(" `donegate restore PATH` brings back a deleted one.");
    }
    let outcome = Outcome::summarise(&standing(&run.summary), *unbuilt, *listed);
    format!("{text}\n{}", ui::ours(format_args!("{} {outcome}", inline(topic_id)))).trim_start_matches('\n').to_owned()
}

pub fn state(artifact: &ArtifactView) -> String {
    let state = style(artifact.state.to_string());
    match artifact.state {
        State::Unbuilt | State::AwaitingMerge => state.red(),
        State::Advisory | State::Declared => state.dim(),
        State::Landed | State::Verified | State::Ratified => state.green(),
    }
    .to_string()
}

fn item_row(item: &Item) -> Vec<String> {
    let state = if item.holds { style("unfinished").red() } else { style("listed").dim() };
    vec![state.to_string(), unfinished::item_in_full(item)]
}

fn row(artifact: &ArtifactView) -> Vec<String> {
    let deleted = if artifact.deleted { ", deleted" } else { "" };
    let evidence = artifact.evidence.first().filter(|_| artifact.unreviewed).map(|it| format!(" {}", inline(it)));
    let details = style(format!("({}{deleted}){}", artifact.class, evidence.unwrap_or_default())).dim();
    vec![state(artifact), format!("{} {details}", inline(&artifact.path))]
}
