//! What `run --loop` gives its command each time: the input that it had at first, and then the hold.

use std::io::{self, IsTerminal, Read, Seek, Write};
use std::process::Command;
use std::sync::Arc;

use donegate_rules::error::{Context, Result};
use parking_lot::Mutex;

use crate::agents::abridge;

/// Holds the refusal, for a command that takes its prompt as an argument.
const HOLD_VARIABLE: &str = "DONEGATE_HOLD";
/// Of standard input, this much is given again.
const MAX_KEPT_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Rounds {
    input: Arc<Mutex<Vec<u8>>>,
}

impl Rounds {
    /// Passes standard input on as it comes, since it may never end, and keeps a copy.
    pub fn first(&self, command: &mut Command) -> Result<()> {
        command.env(HOLD_VARIABLE, "");
        if io::stdin().is_terminal() {
            return Ok(());
        }
        let (reader, mut writer) = io::pipe().context("cannot make a pipe")?;
        command.stdin(reader);
        let kept = self.input.clone();
        std::thread::spawn(move || {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(length @ 1..) = io::stdin().read(&mut chunk) {
                let is_kept = kept.lock().len() < MAX_KEPT_BYTES;
                if is_kept {
                    kept.lock().extend_from_slice(&chunk[..length]);
                }
                if writer.write_all(&chunk[..length]).is_err() && !is_kept {
                    break;
                }
            }
        });
        Ok(())
    }

    pub fn again(&self, command: &mut Command, refusal: &str) -> Result<()> {
        let input = self.input.lock();
        let write = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(&input)?;
            writeln!(file, "{}{refusal}", if input.is_empty() { "" } else { "\n" })?;
            file.rewind().map(|()| file)
        };
        command.stdin(write().context("cannot write the command's input")?);
        command.env(HOLD_VARIABLE, abridge(&refusal.replace('\0', "")));
        Ok(())
    }
}
