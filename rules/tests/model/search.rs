//! Plays random sequences until enough operations have succeeded.

use super::generator::Generator;
use super::player::{Player, Stage};
use super::shrink::shrink;

const STEPS_IN_A_SEQUENCE: usize = 120;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// `DONEGATE_MODEL_OPERATIONS` replaces `operations`, and `DONEGATE_MODEL_SEED` is the seed of the first sequence.
/// With `DONEGATE_MODEL_MISMATCHES` it goes on until it has found that many.
pub fn search<S: Stage>(operations: u64) {
    let (wanted, most) = (setting("DONEGATE_MODEL_OPERATIONS", operations), setting("DONEGATE_MODEL_MISMATCHES", 1));
    let (mut operations, mut claims, mut mismatches) = (0, 0, 0);
    for seed in setting("DONEGATE_MODEL_SEED", 1).. {
        let (mut player, mut generator, mut script) = (Player::<S>::new(), Generator::new(seed), Vec::new());
        let mut outcome = Ok(());
        while outcome.is_ok() && script.len() < STEPS_IN_A_SEQUENCE + 3 {
            let is_last = script.len() >= STEPS_IN_A_SEQUENCE;
            let steps = if is_last {
                ["claim", "reconcile", "claim"].map(String::from).into()
            } else {
                generator.next(&player)
            };
            outcome = steps.into_iter().try_for_each(|step| {
                script.push(step);
                player.play(&script[script.len() - 1])
            });
        }
        (operations, claims) = (operations + player.operations, claims + player.claims);
        if let Err(mismatch) = outcome.and_then(|()| player.play("claim").inspect_err(|_| script.push("claim".into())))
        {
            let (script, mismatch) = shrink::<S>(script, mismatch);
            println!("seed {seed}: {mismatch}\nTo replay it: {}\n", script.join("; "));
            mismatches += 1;
        }
        if operations >= wanted || mismatches >= most {
            println!("up to seed {seed}: {operations} operations, {claims} answers compared");
            break;
        }
    }
    assert_eq!(mismatches, 0);
}
