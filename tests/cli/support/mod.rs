//! A scratch home with a repository and a server, cut off from the machine's configuration.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use donegate::system::home::{Endpoint, Home};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_donegate");
pub const FIRST_COMMIT: &str =
    "draft README.md src/lib.rs docs/specs/old.md scripts/old.sh; echo /build/ >.gitignore; commit first";

const GIT_CONFIG: &str = "[user]\nname = Agent\nemail = agent@example.com\n[init]\ndefaultBranch = main\n\
    [advice]\ndetachedHead = false\n[protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n";

pub struct Sandbox {
    /// `$HOME` of everything that runs here.
    pub root: PathBuf,
    /// `$DONEGATE_HOME`.
    pub home: PathBuf,
    pub repo: PathBuf,
    server: Option<Child>,
    http: ureq::Agent,
    _folder: TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Asserts the exit code, and that each of `phrases` was printed.
    #[track_caller]
    pub fn expect(&self, code: i32, phrases: &[&str]) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        for phrase in phrases {
            assert!(self.text().contains(phrase), "{phrase:?} is missing from:\n{}", self.text());
        }
        self
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Sandbox {
    /// An empty `repo` folder that is no repository yet.
    pub fn empty() -> Self {
        let folder = TempDir::with_prefix("donegate-test-").unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["repo", "state", "no-hooks"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join(".gitconfig"), GIT_CONFIG).unwrap();
        let http = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { home: root.join("state"), repo: root.join("repo"), root, server: None, http, _folder: folder }
    }

    /// A repository with one commit, and no server yet.
    pub fn with_repo() -> Self {
        let sandbox = Self::empty();
        sandbox.sh(&format!("git init --quiet; isolate; {FIRST_COMMIT}"));
        sandbox
    }

    /// A repository, a server, and a live run on topic `1`.
    pub fn with_run() -> Self {
        let mut sandbox = Self::with_repo();
        sandbox.start();
        sandbox.register(json!({}));
        sandbox
    }

    /// A command that starts in the repository, with a cleared environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(if self.repo.is_dir() { &self.repo } else { &self.root })
            .env_clear()
            .env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()))
            .env("HOME", &self.root)
            .env("DONEGATE_HOME", &self.home)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .stdin(Stdio::null());
        command
    }

    /// Runs a script that may use the functions of `prelude.sh`.
    pub fn try_sh(&self, script: &str) -> Ran {
        let script = format!("{}\n{script}", include_str!("prelude.sh"));
        self.command("bash").args(["-c", &script]).output().unwrap().into()
    }

    /// Runs a script that must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = self.try_sh(script);
        assert_eq!(ran.code, Some(0), "`{script}` failed:\n{}", ran.text());
        ran.stdout
    }

    pub fn cli(&self, args: &[&str]) -> Ran {
        self.command(BINARY).args(args).output().unwrap().into()
    }

    pub fn cli_with_input(&self, args: &[&str], input: &str) -> Ran {
        let mut command = self.command(BINARY);
        let mut child =
            command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command that refuses early closes the pipe; its output says so.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap().into()
    }

    /// Writes a file of the repository.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes the server's own configuration.
    pub fn configure(&self, settings: &Value) {
        fs::write(self.home.join("config.json"), settings.to_string()).unwrap();
    }

    pub fn start(&mut self) {
        self.start_with(self.command(BINARY));
    }

    /// Starts the server by `command`, which ends in the binary and may set variables or limits.
    pub fn start_with(&mut self, command: Command) {
        let mut server = self.launch(command);
        eventually("the server to listen", || {
            if let Some(status) = server.try_wait().unwrap() {
                let log = self.log();
                let last_lines: Vec<_> = log.lines().rev().take(20).collect();
                panic!("the server ended with {status}. Its log, last line first:\n{}", last_lines.join("\n"));
            }
            self.endpoint().filter(|endpoint| endpoint.pid == server.id())
        });
        self.server = Some(server);
    }

    /// Starts the server, and does not wait for it.
    pub fn launch(&self, mut command: Command) -> Child {
        let log = fs::File::options().create(true).append(true).open(self.root.join("server.log")).unwrap();
        command.args(["serve", "--listen", "127.0.0.1:0"]).current_dir(&self.root);
        command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
    }

    /// Sends SIGKILL to the server of this home, whoever started it.
    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = server.kill();
            let _ = server.wait();
        }
        let Ok(lock) = fs::File::open(self.home.join("server.lock")) else { return };
        // Only a held lock proves that the published process id is still the server's.
        eventually("the server to die", || {
            let free = lock.try_lock().is_ok();
            if let Some(endpoint) = self.endpoint().filter(|_| !free) {
                let _ = kill_process(Pid::from_raw(endpoint.pid.cast_signed())?, Signal::KILL);
            }
            free.then_some(())
        });
        // Closing would not do: a child that another test has just forked shares the open file.
        lock.unlock().unwrap();
    }

    pub fn restart(&mut self) {
        self.kill();
        self.start();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.root.join("server.log")).unwrap_or_default()
    }

    pub fn endpoint(&self) -> Option<Endpoint> {
        serde_json::from_slice(&fs::read(self.home.join("endpoint.json")).ok()?).ok()
    }

    /// The status and body of an API call. A body that is not JSON comes back as a string.
    pub fn call(&self, method: &str, path: &str, body: &[u8]) -> (u16, Value) {
        let endpoint = self.endpoint().expect("no server has started");
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", endpoint.url))
            .header("Authorization", format!("Bearer {}", endpoint.token))
            .body(body)
            .unwrap();
        let mut reply = self.http.run(request).unwrap_or_else(|error| panic!("{path}: {error}\n{}", self.log()));
        let text = reply.body_mut().read_to_string().unwrap();
        (reply.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    pub fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        self.call("POST", path, body.to_string().as_bytes())
    }

    #[track_caller]
    pub fn post_ok(&self, path: &str, body: &Value) -> Value {
        let (status, reply) = self.post(path, body);
        assert_eq!(status, 200, "{path}: {reply}");
        reply
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (status, reply) = self.call("GET", path, b"");
        assert_eq!(status, 200, "{path}: {reply}");
        reply
    }

    /// Registers a run on topic `1` in the repository, unless `fields` say otherwise.
    #[track_caller]
    pub fn register(&self, fields: Value) -> Value {
        let defaults = json!({"topicId": "1", "condition": "finish the task", "workDir": self.repo});
        self.post_ok("/autonomous/register", &overlay(defaults, fields))
    }

    #[track_caller]
    pub fn claim(&self) -> Value {
        self.claim_with(json!({}))
    }

    #[track_caller]
    pub fn claim_with(&self, fields: Value) -> Value {
        self.post_ok("/autonomous/evaluate-completion", &overlay(json!({"topicId": "1"}), fields))
    }

    #[track_caller]
    pub fn end(&self, topic: &str) -> Value {
        self.post_ok(&format!("/autonomous/{topic}/run-end"), &json!({"reason": "hard-blocker"}))
    }

    /// The open attention items of one kind.
    pub fn attention(&self, kind: &str) -> Vec<Value> {
        let items = self.get("/attention")["items"].as_array().unwrap().clone();
        items.into_iter().filter(|item| item["kind"] == kind).collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
    }
}

fn overlay(mut base: Value, fields: Value) -> Value {
    let Value::Object(fields) = fields else { panic!("fields must be an object") };
    base.as_object_mut().unwrap().extend(fields);
    base
}

/// Polls until `probe` yields. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually<T>(awaited: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {awaited}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// For a server that is being killed: tries until one answers.
pub fn post_until_answered(home: &Home, path: &str, body: &Value) -> (u16, Value) {
    eventually("an answer", || {
        let endpoint = home.endpoint()?;
        let request = ureq::post(endpoint.url + path).header("Authorization", format!("Bearer {}", endpoint.token));
        let request =
            request.config().proxy(None).http_status_as_error(false).timeout_global(Some(Duration::from_secs(30)));
        // The port of a dead server may have gone to another test's by now.
        let mut reply = request.build().send_json(body).ok().filter(|reply| reply.status() != 401)?;
        Some((reply.status().as_u16(), reply.body_mut().read_json().ok()?))
    })
}

/// A JSON list of strings, sorted.
pub fn strings(list: &Value) -> Vec<&str> {
    let mut strings: Vec<_> = list.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    strings.sort_unstable();
    strings
}

pub fn unbuilt(verdict: &Value) -> Vec<&str> {
    strings(&verdict["scopeAccretion"]["unbuilt"])
}

pub fn deleted(verdict: &Value) -> Vec<&str> {
    strings(&verdict["scopeAccretion"]["deleted"])
}

pub fn reason(verdict: &Value) -> &str {
    verdict["reason"].as_str().unwrap()
}

pub fn is_hold(verdict: &Value) -> bool {
    verdict["met"] == false && reason(verdict).starts_with("scope-accretion-hold")
}
