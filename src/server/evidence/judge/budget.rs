//! Fits texts into a number of bytes.

use donegate_rules::failure::tail;

const CUT: &str = "[cut for length]";

/// Which part of a text tells most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    Start,
    End,
}

/// Shares `budget` out by weight among texts, each given as its length and its weight. What a short text leaves
/// goes to the longer ones.
pub fn share(mut budget: usize, texts: &[(usize, usize)]) -> Vec<usize> {
    let mut order: Vec<_> = (0..texts.len()).collect();
    order.sort_by_key(|at| texts[*at].0 / texts[*at].1);
    let (mut shares, mut weights) = (vec![0; texts.len()], texts.iter().map(|(_, weight)| weight).sum::<usize>());
    for at in order {
        let (length, weight) = texts[at];
        shares[at] = length.min(budget * weight / weights);
        budget -= shares[at];
        weights -= weight;
    }
    shares
}

pub fn cut(text: &str, limit: usize, keep: Keep) -> String {
    let room = limit.saturating_sub(CUT.len() + 1);
    match keep {
        _ if text.len() <= limit => text.to_owned(),
        Keep::Start => format!("{}\n{CUT}", &text[..text.floor_char_boundary(room)]),
        Keep::End => format!("{CUT}\n{}", tail(text, room)),
    }
}

/// Joins as many of the first parts as get `least` bytes each. One long part does not crowd out the others.
pub fn join(parts: &[String], limit: usize, keep: Keep, least: usize) -> String {
    let mut needed = 0;
    let fits = |part: &&String| {
        needed += part.len().min(least) + 1;
        needed <= limit
    };
    let shown = &parts[..parts.iter().take_while(fits).count().max(1).min(parts.len())];
    let lengths: Vec<_> = shown.iter().map(|part| (part.len(), 1)).collect();
    let shares = share(limit.saturating_sub(shown.len()), &lengths);
    let mut texts: Vec<_> = shown.iter().zip(shares).map(|(part, share)| cut(part, share, keep)).collect();
    texts.extend((shown.len() < parts.len()).then(|| format!("[{} more, cut for length]", parts.len() - shown.len())));
    texts.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_stay_whole_and_long_ones_share_the_rest_by_weight() {
        assert_eq!(share(1000, &[(100, 1), (5000, 2), (5000, 1)]), [100, 600, 300]);
        assert_eq!(share(1000, &[(100, 1), (200, 9)]), [100, 200]);
    }

    #[test]
    fn a_long_part_leaves_room_for_the_next() {
        let parts = ["é".repeat(5000), "short".to_owned(), "x".repeat(5000)];
        let joined = join(&parts, 300, Keep::Start, 200);
        assert!(joined.contains("\nshort\n[1 more") && joined.len() < 330, "{joined}");
    }
}
