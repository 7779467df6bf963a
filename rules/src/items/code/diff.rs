//! Matches the lines of two versions of a file in linear time. A line that only moved is still matched.

use std::collections::HashMap;

pub struct Matching {
    /// For each new line, the old one that it is.
    pub origins: Vec<Option<usize>>,
    /// For each old line, whether it is still there.
    pub kept: Vec<bool>,
    /// For each old and each new line, whether it still has both of its neighbours.
    pub undisturbed: [Vec<bool>; 2],
}

pub fn matching(old: &[u32], new: &[u32]) -> Matching {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let mut origins = vec![None; new.len()];
    (0..start).for_each(|at| origins[at] = Some(at));
    (1..=end).for_each(|back| origins[new.len() - back] = Some(old.len() - back));
    let mut kept: Vec<_> = (0..old.len()).map(|at| at < start || at >= old.len() - end).collect();
    // Of lines that are alike, the one with the same neighbours is taken first.
    for (above, below) in [(true, true), (true, false), (false, true), (false, false)] {
        let key = |lines: &[u32], at: usize| {
            (
                lines.get(at.wrapping_sub(1)).copied().filter(|_| above),
                lines[at],
                lines.get(at + 1).copied().filter(|_| below),
            )
        };
        let mut free: HashMap<_, Vec<usize>> = HashMap::new();
        (start..old.len() - end)
            .rev()
            .filter(|at| !kept[*at])
            .for_each(|at| free.entry(key(old, at)).or_default().push(at));
        if free.is_empty() {
            break;
        }
        for (at, origin) in origins.iter_mut().enumerate().filter(|(_, origin)| origin.is_none()) {
            *origin = free.get_mut(&key(new, at)).and_then(Vec::pop).inspect(|old| kept[*old] = true);
        }
    }
    let mut undisturbed = [vec![false; old.len()], vec![false; new.len()]];
    for (at, origin) in origins.iter().enumerate() {
        let Some(origin) = *origin else { continue };
        if new.get(at.wrapping_sub(1)) == old.get(origin.wrapping_sub(1)) && new.get(at + 1) == old.get(origin + 1) {
            (undisturbed[0][origin], undisturbed[1][at]) = (true, true);
        }
    }
    Matching { origins, kept, undisturbed }
}
