use std::io::{IsTerminal, Read};
use std::time::Duration;

use donegate_rules::error::{Error, Result};
use donegate_rules::failure::tail;
use donegate_rules::verdict::Arrival;
use jiff::Timestamp;

use super::{Exit, ui};
use crate::agents::{ATTACHED_VARIABLE, Agent, Answer, Binding, Stop, Transcript};
use crate::api::{Claim, ServerStatus, Verdict};
use crate::client::{Client, within};
use crate::system::environment::enclosing_run;
use crate::system::files;

const LARGEST_INPUT: u64 = 16 << 20;
const LONGEST_MESSAGE: usize = 16 << 10;
/// How long a server that is merely busy takes, at most, to show that it is alive.
const SIGN_OF_LIFE: Duration = Duration::from_secs(4);
const STILL_CHECKING: &str = "checks-running: donegate is still checking this work, so it is not accepted yet. \
    Change nothing, and end your turn again to wait for the result.";

/// An agent's stop hook: make the done-claim, and hand a refusal back as its next instruction
///
/// Reads the agent's JSON on standard input and answers on standard output. Outside a run it allows the
/// stop at once. `donegate run` attaches it and `donegate init` installs it, so you rarely call it yourself.
#[derive(clap::Args)]
pub struct Args {
    agent: Agent,

    /// The run's id [default: the run that this process is under, else the one bound to the session]
    #[arg(long, value_name = "ID")]
    run: Option<String>,

    /// How long to wait for checks before holding the agent and asking it to stop again. Keep it below
    /// the hook's timeout [default: just below the agent's default timeout]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<u64>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let (began, mut input) = (Timestamp::now(), Vec::new());
        if !std::io::stdin().is_terminal() {
            // No verdict depends on the input, so a stop that cannot be read is still a stop.
            let _ = std::io::stdin().take(LARGEST_INPUT).read_to_end(&mut input);
        }
        let answer = self.answer(&input, began).unwrap_or_else(|error| {
            Answer::AllowAndTell(format!(
                "donegate let this stop through unchecked: {error}. What the run leaves unbuilt is reported when it ends."
            ))
        });
        if let Answer::AllowAndTell(message) = &answer {
            ui::note(message);
        }
        ui::out(self.agent.render(&answer));
        Ok(Exit::Done)
    }

    fn answer(&self, input: &[u8], began: Timestamp) -> Result<Answer> {
        let (stop, client) = (Stop::parse(&files::decode(input)), Client::new()?);
        let Some(run) = self.run(&stop, &client).filter(|_| !stop.is_pause) else {
            let cause = || format!("its input is over {} MiB, so its session is not known", LARGEST_INPUT >> 20);
            return if input.len() as u64 == LARGEST_INPUT { Err(Error::failed(cause())) } else { Ok(Answer::Allow) };
        };
        let last_words = stop.last_message.as_deref().map(|text| tail(text, LONGEST_MESSAGE).to_owned());
        let (mut conversation, notes, tokens) = match stop.transcript.as_deref().and_then(Transcript::read) {
            Some(Transcript { conversation, notes, tokens }) => (conversation, Some(notes), tokens),
            None => (String::new(), None, None),
        };
        // An agent may write its final message to the transcript only after its hooks have run.
        if let Some(words) = last_words.as_ref().filter(|words| !conversation.ends_with(*words)) {
            conversation = format!("{conversation}\nAgent: {words}").trim_start().to_owned();
        }
        let claim = Claim {
            run_id: Some(run),
            stop: Some(self.arrival(&stop, input, began)),
            last_words: last_words.or_else(|| conversation.rsplit_once("Agent: ").map(|(_, words)| words.to_owned())),
            transcript_tail: Some(conversation).filter(|it| !it.is_empty()),
            agent_notes: notes,
            tokens,
            verify_ready: true,
            ..Claim::default()
        };
        let asker = client.clone();
        let ask = move || asker.post_across_restart::<Verdict>("/autonomous/evaluate-completion", &claim);
        let limit = self.time_limit.map_or(self.agent.hook_time_limit(), Duration::from_secs);
        match within(limit, ask) {
            Some(verdict) => verdict.map(answer_to),
            // An agent that had to kill its hook would take that for consent.
            None => within(SIGN_OF_LIFE, move || client.without_starting().get::<ServerStatus>("/status"))
                .unwrap_or_else(|| {
                    Err(Error::failed("the server does not answer").hint("run `donegate service restart`"))
                })
                .map(|_| Answer::Hold(STILL_CHECKING.to_owned())),
        }
    }

    fn run(&self, stop: &Stop, client: &Client) -> Option<String> {
        let bound = || Binding::of(&client.home, stop.session.as_ref()?).run();
        match (&self.run, enclosing_run()) {
            (Some(run), _) => Some(run.clone()),
            (None, Some(run)) if std::env::var(ATTACHED_VARIABLE).is_ok_and(|attached| attached == run) => None,
            (None, run) => run.or_else(bound),
        }
    }

    fn arrival(&self, stop: &Stop, input: &[u8], began: Timestamp) -> Arrival {
        let digest = |parts: &[&[u8]]| crc32fast::hash(&parts.concat());
        let plugin = std::env::var_os("CLAUDE_PLUGIN_ROOT").unwrap_or_default();
        // The transcript grows between two stops that say the same words.
        let progress = || stop.transcript.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |file| file.len());
        Arrival {
            session: digest(&[stop.session.as_deref().unwrap_or_default().as_bytes()]),
            source: digest(&[self.agent.name().as_bytes(), plugin.as_encoded_bytes()]),
            content: self.run.is_none().then(|| digest(&[input, &progress().to_le_bytes()])),
            began: Some(began),
        }
    }
}

fn answer_to(verdict: Verdict) -> Answer {
    if verdict.wants_more_work() {
        Answer::Hold(verdict.reason)
    } else if verdict.met && verdict.scope_accretion.unbuilt.is_empty() {
        Answer::Allow
    } else {
        Answer::AllowAndTell(format!("donegate: {}", ui::lines(&verdict.reason)))
    }
}
