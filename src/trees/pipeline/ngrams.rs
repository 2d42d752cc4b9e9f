//! Counts the words, and the runs of words, that a vocabulary lists.

use hashbrown::HashMap;

use super::encoders::Key;
use crate::base::error::{Error, Result};
use crate::base::text::join;
use crate::ir::{Attributes, DType, Node};
use crate::kernels::{Cell, Lists, Operands, Outputs, WideArray, checked_count};
use crate::weights::Element;

/// A run of words, and the feature that counts it.
struct Term {
    words: Vec<Element>,
    feature: usize,
    weight: f64,
}

/// The terms of the lengths that the node counts, and the number of features.
fn terms(node: Node<'_>) -> Result<(Vec<Term>, usize)> {
    let malformed = || Error::malformed("its pool, ngram_counts and ngram_indexes do not fit");
    let sizes = |name| -> Result<Vec<usize>> {
        let size = |&number: &i64| usize::try_from(number).map_err(|_| malformed());
        node.integers(name)?.iter().map(size).collect()
    };
    let pool = node.first_of(&["pool_strings", "pool_int64s"])?;
    let starts = sizes("ngram_counts")?;
    let features = sizes("ngram_indexes")?;
    let width = checked_count(&[features.iter().max().map_or(0, |last| last + 1)])?;
    let counted = node.int_or("min_gram_length", 1)..=node.int_or("max_gram_length", 1);

    let mut features = features.into_iter();
    let mut weights = node.numbers("weights")?.into_iter();
    let mut terms = Vec::new();
    for (index, &start) in starts.iter().enumerate() {
        let length = index + 1;
        let end = starts.get(index + 1).copied().unwrap_or(pool.len());
        let of_length = pool.get(start..end).ok_or_else(malformed)?;
        for words in of_length.chunks_exact(length) {
            let feature = features.next().ok_or_else(malformed)?;
            let weight = weights.next().unwrap_or(1.0);
            if counted.contains(&(length as i64)) {
                terms.push(Term {
                    words: words.to_vec(),
                    feature,
                    weight,
                });
            }
        }
    }
    Ok((terms, width))
}

/// For each feature, what it counts.
pub fn term_texts(node: Node<'_>) -> Result<Vec<String>> {
    let (terms, width) = terms(node)?;
    let mut texts = vec![String::new(); width];
    for term in terms {
        texts[term.feature] = join(&term.words, " ");
    }
    Ok(texts)
}

/// A trie of the terms. Its states are numbered, and 0 is the root.
struct Vocabulary {
    next: HashMap<(usize, Key), usize>,
    /// By state.
    features: HashMap<usize, usize>,
    /// By feature.
    weights: Vec<f64>,
}

impl Vocabulary {
    fn of(node: Node<'_>) -> Result<Self> {
        let (terms, width) = terms(node)?;
        let mut next = HashMap::new();
        let mut features = HashMap::new();
        let mut weights = vec![1.0; width];
        for term in terms {
            let mut state = 0;
            for word in &term.words {
                let new = next.len() + 1;
                state = *next.entry((state, Key::of(&Cell::of(word)))).or_insert(new);
            }
            features.insert(state, term.feature);
            weights[term.feature] = term.weight;
        }
        Ok(Self {
            next,
            features,
            weights,
        })
    }

    /// A term's words may lie up to `max_step` apart, all at the same distance.
    fn count(&self, words: &[Key], max_step: usize, counts: &mut [f64]) {
        for step in 1..=max_step.min(words.len()) {
            for start in 0..words.len() {
                let mut state = 0;
                for (index, word) in words[start..].iter().step_by(step).enumerate() {
                    let Some(&next) = self.next.get(&(state, word.clone())) else {
                        break;
                    };
                    state = next;
                    // A lone word is the same at every distance.
                    if let Some(&feature) = self.features.get(&state)
                        && (index > 0 || step == 1)
                    {
                        counts[feature] += 1.0;
                    }
                }
            }
        }
    }
}

pub fn count_terms(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let vocabulary = o.prepare(|| Vocabulary::of(o.node))?;
    let width = vocabulary.weights.len();
    let (rows, length) = input.as_matrix();
    let shape = if input.shape.len() < 2 {
        vec![width]
    } else {
        vec![rows, width]
    };
    let max_step = usize::try_from(o.node.int_or("max_skip_count", 0)).unwrap_or(0) + 1;
    checked_count(&[length, max_step.min(length)])?;

    let mut counts = vec![0.0; checked_count(&shape)?];
    let words: Vec<_> = input.cells().map(|cell| Key::of(&cell)).collect();
    let texts = words.chunks(length.max(1));
    for (words, counts) in texts.zip(counts.chunks_mut(width.max(1))) {
        vocabulary.count(words, max_step, counts);
    }
    let weigh: fn(f64, f64) -> f64 = match o.node.text("mode") {
        Some("TF") => |count, _| count,
        Some("IDF") => |count, weight| count.min(1.0) * weight,
        Some("TFIDF") => |count, weight| count * weight,
        _ => return Err(Error::malformed("its mode is none of TF, IDF and TFIDF")),
    };
    let weighted = counts.iter().zip(vocabulary.weights.iter().cycle());
    let values = weighted.map(|(&count, &weight)| weigh(count, weight));
    Ok(vec![WideArray::floats(DType::Float32, shape, values)])
}
