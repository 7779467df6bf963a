//! A plan's progress: live on a terminal, and plain lines anywhere else.

use std::collections::HashMap;
use std::fmt;
use std::io::IsTerminal;
use std::time::Duration;

use console::StyledObject;
use donegate_rules::plan::Task;
use donegate_rules::plan::report::State;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use crate::cli::ui::{self, inline, style};
use crate::runner::{News, Observer};

pub struct Display {
    live: Option<MultiProgress>,
    /// On a terminal, one for each task that is being worked on.
    spinners: Mutex<HashMap<String, ProgressBar>>,
}

impl Display {
    pub fn new() -> Self {
        let is_live = std::io::stdout().is_terminal() && !ProgressDrawTarget::stdout().is_hidden();
        let live = is_live.then(|| MultiProgress::with_draw_target(ProgressDrawTarget::stdout()));
        Self { live, spinners: Mutex::default() }
    }

    fn line(&self, task: &Task, text: impl fmt::Display) {
        let time = clock();
        let print = || ui::out(format_args!("{} {}: {text}", style(&time).dim(), name(task)));
        self.live.as_ref().map_or_else(print, |live| live.suspend(print));
    }
}

impl Observer for Display {
    fn tell(&self, task: &Task, news: News<'_>) {
        let mut spinners = self.spinners.lock();
        match news {
            News::Began => {
                spinners.extend(self.live.as_ref().map(|live| (task.key.clone(), spinner(live, task))));
                if !task.key.is_empty() {
                    self.line(task, style(inline(&task.title)).bold());
                }
            }
            News::Step(step) => match spinners.get(&task.key) {
                Some(spinner) => {
                    // The spinner's own clock is the task's.
                    spinner.set_message(format!("{} (since {})", inline(step), clock()));
                }
                None => self.line(task, inline(step)),
            },
            News::Done => drop(spinners.remove(&task.key)),
            News::Remark(remark) => self.line(task, inline(remark)),
            News::Ended(state, detail) => {
                spinners.remove(&task.key);
                self.line(task, format_args!("{} {}", coloured(state), inline(detail)));
            }
        }
    }
}

fn clock() -> String {
    Timestamp::now().to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S").to_string()
}

fn name(task: &Task) -> String {
    if task.key.is_empty() { task.title.clone() } else { format!("task {}", inline(&task.id)) }
}

fn spinner(live: &MultiProgress, task: &Task) -> ProgressBar {
    let template = ProgressStyle::with_template("{spinner:.cyan} {elapsed:>3.dim} {prefix}: {wide_msg}");
    let spinner = ProgressBar::new_spinner().with_style(template.expect("a fixed template is valid"));
    let spinner = live.add(spinner.with_prefix(name(task)).with_finish(ProgressFinish::AndClear));
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}

pub fn coloured(state: State) -> StyledObject<String> {
    let word = style(state.to_string());
    match state {
        State::Landed | State::Checked | State::Ticked | State::Cleared => word.green(),
        State::Quarantined | State::Removed => word.red(),
        State::Skipped | State::Interrupted | State::Manual | State::Open => word.yellow(),
        State::Running | State::Waiting | State::Pending => word.cyan(),
    }
}
