//! A child in a process group of its own, which dies with its owner however that ends.

use std::fs::File;
use std::io::{self, Cursor, PipeReader, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// Learns the group's id, then waits for its input to close, which the kernel does even after SIGKILL.
const TETHER: &str = r#"read -r group || exit; read -r _; kill -s KILL -- "-$group""#;

pub struct Group {
    leader: Child,
    tether: Tether,
}

struct Tether(Child);

impl Drop for Tether {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Group {
    /// Takes the command, so that our copies of the child's pipe ends close here.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let mut tether = Command::new("/bin/sh");
        tether.args(["-c", TETHER]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let tether = Tether(tether.process_group(0).spawn()?);
        if let Some(input) = &tether.0.stdin {
            introduce(&mut command, File::from(input.as_fd().try_clone_to_owned()?));
        }
        Ok(Self { leader: command.process_group(0).spawn()?, tether })
    }

    /// A pipe that closes when the leader exits. The leader stays unreaped, so that its id cannot pass to
    /// a stranger before the group is killed.
    pub fn exit_notice(&self) -> io::Result<PipeReader> {
        let (notice, held) = io::pipe()?;
        let leader = Pid::from_child(&self.leader);
        std::thread::Builder::new().name("child-exit".into()).spawn(move || {
            let _ = retry_on_intr(|| waitid(WaitId::Pid(leader), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            drop(held);
        })?;
        Ok(notice)
    }

    pub fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.leader), signal);
    }

    /// Kills whatever is left of the group, and tells how its leader ended.
    pub fn finish(mut self) -> io::Result<ExitStatus> {
        self.signal(Signal::KILL);
        drop(self.tether);
        self.leader.kill()?;
        self.leader.wait()
    }
}

/// The child names itself to the tether before its program starts. Its owner could die before it got round to that.
#[expect(unsafe_code, reason = "nothing else runs between fork and exec")]
fn introduce(command: &mut Command, mut tether: File) {
    let tell = move || {
        let mut line = Cursor::new([0; 16]);
        writeln!(line, "{}", std::process::id())?;
        tether.write_all(&line.get_ref()[..line.position() as usize])
    };
    // SAFETY: it formats on the stack and makes two system calls, so it neither allocates nor takes a lock.
    unsafe { command.pre_exec(tell) };
}
