use super::*;
use crate::plan::parse::parse;
use crate::plan::report;
use crate::plan::schedule::{Next, next};

/// A plan and its journal, driven by task ids.
struct Story(Plan, Progress);

impl Story {
    fn new(text: &str) -> Self {
        let mut story = Self(parse(text).unwrap(), Progress::default());
        story.restart();
        story
    }

    fn restart(&mut self) {
        let start = Start { tasks: self.0.listed(), on_branch: self.1.landed.clone(), ..Start::default() };
        self.record(Event::Started(start.into()));
    }

    fn record(&mut self, event: Event) {
        self.1.apply(Entry { at: Timestamp::UNIX_EPOCH, event });
    }

    /// Runs to the end. `fate` gives what a task leaves unbuilt, or `None` to quarantine it.
    fn run(&mut self, fate: impl Fn(&str) -> Option<&'static [&'static str]>) -> String {
        loop {
            match next(&self.0, &self.1, &BTreeMap::new()) {
                Some(Next::Skip { task, because }) => self.record(Event::Skipped { key: task.key, because }),
                Some(Next::Run(it)) => self.settle(it.task.key, fate(&it.task.id)),
                None => break self.record(Event::Ended { unticked: BTreeSet::new(), problem: None }),
            }
        }
        self.summary()
    }

    fn settle(&mut self, key: String, unbuilt: Option<&[&str]>) {
        let Some(unbuilt) = unbuilt else {
            let evidence = "the gate failed\n``` <b>\n# red".into();
            return self.record(Event::Quarantined { key, fail_class: FailClass::Infra, evidence, branch: None });
        };
        let landing = Landing { unbuilt: unbuilt.iter().map(ToString::to_string).collect(), ..Landing::default() };
        self.record(Event::Landing { key: key.clone(), landing });
        self.record(Event::Landed { key });
    }

    fn summary(&self) -> String {
        let report = self.1.report();
        let tasks: Vec<_> = report.tasks.iter().map(|task| format!("{} {}", task.id, task.state)).collect();
        format!("{}: {}", report.status, tasks.join(", "))
    }
}

#[test]
fn a_quarantine_skips_dependents_even_through_a_ticked_task_until_a_restart() {
    let mut story = Story::new("## Task 1: a\n## Task 2: b\n- [x] x\n## Task 3: c\n## Task 4: d\nDepends: none");
    let first = story.run(|id| (id != "1").then_some(&[]));
    assert_eq!(first, "incomplete: 1 quarantined, 2 ticked, 3 skipped, 4 landed");
    story.restart();
    assert_eq!(story.summary(), "running: 1 pending, 2 ticked, 3 pending, 4 landed");
    assert_eq!(story.run(|id| (id != "4").then_some(&[])), "completed: 1 landed, 2 ticked, 3 landed, 4 landed");
}

#[test]
fn follow_ups_go_one_level_deep_and_what_they_leave_blocks_completion() {
    let mut story = Story::new("## Task 1: a\n## Task 2: b");
    let fate = |id: &str| match id {
        "1" => Some(&["a.md", "b.md"][..]),
        "1.f1" => Some(&["b.md"][..]),
        _ => Some(&[][..]),
    };
    assert_eq!(story.run(fate), "incomplete: 1 landed, 1.f1 landed, 2 landed");
    assert_eq!(story.1.report().unbuilt, BTreeSet::from(["b.md".into()]));
    story.restart();
    assert_eq!(story.summary(), "running: 1 landed, 1.f1 pending, 2 landed");
    assert_eq!(story.run(|_| Some(&["b.md"])), "incomplete: 1 landed, 1.f1 landed, 2 landed");
    assert_eq!(story.1.landings.len(), 4);
    story.0 = parse("## Task 2: b").unwrap();
    story.restart();
    assert_eq!(story.run(|_| None), "incomplete: 2 landed");
    story.record(Event::Cleared { paths: ["b.md".into()].into() });
    assert_eq!(story.summary(), "completed: 2 landed");
}

#[test]
fn a_landing_that_was_only_begun_is_not_landed() {
    let mut story = Story::new("## Task 1: a");
    let key = story.0.tasks[0].key.clone();
    story.record(Event::Working { key: key.clone(), step: "agent".into(), logs: PathBuf::new(), run_id: None });
    story.record(Event::Landing { key, landing: Landing::default() });
    story.record(Event::Interrupted { reason: "killed".into() });
    assert_eq!(story.summary(), "interrupted: 1 interrupted");
}

#[test]
fn other_peoples_text_stays_text_in_markdown() {
    let mut story = Story::new("## Task 1: a | <img src=x> [b](c)");
    story.run(|_| None);
    let markdown = report::markdown(&story.1.report());
    assert!(markdown.contains(r"a \| \<img src=x\> \[b\](c)"), "{markdown}");
    assert!(markdown.contains("\n    ``` <b>\n    # red\n"), "{markdown}");
}
