//! The command line: one file a command, each a client of the HTTP API.

mod ack;
mod approval;
mod attention;
mod check;
mod claim;
mod completions;
mod dashboard;
mod demo;
mod doctor;
mod end;
mod explain;
mod gate;
mod git_hook;
mod help;
mod hook;
mod init;
mod man;
mod notify;
mod override_gate;
mod pin;
mod plan;
mod prompt;
mod ratify;
mod registration;
mod report;
mod restore;
mod rounds;
mod run;
mod runs;
mod schema;
mod serve;
mod service;
mod setup;
mod start;
mod status;
mod stop;
mod supervise;
mod target;
mod telegram;
mod ui;
mod uninstall;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use donegate_rules::error::{Kind, Result};

const HELP_WIDTH: usize = 110;
const EXIT_CODES: &str = "Exit codes:
  0  done; for a claim, met; for a run, met and its command succeeded
  1  not met, or something failed
  2  bad usage or bad input
  3  work is left unbuilt";

/// Makes what a coding agent creates part of its completion bar.
#[derive(Parser)]
#[command(name = "donegate", version, after_help = EXIT_CODES, max_term_width = HELP_WIDTH)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Check(check::Args),
    Plan(plan::Args),
    Gate(gate::Args),
    Demo(demo::Args),
    Start(start::Args),
    Claim(claim::Args),
    Verify(verify::Args),
    End(end::Args),
    Stop(stop::Args),
    Status(status::Args),
    Runs(runs::Args),
    Attention(attention::Args),
    Explain(explain::Args),
    Restore(restore::Args),
    Dashboard(dashboard::Args),
    Ratify(ratify::Args),
    Override(override_gate::Args),
    Ack(ack::Args),
    Pin(pin::Args),
    Notify(notify::Args),
    Telegram(telegram::Args),
    Init(init::Args),
    Uninstall(uninstall::Args),
    Hook(hook::Args),
    GitHook(git_hook::Args),
    Doctor(doctor::Args),
    Serve(serve::Args),
    Service(service::Args),
    Completions(completions::Args),
    Man(man::Args),
    Schema(schema::Args),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadUsage = 2,
    Unbuilt = 3,
}

impl Exit {
    pub fn of_run(unbuilt: usize, succeeded: bool) -> Self {
        match (unbuilt, succeeded) {
            (1.., _) => Self::Unbuilt,
            (0, true) => Self::Done,
            (0, false) => Self::Failed,
        }
    }
}

pub fn main() -> ExitCode {
    // Only help needs the groups, so a hook does not wait for them.
    let cli = Cli::try_parse()
        .unwrap_or_else(|error| help::grouped(Cli::command()).try_get_matches().err().unwrap_or(error).exit());
    let exit = dispatch(cli.command).unwrap_or_else(|error| {
        ui::error(&error);
        if matches!(error.kind, Kind::BadInput | Kind::TooLarge) { Exit::BadUsage } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Run(args) => args.execute(),
        Command::Check(args) => args.execute(),
        Command::Plan(args) => args.execute(),
        Command::Gate(args) => args.execute(),
        Command::Demo(args) => args.execute(),
        Command::Start(args) => args.execute(),
        Command::Claim(args) => args.execute(),
        Command::Verify(args) => args.execute(),
        Command::End(args) => args.execute(),
        Command::Stop(args) => args.execute(),
        Command::Status(args) => args.execute(),
        Command::Runs(args) => args.execute(),
        Command::Attention(args) => args.execute(),
        Command::Explain(args) => args.execute(),
        Command::Restore(args) => args.execute(),
        Command::Dashboard(args) => args.execute(),
        Command::Ratify(args) => args.execute(),
        Command::Override(args) => args.execute(),
        Command::Ack(args) => args.execute(),
        Command::Pin(args) => args.execute(),
        Command::Notify(args) => args.execute(),
        Command::Telegram(args) => args.execute(),
        Command::Init(args) => args.execute(),
        Command::Uninstall(args) => args.execute(),
        Command::Hook(args) => args.execute(),
        Command::GitHook(args) => args.execute(),
        Command::Doctor(args) => args.execute(),
        Command::Serve(args) => args.execute(),
        Command::Service(args) => args.execute(),
        Command::Completions(args) => args.execute(),
        Command::Man(args) => args.execute(),
        Command::Schema(args) => args.execute(),
    }
}
