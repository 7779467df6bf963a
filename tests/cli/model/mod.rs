//! The model test of `rules/tests/model`, played with real git and a real server.
//!
//! `DONEGATE_MODEL_BINARY` names another build to test, such as a release build.

#[path = "../../../rules/tests/model/generator.rs"]
mod generator;
#[path = "../../../rules/tests/model/oracle.rs"]
mod oracle;
#[path = "../../../rules/tests/model/player.rs"]
mod player;
#[path = "../../../rules/tests/model/search.rs"]
mod search;
#[path = "../../../rules/tests/model/shrink.rs"]
mod shrink;
mod stage;

use stage::Real;

#[test]
fn every_claim_agrees_with_the_model() {
    search::search::<Real>(1_500);
}

macro_rules! regressions {
    ($($name:ident: $script:literal,)*) => {
        $(#[test] fn $name() { player::replay::<Real>($script) })*
    };
}

include!("../../../rules/tests/model/regressions.rs");
