//! Whom the server asks or tells: remotes and their forges, the judge, and the notice channels.

use std::path::Path;

use donegate_rules::error::Result;
use donegate_watchers::Checkout;

use super::Finding;
use crate::api::{ChannelList, ChannelStatus};
use crate::config::Settings;
use crate::server::evidence::judge::{Facts, Judge, Prompt};
use crate::server::evidence::landed::{Inquiry, Landings, NETWORK_BUDGET, Question, Remotes};
use crate::system::environment;
use crate::system::job::Cancel;

/// Asks about an artifact that is nowhere, as a claim would about one that was pushed.
pub fn forge(checkout: &Checkout, settings: &Settings, scratch: &Path) -> Result<Vec<Finding>> {
    let env = &environment::current();
    let remotes = &Remotes::snapshot(&checkout.work_tree, &checkout.common_dir, env)?;
    if remotes.is_empty() {
        return Ok(vec![Finding::ok("forge", "there is no remote, so work is cleared by `donegate verify`")]);
    }
    let questions = &[Question { path: "docs/specs/donegate-doctor.md".into(), ..Question::default() }];
    let inquiry = Inquiry {
        remotes,
        questions,
        commits: &Default::default(),
        env,
        forges: &settings.forges,
        budget: NETWORK_BUDGET,
    };
    let problems = Landings::new(scratch.join("remotes")).ask(&inquiry).problems;
    if problems.is_empty() {
        return Ok(vec![Finding::ok("forge", "the project's remote answers, and so does its forge, if one was found")]);
    }
    let remedy = "make `git fetch` work without a prompt; give a forge its token under `forges` in the server's file";
    Ok(problems.into_iter().map(|problem| Finding::fault("forge", problem, remedy)).collect())
}

/// Puts one question to the judge. Either ruling shows that it works.
pub fn judge(settings: &Settings) -> Finding {
    let Some(settings) = &settings.judge else {
        return Finding::ok("judge", "none is configured; `run` of a known agent uses that agent's own CLI");
    };
    let facts = Facts { condition: "Nothing: this only tests that the judge answers.".into(), ..Facts::default() };
    let env = &environment::for_judge(Some(&environment::current()));
    match (Judge { settings, env, cancel: &Cancel::default(), scrubber: &Default::default() })
        .ask(Prompt::completion(&facts, ""))
    {
        Ok(_) => Finding::ok("judge", format!("`{}` answers", settings.describe())),
        Err(error) => {
            Finding::of_error("judge", error, "mend `judge` in the server's file; until then it refuses claims")
        }
    }
}

/// `tried` says that each channel has just been sent a notice.
pub fn channels(list: &ChannelList, tried: bool) -> Vec<Finding> {
    if list.channels.is_empty() {
        let remedy = "`donegate telegram setup`, or add `email` or `webhook` to the server's file";
        return vec![Finding::note(
            "channels",
            "none is configured, so nothing reaches you while you are away",
            remedy,
        )];
    }
    let finding = |ChannelStatus { channel, pending, delivered, problem, .. }: &ChannelStatus| match problem {
        Some(problem) => Finding::fault(
            "channels",
            format!("{channel}: {problem}"),
            format!("mend `{channel}` in the server's file, and try it with `donegate notify test`"),
        ),
        None if tried => Finding::ok("channels", format!("{channel} took a test notice")),
        None if *delivered == 0 => Finding::note(
            "channels",
            format!("{channel} has delivered nothing yet"),
            "`donegate doctor --notify` tries it",
        ),
        None => Finding::ok("channels", format!("{channel}: {delivered} delivered, {pending} waiting")),
    };
    list.channels.iter().map(finding).collect()
}
