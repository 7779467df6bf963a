//! How commands print: colour on a terminal only, JSON on request, and progress on what is slow.

use std::fmt::Display;
use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use console::{StyledObject, Term};
use donegate_rules::error::{Context, Error, Result};
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::Serialize;

pub use donegate_rules::verdict::wording::{count, inline};

const SLOW: Duration = Duration::from_secs(1);

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints `value` as JSON, or else the text that `render` makes of it.
    pub fn print<T: Serialize>(self, value: &T, render: impl FnOnce(&T) -> String) -> Result<()> {
        out(if self.json { serde_json::to_string_pretty(value).context("cannot encode JSON")? } else { render(value) });
        Ok(())
    }
}

/// A line on standard output. A reader that has gone away, as `head` does, is no error.
pub fn out(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{}", for_stream(text, console::colors_enabled()));
}

/// A line on standard error, which is where a wrapped command's reports go.
pub fn note(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{}", for_stream(text, console::colors_enabled_stderr()));
}

/// Our own words among those of a wrapped command.
pub fn say(text: impl Display) {
    note(ours(text));
}

pub fn ours(text: impl Display) -> String {
    format!("{} {text}", style("donegate:").bold())
}

pub fn remark(text: &str) -> String {
    format!("{} {}", style("note:").cyan().bold(), inline(text))
}

pub fn warn(text: &str) {
    note(format_args!("{} {}", style("warning:").yellow().bold(), inline(text)));
}

fn for_stream(text: impl Display, colour: bool) -> String {
    let text = text.to_string();
    if colour { text } else { console::strip_ansi_codes(&text).into_owned() }
}

/// Styles text for [`out`] or [`note`], which take the style off again where it has no place.
pub fn style<T>(text: T) -> StyledObject<T> {
    console::style(text).force_styling(true)
}

pub fn error(error: &Error) {
    note(format_args!("{} {}", style("error:").red().bold(), lines(&error.cause)));
    if let Some(hint) = &error.hint {
        note(format_args!("{} {}", style("hint:").cyan().bold(), lines(hint)));
    }
}

/// Text from outside that may have several lines, with nothing in it that steers a terminal.
pub fn lines(text: &str) -> String {
    text.lines().map(inline).collect::<Vec<_>>().join("\n")
}

/// Does `work`, and shows `message` if it takes more than a second.
pub fn progress<T>(message: &str, work: impl FnOnce() -> T) -> T {
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if done.recv_timeout(SLOW) != Err(mpsc::RecvTimeoutError::Timeout) {
                return;
            }
            if !Term::stderr().is_term() {
                return note(format_args!("{message}..."));
            }
            let spinner = ProgressBar::new_spinner().with_message(message.to_owned());
            spinner.enable_steady_tick(Duration::from_millis(100));
            let _ = done.recv();
            spinner.finish_and_clear();
        });
        let result = work();
        drop(working);
        result
    })
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The rows of a setup summary.
pub fn labelled(rows: &[(&str, String)]) -> String {
    let row = |(label, text): &(&str, String)| vec![format!("  {}", style(label).dim()), inline(text).into()];
    table(&rows.iter().map(row).collect::<Vec<_>>())
}

/// Lines up the cells of each column.
pub fn table(rows: &[Vec<String>]) -> String {
    let width =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|it: &String| console::measure_text_width(it)).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
