//! Cuts a failing script down to the steps that matter.

use super::oracle::Mismatch;
use super::player::{Player, Stage};

const MAX_TRIES: usize = 400;

pub fn shrink<S: Stage>(mut script: Vec<String>, mut mismatch: Mismatch) -> (Vec<String>, Mismatch) {
    let mut tries = 0;
    // Tries a variant, and keeps it if it goes wrong in the same way.
    let mut keep = |script: &mut Vec<String>, variant: Vec<String>| {
        tries += 1;
        if tries > MAX_TRIES || variant == *script {
            return false;
        }
        let mut player = Player::<S>::new();
        let failure = variant.iter().enumerate().find_map(|(at, step)| Some((at, player.play(step).err()?)));
        let Some((at, found)) = failure.filter(|(_, found)| found.fault == mismatch.fault) else { return false };
        (*script, mismatch) = (variant[..=at].to_vec(), found);
        true
    };

    let mut span = script.len() / 4;
    loop {
        let before = script.len();
        // The last step is the claim that fails.
        let mut end = before - 1;
        while end > 0 {
            let start = end.saturating_sub(span.max(1));
            let variant = [&script[..start], &script[end..]].concat();
            keep(&mut script, variant);
            end = start.min(script.len() - 1);
        }
        if span <= 1 && script.len() == before {
            return (script, mismatch);
        }
        span /= 2;
    }
}
