//! Delta debugging: from a set that has an effect, the least part that still has it.

pub const PROBES: usize = 32;

/// Unless it runs out of probes, nothing can be left out of what it returns.
pub async fn minimise<T: Clone + PartialEq, F: Future<Output = bool>>(
    mut set: Vec<T>,
    mut suffices: impl FnMut(Vec<T>) -> F,
) -> Vec<T> {
    let (mut parts, mut tried) = (2, Vec::new());
    'smaller: while set.len() > 1 {
        let chunks: Vec<Vec<T>> = set.chunks(set.len().div_ceil(parts)).map(Vec::from).collect();
        let rest = |chunk: &Vec<T>| set.iter().filter(|it| !chunk.contains(it)).cloned().collect();
        let rests: Vec<_> = chunks.iter().map(|chunk| (rest(chunk), (parts - 1).max(2))).collect();
        for (part, next_parts) in chunks.into_iter().map(|chunk| (chunk, 2)).chain(rests) {
            if tried.len() == PROBES {
                break 'smaller;
            } else if !tried.contains(&part) {
                tried.push(part.clone());
                if suffices(part.clone()).await {
                    (set, parts) = (part, next_parts);
                    continue 'smaller;
                }
            }
        }
        if parts >= set.len() {
            break;
        }
        parts = (parts * 2).min(set.len());
    }
    set
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_one_hunk_among_many_and_two_that_matter_only_together() {
        for (count, needed) in [(500, &[333][..]), (8, &[1, 6]), (3, &[0, 1, 2])] {
            let suffices =
                |part: Vec<u32>| std::future::ready(needed.iter().all(|it| part.contains(it)));
            assert_eq!(
                futures::executor::block_on(minimise((0..count).collect(), suffices)),
                needed
            );
        }
    }
}
