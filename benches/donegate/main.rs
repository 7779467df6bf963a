//! `cargo bench -- [--runs=FOLDER] [TOPIC]...` prints a table of donegate's times beside its peers', measured in one run.

mod check;
mod claims;
mod dashboard;
mod evidence;
mod growth;
mod hooks;
mod load;
mod measure;
mod peers;
mod plans;
mod repositories;
#[path = "../../tests/cli/support/mod.rs"]
pub mod support;
mod wire;

use measure::Table;

type Topic = (&'static str, fn(&mut Table));

const TOPICS: &[Topic] = &[
    ("claims-small", claims::small),
    ("claims-large", claims::large),
    ("claims-huge", claims::huge),
    ("claims-linux", claims::linux),
    ("claims-branches", claims::branches),
    ("check-runs", check::runs),
    ("check-large", check::large),
    ("growth", growth::runs),
    ("hooks", hooks::large),
    ("artifacts", load::artifacts),
    ("past-runs", load::past_runs),
    ("live-runs", load::live_runs),
    ("overhead", load::overhead),
    ("evidence", evidence::overhead),
    ("plans-small", plans::small),
    ("plans-large", plans::large),
    ("dashboard", dashboard::pages),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let mut table = Table::start();
    for (name, measure) in TOPICS {
        if wanted.is_empty() || wanted.iter().any(|wanted| name.starts_with(wanted)) {
            measure(&mut table);
        }
    }
}
