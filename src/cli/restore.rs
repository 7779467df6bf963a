use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::PathBuf;

use donegate_rules::attribution::Mode;
use donegate_rules::error::{Context, Error, Result};
use donegate_watchers::names;

use super::Exit;
use super::target::{self, Target};
use super::ui::{self, inline};
use crate::api::{PathQuery, RunDetail};
use crate::client::{Client, segment};

/// Bring back the last content of a deleted file that a run made, never over an existing file
#[derive(clap::Args)]
pub struct Args {
    /// The file, from this folder or from the top of the work tree
    path: PathBuf,

    /// Print the content and write no file
    #[arg(long)]
    print: bool,

    #[command(flatten)]
    target: Target,
}

impl Args {
    pub fn execute(self) -> Result<Exit> {
        let client = Client::new()?;
        let run = self.target.find(&client)?;
        let (work_tree, path) = target::locate(&client, &run, &self.path)?;
        let destination = names::on_disk(&work_tree, &path);
        let detail: RunDetail = client.get(&format!("/runs/{}", segment(&run.run_id)))?;
        let mode = detail.artifacts.iter().find(|it| it.path == path).map(|it| it.mode).unwrap_or_default();
        let content = client.query_bytes(&format!("/runs/{}/content", segment(&run.run_id)), &PathQuery { path })?;
        if self.print {
            std::io::stdout().write_all(&content).context("cannot print the content")?;
            return Ok(Exit::Done);
        }
        let write = |permissions| {
            let mut file = File::options().write(true).create_new(true).mode(permissions).open(&destination)?;
            file.write_all(&content).inspect_err(|_| _ = fs::remove_file(&destination))
        };
        let written = fs::create_dir_all(destination.parent().unwrap_or(&work_tree)).and_then(|()| match mode {
            Mode::Link => symlink(OsStr::from_bytes(&content), &destination),
            Mode::Executable => write(0o777),
            Mode::Plain => write(if content.starts_with(b"#!") { 0o777 } else { 0o666 }),
        });
        if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
            let error = Error::conflict(format!("{} exists, and was left as it is", destination.display()));
            return Err(error.hint("move it away first, or see the kept content with --print"));
        }
        written.context(format_args!("cannot write {}", destination.display()))?;
        ui::out(format_args!("Restored {}", inline(&destination.to_string_lossy())));
        Ok(Exit::Done)
    }
}
