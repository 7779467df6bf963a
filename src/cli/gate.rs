use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Command;
use std::time::Duration;

use donegate_rules::error::Result;
use donegate_rules::failure::{Classifier, Ending};

use super::target::current_dir;
use super::{Exit, ui};
use crate::config::Settings;
use crate::system::home::Home;
use crate::system::job::Job;

const NOT_FOUND: i32 = 127;

/// Run a command, and say whether its failure is the environment's or the code's
///
/// The command's output passes through. If it fails, the last line of standard output is FAILCLASS=infra or
/// FAILCLASS=check-failed, and the exit status is the command's. It needs no server.
#[derive(clap::Args)]
pub struct Args {
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let folder = current_dir()?;
        let project = donegate_watchers::discover(&folder).map_or(folder, |checkout| checkout.work_tree);
        let settings = Settings::of_project(&Home::locate()?, &project)?.plans;
        let classifier = || Classifier::new(&settings.infra_signatures);
        let mut stdout = Relay { stream: io::stdout(), classifier: classifier(), line_is_open: false };
        let mut stderr = Relay { stream: io::stderr(), classifier: classifier(), line_is_open: false };
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        let job = Job::new(command, Duration::from_millis(settings.gate_timeout_ms));
        let ending = job.stdout_to(&mut stdout).copy_to(&mut stderr).run().ending;
        let Some(class) = stdout.classifier.with(stderr.classifier).finish(&ending) else { return Ok(Exit::Done) };
        if !matches!(ending, Ending::Exited(_)) {
            ui::note(format_args!("donegate: {} {ending}", self.command[0].display()));
        }
        ui::out(format_args!("{}FAILCLASS={class}", if stdout.line_is_open { "\n" } else { "" }));
        // With the command's own status, a plan that has this as its gate comes to the same class.
        match ending {
            Ending::Exited(code) => std::process::exit(code),
            Ending::NotStarted(_) => std::process::exit(NOT_FOUND),
            _ => Ok(Exit::Failed),
        }
    }
}

/// Passes one stream on, and has it read, even once its reader has gone.
struct Relay<'a, W> {
    stream: W,
    classifier: Classifier<'a>,
    line_is_open: bool,
}

impl<W: Write> Write for Relay<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.line_is_open = !bytes.ends_with(b"\n");
        let _ = self.stream.write_all(bytes).and_then(|()| self.stream.flush());
        self.classifier.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
