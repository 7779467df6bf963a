use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use donegate_rules::error::Result;
use donegate_rules::verdict::{Arrival, CommandEnd, Ending, Outcome};
use signal_hook::consts::SIGINT;

use super::registration::{self, Setup};
use super::rounds::Rounds;
use super::supervise::Supervisor;
use super::target::current_dir;
use super::ui::{self, say};
use super::{Exit, claim, end, report};
use crate::agents::{Attachment, Launch};
use crate::api::{Claim, Registration, RunSummary};
use crate::client::Client;
use crate::system::environment::RUN_VARIABLE;
use crate::system::files;
use crate::system::home::HOME_VARIABLE;
use crate::system::lease::{Holder, Lease};

/// In bytes; even decoded it fits into a condition.
const LONGEST_PROMPT: usize = 80 << 10;

/// Run an agent, hold it to its work, and report what it leaves unbuilt
///
/// Registers a run in this repository, runs the command on this terminal, makes the done-claim when it
/// exits, and ends the run. Exits 3 if work is left unbuilt, else 0 if the claim was met and the
/// command succeeded, 2 for bad usage, else 1.
///
/// `claude`, `codex` and `gemini` get a stop hook that holds them while they run. Their prompt is the default
/// condition, and their own CLI the default judge.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,

    /// While the claim is refused, start the command again, with the refusal on its standard input and in
    /// DONEGATE_HOLD
    #[arg(long = "loop")]
    again: bool,

    /// The agent, or any other command
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Args {
    pub fn execute(mut self) -> Result<Exit> {
        let (client, topic) = (Client::new()?, registration::mint_topic()?);
        client.home.create()?;
        let lease_file = tempfile::TempPath::try_from_path(Lease::named(&client.home, &topic)).ok();
        let _lease = Lease::take(&Lease::named(&client.home, &topic))?;
        let launch = Launch::recognise(&self.command);
        let folder = launch.as_ref().map_or_else(current_dir, |launch| launch.work_folder(&current_dir()?))?;
        let prompt = launch.as_ref().and_then(prompt_of);
        let condition_is_prompt = prompt.is_some() && self.setup.condition.is_none();
        self.setup.condition = self.setup.condition.or(prompt.clone());
        let registration = Registration {
            lease: Some(topic.clone()),
            condition_is_prompt,
            prompt: prompt.filter(|_| !condition_is_prompt),
            default_judge: launch.as_ref().map(Launch::judge),
            ..self.setup.registration(&client, topic, &folder)?
        };
        let registered = registration::register(&client, &registration)?;
        // Until here a signal simply ends this process, and the server ends the run with its lease.
        let supervisor = Supervisor::new()?;
        ui::note(registration::summary(&registered));
        supervisor.follow(&client, &registered.run);
        Holder::of_this_process(&registered.run.work_tree, Some(&registered.run_id))
            .sign(&Lease::named(&client.home, &registered.run.topic_id))?;

        let mut work = Work { client: &client, supervisor: &supervisor, run_id: &registered.run_id, end: None };
        let reason = work.carry_out(&self.command, launch.as_ref(), self.again.then(Rounds::default));
        let (asker, command, end_reason) = (client.clone(), work.end, *reason.as_ref().unwrap_or(&"failed"));
        let (run, left_inside) = supervisor.finish(&client, move || {
            let run = end::after_command(&asker, &registered.run, end_reason, command)?;
            end::inner_runs(&asker, &run).map(|left_inside| (run, left_inside))
        })?;
        drop(lease_file);
        let unbuilt = left_inside.iter().chain([&run]).map(|run| run.summary.unbuilt).sum();
        match reason {
            Err(error) if unbuilt == 0 => return Err(error),
            Err(error) => ui::error(&error),
            Ok(_) => mention_missed_holds(&run.summary, launch.as_ref()),
        }
        // What an inner run left decides the exit code, so it has the last line.
        [&run].into_iter().chain(&left_inside).for_each(|run| ui::note(report::ending(run)));
        Ok(Exit::of_run(unbuilt, run.summary.outcome == Outcome::Met))
    }
}

/// The command of a registered run.
struct Work<'a> {
    client: &'a Client,
    supervisor: &'a Supervisor,
    run_id: &'a str,
    /// How its last round ended, unless that was stopped.
    end: Option<CommandEnd>,
}

impl Work<'_> {
    /// Runs the command, with `rounds` for as long as its claim is refused. Returns why the run ends.
    fn carry_out(
        &mut self,
        words: &[OsString],
        launch: Option<&Launch>,
        rounds: Option<Rounds>,
    ) -> Result<&'static str> {
        let folder = current_dir()?;
        let attachment = launch.map(|launch| launch.attach(self.run_id, &folder)).transpose()?;
        for warning in attachment.iter().flat_map(|attachment| &attachment.warnings) {
            ui::warn(warning);
        }
        let mut command = attachment.as_ref().map_or_else(|| plain(words), Attachment::command);
        command.env(RUN_VARIABLE, self.run_id).envs(self.client.home.variable().map(|home| (HOME_VARIABLE, home)));
        rounds.iter().try_for_each(|rounds| rounds.first(&mut command))?;
        loop {
            self.end = None;
            let status = self.supervisor.run(&mut command).inspect_err(|_| self.end = Some(CommandEnd::NotStarted))?;
            // Ctrl-C reaches the command as soon as it reaches this process.
            let Some(status) = status.filter(|status| status.signal() != Some(SIGINT)) else {
                return Ok(self.supervisor.why_stopped());
            };
            let Some(code) = status.code() else {
                self.end = status.signal().map(CommandEnd::Signalled);
                return Ok(Ending::INTERRUPTED);
            };
            self.end = Some(CommandEnd::Exited(code));
            let (run_id, stop) = (Some(self.run_id.to_owned()), rounds.as_ref().map(|_| Arrival::default()));
            let (client, claim) = (self.client.clone(), Claim { run_id, stop, verify_ready: true, ..Claim::default() });
            let verdict = self.supervisor.unless_stopped(move || claim::claim(&client, &claim));
            let Some(verdict) = verdict.transpose()? else { return Ok(self.supervisor.why_stopped()) };
            let Some(rounds) = rounds.as_ref().filter(|_| verdict.wants_more_work()) else {
                // A hold is written for an agent that can still act; the list that follows is for the user.
                if !(verdict.scope_accretion.hold || verdict.ended || (verdict.met && code != 0)) {
                    // The same goes for what a met claim lists after its first line.
                    let first_line = verdict.reason.lines().next().filter(|_| verdict.met);
                    say(ui::lines(first_line.unwrap_or(&verdict.reason)));
                }
                verdict.notes.iter().for_each(|note| say(ui::lines(note)));
                return Ok(if verdict.met { Ending::MET } else { Ending::NOT_MET });
            };
            self.end.filter(|end| end.is_failure()).inspect(|end| say(format_args!("the command {end}")));
            say(format_args!("starting the command again with this:\n{}", ui::lines(&verdict.reason)));
            rounds.again(&mut command, &verdict.reason)?;
        }
    }
}

fn plain(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The agent's prompt, from its arguments or from a file on standard input, which is left unread for it.
fn prompt_of(launch: &Launch) -> Option<String> {
    let redirected = || {
        let mut bytes = vec![0; LONGEST_PROMPT];
        let length = rustix::io::pread(std::io::stdin(), &mut bytes[..], 0).ok()?;
        Some(files::decode(&bytes[..length]))
    };
    launch.prompt().or_else(redirected).filter(|prompt| !prompt.trim().is_empty())
}

/// Says so where no stop of the agent's was ever put to the gate.
fn mention_missed_holds(run: &RunSummary, launch: Option<&Launch>) {
    match launch.map(Launch::agent) {
        _ if run.stops > 0 || run.command != Some(CommandEnd::Exited(0)) => {}
        Some(agent) => say(format_args!(
            "the stop hook never fired at the end of a turn, so {agent} was not held. If it did finish one, see \
             that its hooks are on, or add --loop"
        )),
        None if run.unbuilt > 0 => say("with --loop, the command would have been sent back to build these"),
        None => {}
    }
}
