//! Chooses tokens, guesses ahead, and notices when a reply keeps repeating itself.

use std::collections::{HashMap, HashSet};

/// Tokens less likely than this share of the best one are never chosen: in code they are mostly typos.
const MIN_SHARE: f32 = 0.05;
/// A choice is a token with the few before it.
type Choice = [u32; 7];
/// What is left of a choice's chance for each failed text that made it.
const TRIED_SHARE: f32 = 0.3;

pub struct Sampler {
    temperature: f32,
    random: fastrand::Rng,
    tried: HashMap<Choice, i32>,
}

impl Sampler {
    pub fn new(temperature: f32, seed: u64) -> Self {
        Self { temperature, random: fastrand::Rng::with_seed(seed), tried: HashMap::new() }
    }

    /// Leans away from what each failed rewrite added to `original`, and from the parts of it that they all replaced.
    ///
    /// This only shifts chances among likely tokens. So a retry takes another turn where the model is in doubt, and
    /// copies the rest of the file as faithfully as before.
    pub fn avoid(&mut self, original: &[u32], failed: &[Vec<u32>]) {
        let choices = |tokens: &[u32]| tokens.array_windows().copied().collect::<HashSet<Choice>>();
        let original = choices(original);
        let mut replaced = original.clone();
        for rewrite in failed.iter().map(|tokens| choices(tokens)) {
            rewrite.difference(&original).for_each(|added| *self.tried.entry(*added).or_default() += 1);
            replaced.retain(|choice| !rewrite.contains(choice));
        }
        self.tried.extend(replaced.into_iter().map(|choice| (choice, failed.len() as i32)));
    }

    fn times_tried(&self, before: &[u32], token: u32) -> i32 {
        let Some(&[a, b, c, d, e, f]) = before.last_chunk() else { return 0 };
        self.tried.get(&[a, b, c, d, e, f, token]).copied().unwrap_or(0)
    }

    pub fn choose(&mut self, before: &[u32], scores: &[f32]) -> u32 {
        let (best, &top) = (0..).zip(scores).max_by(|a, b| a.1.total_cmp(b.1)).unwrap_or((0, &0.0));
        if self.temperature <= 0.0 {
            return best;
        }
        let floor = top + MIN_SHARE.ln();
        let likely = (0..).zip(scores).filter(|&(_, &score)| score >= floor);
        let chance =
            |id, score: f32| ((score - top) / self.temperature).exp() * TRIED_SHARE.powi(self.times_tried(before, id));
        let weights: Vec<(u32, f32)> = likely.map(|(id, &score)| (id, chance(id, score))).collect();
        let mut left = self.random.f32() * weights.iter().map(|(_, weight)| weight).sum::<f32>();
        for (id, weight) in weights {
            left -= weight;
            if left <= 0.0 {
                return id;
            }
        }
        best
    }
}

/// What came next when the text last ended as it does now.
///
/// A rewritten file is mostly a copy, and checking a few tokens costs little more than writing one.
pub fn guess(tokens: &[u32]) -> &[u32] {
    // With the newest token, these fill two passes of the widest kernel, or one.
    for (matched, ahead) in [(8, 11), (2, 5)] {
        let Some(from) = tokens.len().checked_sub(matched) else { continue };
        if let Some(at) = tokens[..tokens.len() - 1].windows(matched).rposition(|window| window == &tokens[from..]) {
            let rest = &tokens[at + matched..];
            return &rest[..ahead.min(rest.len())];
        }
    }
    &[]
}

/// Watches a reply for repetition, also without its numbers: a model that counts on and on never repeats exactly.
pub struct RepetitionDetector<F> {
    is_number: F,
    /// Each is the prompt and the reply.
    exact: [Vec<u32>; 2],
    without_numbers: [Vec<u32>; 2],
}

impl<F: Fn(u32) -> bool> RepetitionDetector<F> {
    pub fn new(prompt: &[u32], is_number: F) -> Self {
        let words = prompt.iter().copied().filter(|&token| !is_number(token)).collect();
        Self { is_number, exact: [prompt.to_vec(), Vec::new()], without_numbers: [words, Vec::new()] }
    }

    /// Adds a token to the reply, and returns whether the reply now keeps repeating itself.
    pub fn closed_by(&mut self, token: u32) -> bool {
        self.exact[1].push(token);
        self.without_numbers[1].extend((!(self.is_number)(token)).then_some(token));
        [&self.exact, &self.without_numbers].iter().any(|[prompt, reply]| is_looping(prompt, reply))
    }
}

/// Whether the reply ends in a long stretch that repeats itself, and is not just copying one from the prompt.
fn is_looping(prompt: &[u32], reply: &[u32]) -> bool {
    const STRETCH: usize = 256;
    let Some(end) = reply.last_chunk::<STRETCH>() else { return false };
    (1..=STRETCH / 3).any(|period| end[period..] == end[..STRETCH - period])
        && !prompt.windows(STRETCH).any(|window| window == end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_takes_likely_tokens_only() {
        let mut sampler = Sampler::new(1.0, 7);
        let chosen: std::collections::BTreeSet<u32> =
            (0..500).map(|_| sampler.choose(&[], &[2.0, -1.5, 2.5])).collect();
        assert_eq!(chosen, [0, 2].into());
        assert_eq!(Sampler::new(0.0, 7).choose(&[], &[2.0, -1.5, 2.5]), 2);
    }

    #[test]
    fn a_retry_leans_away_from_what_failed_and_keeps_what_was_kept() {
        let mut sampler = Sampler::new(1.0, 7);
        let text = |end: u32| vec![9, 9, 9, 9, 9, 9, 0, end];
        sampler.avoid(&text(0), &[text(1), text(1)]);
        let mut counts = |before: &[u32], scores: [f32; 3]| {
            let mut counts = [0; 3];
            (0..900).for_each(|_| counts[sampler.choose(before, &scores) as usize] += 1);
            counts
        };
        let (kept, changed) = (&text(0)[..6], &text(0)[..7]);
        assert!(counts(kept, [0.0; 3]).iter().all(|count| (250..350).contains(count)));
        assert!(counts(changed, [0.0; 3])[2] > 700);
        assert_eq!(counts(changed, [0.0, 9.0, 0.0]), [0, 900, 0]);
    }

    #[test]
    fn a_guess_continues_an_earlier_passage() {
        assert_eq!(guess(&[1, 2, 3, 4, 5, 6, 7, 1, 2, 3]), [4, 5, 6, 7, 1]);
        assert!(guess(&[1, 2, 3, 4, 3]).is_empty());
        assert!(guess(&[]).is_empty());
    }

    #[test]
    fn counting_on_and_on_is_a_loop_unless_the_prompt_has_it() {
        let counting: Vec<u32> = (100..400).flat_map(|number| [1, 2, number]).collect();
        let stopped_at = |prompt: &[u32]| {
            let mut repetition = RepetitionDetector::new(prompt, |token| token >= 100);
            counting.iter().position(|&token| repetition.closed_by(token))
        };
        assert_eq!((stopped_at(&[]), stopped_at(&counting)), (Some(382), None));
    }

    #[test]
    fn a_repeated_table_is_a_loop_unless_the_prompt_has_it() {
        let table: Vec<u32> = (0..300).map(|at| at % 7).collect();
        assert!(is_looping(&[], &table));
        assert!(!is_looping(&table, &table));
        assert!(!is_looping(&[], &(0..300).collect::<Vec<_>>()));
    }
}
