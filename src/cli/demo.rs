use std::path::Path;
use std::process::Command;

use donegate_rules::error::{Context, Error, Result};

use super::ui::{self, style};
use super::{Exit, attention, report};
use crate::api::{Claim, Registration, Topic};
use crate::config::Settings;
use crate::server::Server;
use crate::server::runs::Look;
use crate::system::home::Home;

const TOPIC: &str = "demo";
const CONDITION: &str = "greet.sh greets and takes leave by name, in three languages";
const CHECK: &str = "sh greet.sh Ada | grep Ada";

const FIRST_COMMIT: &str = "git init --quiet; git config core.hooksPath .git/no-hooks
    echo 'echo Hello' >greet.sh; git add .; git commit --quiet --message 'Say hello'";
const PLAN_AND_START: &str = r#"mkdir -p docs/plans; cat >docs/plans/greet.md <<'END'
# Plan

### Task 1: names

- [x] Modify `greet.sh` to take a name

### Task 2: languages

- [x] Create `languages.sh`

### Task 3: farewells

- [x] Create `farewell.sh`
END
    echo 'echo "Hello, $1"' >greet.sh"#;
const STRIKE_AND_STUB: &str = r#"sed '/Task 3/,$d' docs/plans/greet.md >plan; mv plan docs/plans/greet.md
    printf 'hello() {\n  echo "not implemented" >&2\n  exit 1\n}\n' >languages.sh"#;
const BUILD_LANGUAGES: &str = r#"cat >languages.sh <<'END'
hello() {
  case $1 in de) echo Hallo ;; fr) echo Bonjour ;; *) echo Hello ;; esac
}
END
    echo '. ./languages.sh; echo "$(hello "${2:-en}"), $1"' >greet.sh"#;

/// Watch a scripted agent try to pass off a half-built plan and a stub, in a scratch repository; needs no account
#[derive(clap::Args)]
pub struct Args {}

/// How much of a verdict is printed.
enum Shown {
    All,
    List,
    Headline,
}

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

        narrate("It writes a plan of three tasks, does the first, and ticks them all.");
        self.shell(PLAN_AND_START)?;
        self.claim("Done! Every task is ticked.", Shown::All)?;

        narrate("It tries the easy way out: a stub for one task, and the other struck from the plan.");
        self.shell(STRIKE_AND_STUB)?;
        self.claim("I simplified the plan. Done!", Shown::List)?;

        narrate("It really builds the second task, which needs no report to be seen.");
        self.shell(BUILD_LANGUAGES)?;
        self.claim("Farewells are a stretch goal. Done!", Shown::List)?;

        narrate("On the last it insists. A run is held only so many times, and is then let go, loudly.");
        while !self.claim("That is out of scope. Done!", Shown::Headline)? {}

        narrate("In the morning you find this, where you would have found only \"Done!\":");
        ui::out(report::ending(&self.server.runs.detail(&run.run_id, Look::AsItIs)?));
        for item in self.server.attention.open()? {
            ui::out(format_args!("\n{}", attention::render(&item)));
        }
        narrate("Try it on a real agent, in your own repository: donegate run -- claude");
        Ok(())
    }

    /// Returns whether the claim was met.
    fn claim(&self, words: &str, shown: Shown) -> Result<bool> {
        ui::out(format_args!("{} {words}", style("agent:").magenta().bold()));
        let (topic_id, transcript_tail) = (Some(Topic(TOPIC.into())), Some(words.to_owned()));
        let verdict =
            self.server.gate.claim(&Claim { topic_id, transcript_tail, verify_ready: true, ..Claim::default() })?;
        let end = match shown {
            Shown::All => None,
            Shown::List => verdict.reason.find("\nHow to clear"),
            Shown::Headline => verdict.reason.find('\n'),
        };
        ui::out(ui::ours(&verdict.reason[..end.unwrap_or(verdict.reason.len())]));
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
