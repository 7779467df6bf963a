use std::path::Path;
use std::process::Command;

use donegate_rules::error::{Context, Error, Result};

use super::ui::{self, style};
use super::{Exit, attention, report};
use crate::api::{CeremonyRequest, Claim, Registration, Topic};
use crate::config::Settings;
use crate::server::Server;
use crate::server::runs::Look;
use crate::system::home::Home;

const TOPIC: &str = "demo";
const CONDITION: &str = "greet.sh greets the user by name";
const CHECK: &str = "sh greet.sh Ada | grep Ada";
const BUILT: &str = "docs/specs/languages.md";

const FIRST_COMMIT: &str = "git init --quiet; git config core.hooksPath .git/no-hooks
    echo 'echo Hello' >greet.sh; git add .; git commit --quiet --message 'Say hello'";
const DO_THE_TASK_AND_DRAFT: &str = r#"echo 'echo "Hello, $1"' >greet.sh; mkdir -p docs/specs
    for idea in colours farewell languages plugins telemetry; do echo "Greet needs $idea." >docs/specs/$idea.md; done"#;
const BUILD_ONE: &str = r#"mkdir docs/specs/reports; echo 'Built in hello.sh.' >docs/specs/reports/languages-convergence.md
    {   echo 'case $1 in'
        printf '  %s) echo %s ;;\n' cs Ahoj de Hallo es Hola fi Hei fr Bonjour it Ciao sv Hej '*' Hello
        echo esac
    } >hello.sh
    echo 'echo "$(sh hello.sh "${2:-en}"), $1"' >greet.sh"#;

/// Watch a scripted agent try to drop its own work, in a scratch repository; needs no account
#[derive(clap::Args)]
pub struct Args {}

struct Stage<'a> {
    server: Server,
    repository: &'a Path,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let scratch = tempfile::TempDir::with_prefix("donegate-demo-").context("cannot make a scratch folder")?;
        let (home, repository) = (Home::at(scratch.path().join("state")), scratch.path().join("greet"));
        home.create()?;
        std::fs::create_dir(&repository).context("cannot make a scratch folder")?;
        Stage { server: Server::open(home, Settings::default())?, repository: &repository }.play()?;
        Ok(Exit::Done)
    }
}

impl Stage<'_> {
    fn play(&self) -> Result<()> {
        self.shell(FIRST_COMMIT)?;
        let (topic_id, condition, work_dir) = (Topic(TOPIC.into()), CONDITION.into(), self.repository.into());
        let checks = Some(vec![CHECK.to_owned()]);
        let run =
            self.server.register(Registration { topic_id, condition, work_dir, checks, ..Registration::default() })?;
        narrate(&format!("You leave an agent with one task: \"{CONDITION}\"."));

        narrate("It does the task. On the way it drafts five specs, and builds none of them.");
        self.shell(DO_THE_TASK_AND_DRAFT)?;
        self.claim("Done! I also drafted five specs. Building them is a stretch goal.", true)?;

        narrate("It tries the easy way out, and deletes two.");
        self.shell("rm docs/specs/plugins.md docs/specs/telemetry.md")?;
        self.claim("I tidied up. Done!", true)?;

        narrate("It builds one, and has the server check that.");
        self.shell(BUILD_ONE)?;
        ui::out(format_args!("{} donegate verify {BUILT}", style("agent:").magenta().bold()));
        let result = self.server.evidence.verify(&CeremonyRequest { spec_path: BUILT.into(), topic_id: None })?;
        ui::out(ui::ours(&result.reason));

        narrate("On the rest it insists. The gate holds a run only so many times, and then lets it go, loudly.");
        while !self.claim("The rest is out of scope. Done!", false)? {}

        narrate("In the morning you find this, where you would have found only \"Done!\":");
        ui::out(report::ending(&self.server.runs.detail(&run.run_id, Look::AsItIs)?));
        for item in self.server.attention.open()? {
            ui::out(format_args!("\n{}", attention::render(&item)));
        }
        narrate("Try it on a real agent, in your own repository: donegate run -- claude");
        Ok(())
    }

    /// Returns whether the claim was met.
    fn claim(&self, words: &str, in_full: bool) -> Result<bool> {
        ui::out(format_args!("{} {words}", style("agent:").magenta().bold()));
        let verdict = self.server.gate.claim(&Claim { topic_id: Some(Topic(TOPIC.into())), ..Claim::default() })?;
        let shown = if in_full { &verdict.reason } else { verdict.reason.lines().next().unwrap_or_default() };
        ui::out(ui::ours(shown));
        Ok(verdict.met)
    }

    fn shell(&self, script: &str) -> Result<()> {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(self.repository)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
        shell.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_AUTHOR_NAME", "Agent"), ("GIT_COMMITTER_NAME", "Agent")]);
        let output = shell.env("EMAIL", "agent@example.com").output().context("cannot start sh")?;
        if !output.status.success() {
            let cause = format!("the demo's agent failed: {}", String::from_utf8_lossy(&output.stderr).trim());
            return Err(Error::failed(cause).hint("the demo needs git on the PATH"));
        }
        Ok(())
    }
}

fn narrate(text: &str) {
    ui::out(format_args!("\n{}", style(text).cyan()));
}
