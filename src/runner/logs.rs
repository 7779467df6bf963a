//! Each command's whole output, less its secrets, in one numbered file for each call.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use donegate_rules::error::{Context, Result};
use donegate_rules::secret::Scrubber;

use crate::system::job::Outcome;

/// A command that prints for ever must not fill the disk before its deadline.
const LARGEST_LOG: usize = 64 << 20;
/// A longer line is written in pieces.
const LONGEST_LINE: usize = 1 << 20;

pub struct Logs {
    pub folder: PathBuf,
    count: u32,
}

/// One call's file. It passes all output on to `reader` too, even when the disk is full.
pub struct Log<R> {
    file: File,
    written: usize,
    scrubber: Scrubber,
    /// The start of a line. Half of a secret would not be recognised.
    pending: Vec<u8>,
    pub reader: R,
}

impl Logs {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, count: 0 }
    }

    /// Starts a file such as `03-gate.log`.
    pub fn open<R: Write>(&mut self, step: &str, command: &str, scrubber: Scrubber, reader: R) -> Result<Log<R>> {
        self.count += 1;
        let path = self.folder.join(format!("{:02}-{step}.log", self.count));
        let mut file = fs::create_dir_all(&self.folder).and_then(|()| File::create(&path)).context(path.display())?;
        writeln!(file, "$ {}", scrubber.scrub(command)).context(path.display())?;
        Ok(Log { file, written: 0, scrubber, pending: Vec::new(), reader })
    }

    /// Keeps the prompt of the next call beside its output.
    pub fn keep_prompt(&self, prompt: &str) -> Result<()> {
        let path = self.folder.join(format!("{:02}-prompt.md", self.count + 1));
        fs::create_dir_all(&self.folder).and_then(|()| fs::write(&path, prompt)).context(path.display())
    }
}

impl<R: Write> Log<R> {
    /// The outcome's output is scrubbed too.
    pub fn record(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let mut outcome = run(self);
        self.write_out(self.pending.len());
        outcome.output = self.scrubber.scrub(&outcome.output);
        if self.written > LARGEST_LOG {
            let _ = writeln!(self.file, "\n[too long to keep whole; it ended so:]\n{}", outcome.output);
        }
        let _ = writeln!(self.file, "[{}, after {:.1} s]", outcome.ending, outcome.elapsed.as_secs_f64());
        outcome
    }

    fn write_out(&mut self, length: usize) {
        let lines: Vec<_> = self.pending.drain(..length).collect();
        let _ = self.file.write_all(self.scrubber.scrub(&String::from_utf8_lossy(&lines)).as_bytes());
    }
}

impl<R: Write> Write for Log<R> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written += bytes.len();
        if self.written <= LARGEST_LOG {
            self.pending.extend(bytes);
            match bytes.iter().rev().position(|byte| *byte == b'\n') {
                Some(after) => self.write_out(self.pending.len() - after),
                None if self.pending.len() > LONGEST_LINE => self.write_out(self.pending.len()),
                None => {}
            }
        }
        self.reader.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
