//! Random sequences of operations, with each answer compared to a model that knows who made each file.
//!
//! Here they are played in memory, on a small imitation of git and of file events. The tests of the binary play them
//! with the real ones.

// The search takes its settings from the environment.
#![allow(clippy::disallowed_methods)]

mod disk;
mod generator;
mod git;
mod oracle;
mod player;
mod search;
mod server;
mod shrink;
mod stage;

use stage::Memory;

#[test]
fn every_answer_agrees_with_the_model() {
    search::search::<Memory>(20_000);
}

macro_rules! regressions {
    ($($name:ident: $script:literal,)*) => {
        $(#[test] fn $name() { player::replay::<Memory>($script) })*
    };
}

include!("regressions.rs");
