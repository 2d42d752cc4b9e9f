//! onnxruntime's searches, which run a decoder once for each token that they generate.
//!
//! The operator makes the bodies' inputs itself, and fixes their names. Each body is inferred once,
//! with what holds in all of its runs. A search stops when its sequences end, so the number of runs
//! is not known.

use super::control::Reports;
use super::declared::fixed;
use super::driver::{InferencePass, Outputs};
use super::fact::{Fact, Provenance};
use crate::base::index::wrapped;
use crate::ir::{Attributes, DType, Graph, Node, Type, Value};
use crate::shape::dim::Dim;

const MAX_LENGTH_SLOT: usize = 1;
const BEAMS_SLOT: usize = 3;
const RETURNED_SLOT: usize = 4;
const LENGTH_PENALTY_SLOT: usize = 5;
const FORCED_TOKENS_SLOT: usize = 10;
const KEPT_HEADS_SLOT: usize = 12;

/// A decoder with this input has caches of full length, and is told how much of them is in use.
const USED_LENGTH: &str = "past_sequence_length";

/// The attribute `model_type`.
#[derive(Clone, Copy)]
enum Architecture {
    DecoderOnly,
    TextEncoder,
    SpeechEncoder,
}

/// The sizes that are the same in all steps of a search.
struct Search<'a> {
    node: Node<'a>,
    architecture: Architecture,
    /// The tokens or the audio that the search starts from.
    prompt: Fact,
    batch: Dim,
    beams: Dim,
    /// The batch times the beams.
    rows: Dim,
    /// The length of the sequences before the first step.
    start_length: Dim,
    max_length: Dim,
    provenance: Provenance,
}

/// The lengths that one run of a decoder sees.
#[derive(Clone, Copy)]
struct DecoderLengths {
    tokens: Dim,
    cached: Dim,
    attended: Dim,
}

/// What the bodies tell about a search's results.
#[derive(Default)]
struct BodyResults {
    logits: Fact,
    /// One of the encoder's caches.
    encoded: Fact,
}

fn size(fact: &Fact, axis: i64) -> Dim {
    let sizes = fact.shape.as_deref().unwrap_or_default();
    wrapped(axis, sizes.len()).map_or(Dim::UNKNOWN, |axis| sizes[axis])
}

fn tensor(dtype: Option<DType>, sizes: &[Dim]) -> Fact {
    Fact::tensor(dtype, Some(sizes.into()))
}

fn integers(sizes: &[Dim]) -> Fact {
    tensor(Some(DType::Int32), sizes)
}

fn declared_dtype(value: Value<'_>) -> Option<DType> {
    value.declared_type()?.dtype()
}

/// onnxruntime itself takes the sizes of heads and of the vocabulary from the declarations.
fn declared_size(value: Value<'_>, axis: usize) -> Dim {
    let shape = value.declared_type().and_then(Type::shape);
    shape
        .and_then(|shape| shape.get(axis))
        .map_or(Dim::UNKNOWN, fixed)
}

fn is_cache(input: Value<'_>) -> bool {
    declared_dtype(input) != Some(DType::Int32) && input.name() != "encoder_hidden_states"
}

fn left_to_declaration() -> Fact {
    let mut fact = Fact::default();
    fact.provenance.is_opaque = true;
    fact
}

impl Search<'_> {
    fn cache_length(&self, decoder: Graph<'_>, in_use: Dim) -> Dim {
        let mut inputs = decoder.formal_inputs();
        if inputs.any(|input| input.name() == USED_LENGTH) {
            self.max_length
        } else {
            in_use
        }
    }

    /// Any input of a decoder but its caches and the encoder's states.
    fn auxiliary_input(&self, input: Value<'_>, step: DecoderLengths) -> Fact {
        match input.name() {
            "input_ids" | "position_ids" => integers(&[self.rows, step.tokens]),
            "attention_mask" => integers(&[self.rows, step.attended]),
            "encoder_input_ids" | "encoder_attention_mask" => {
                integers(&[self.rows, size(&self.prompt, 1)])
            }
            USED_LENGTH | "beam_width" => integers(&[Dim::ONE]),
            "cache_indirection" => integers(&[self.batch, self.beams, self.max_length]),
            _ => left_to_declaration(),
        }
    }

    /// Keys and values share one cache for each layer.
    fn decoder_only_inputs(&self, decoder: Graph<'_>, step: DecoderLengths) -> Vec<Fact> {
        let length = self.cache_length(decoder, step.cached);
        let fact = |input| {
            if !is_cache(input) {
                return self.auxiliary_input(input, step);
            }
            let heads = declared_size(input, 2);
            let head_size = declared_size(input, 4);
            let sizes = [2.into(), self.rows, heads, length, head_size];
            tensor(declared_dtype(input), &sizes)
        };
        decoder.formal_inputs().map(fact).collect()
    }

    /// The encoder runs before the rows are repeated for the beams.
    fn encoder_inputs(&self, encoder: Graph<'_>) -> Vec<Fact> {
        let fact = |(position, input): (usize, Value<'_>)| match input.name() {
            _ if position == 0 => self.prompt.clone(),
            "encoder_attention_mask" => integers(&[self.batch, size(&self.prompt, 1)]),
            "decoder_input_ids" => integers(&[self.batch, self.start_length]),
            _ => left_to_declaration(),
        };
        encoder.formal_inputs().enumerate().map(fact).collect()
    }

    /// The first half of the caches holds the decoder's own keys and values. The second half holds
    /// the encoder's, which are its last outputs.
    fn inputs_after_encoder(
        &self,
        decoder: Graph<'_>,
        step: DecoderLengths,
        encoded: &[Fact],
    ) -> Vec<Fact> {
        let own_length = self.cache_length(decoder, step.cached);
        let caches = decoder.formal_inputs().filter(|&input| is_cache(input));
        let count = caches.count();
        let mut remaining = count;
        let unknown = Fact::default();
        let fact = |input: Value<'_>| {
            if input.name() == "encoder_hidden_states" {
                return self.for_each_beam(encoded.get(1).unwrap_or(&unknown));
            }
            if !is_cache(input) {
                return self.auxiliary_input(input, step);
            }
            let source = encoded.len().checked_sub(remaining);
            let source = source.map_or(&unknown, |output| &encoded[output]);
            let is_own = remaining > count / 2;
            remaining -= 1;
            let heads = size(source, 1).or(declared_size(input, 1));
            let length = if is_own { own_length } else { size(source, 2) };
            let head_size = size(source, 3).or(declared_size(input, 3));
            let sizes = [self.rows, heads, length, head_size];
            tensor(declared_dtype(input), &sizes)
        };
        decoder.formal_inputs().map(fact).collect()
    }

    fn for_each_beam(&self, fact: &Fact) -> Fact {
        match fact.shape.as_deref() {
            Some([_, rest @ ..]) => tensor(fact.dtype, &[&[self.rows], rest].concat()),
            _ => left_to_declaration(),
        }
    }
}

impl<'a> InferencePass<'a> {
    pub(super) fn beam_search(&mut self, node: Node<'a>) -> Option<Outputs> {
        let search = self.search(node, self.count(node, BEAMS_SLOT))?;
        let results = self.run_bodies(&search);
        let Search { batch, beams, .. } = search;
        let returned = self.count(node, RETURNED_SLOT);
        let steps = self.dims.sub(search.max_length, search.start_length);
        let vocabulary = self.vocabulary(node, &results);
        let penalty = self.argument(node, LENGTH_PENALTY_SLOT);
        let score = penalty.dtype.or(results.logits.dtype);
        let heads = size(&self.argument(node, KEPT_HEADS_SLOT), 0);
        let frames = size(&results.encoded, 2);
        let alignments = [batch, returned, heads, Dim::UNKNOWN, frames];
        Some(Outputs::from_iter([
            integers(&[batch, returned, search.max_length]),
            tensor(score, &[batch, returned]),
            tensor(score, &[steps, batch, beams, vocabulary]),
            tensor(Some(DType::Float32), &alignments),
            tensor(score, &[batch]),
        ]))
    }

    /// Greedy search and sampling follow one sequence for each prompt.
    pub(super) fn single_search(&mut self, node: Node<'a>) -> Option<Outputs> {
        let search = self.search(node, Dim::ONE)?;
        let results = self.run_bodies(&search);
        let vocabulary = self.vocabulary(node, &results);
        Some(Outputs::from_iter([
            integers(&[search.batch, search.max_length]),
            tensor(Some(DType::Float32), &[search.batch, vocabulary]),
        ]))
    }

    fn argument(&self, node: Node<'a>, slot: usize) -> Fact {
        node.input_at(slot)
            .map(|value| self.fact(value).without_elements())
            .unwrap_or_default()
    }

    /// The count in an input. One that is given at run time gets a symbol here, so that all its
    /// uses share it.
    fn count(&self, node: Node<'a>, slot: usize) -> Dim {
        node.input_at(slot)
            .and_then(|value| self.scalar(self.fact(value)).dim().known())
            .filter(|&count| !self.dims.less(count, 1))
            .unwrap_or_else(|| self.dims.fresh())
    }

    fn search(&self, node: Node<'a>, beams: Dim) -> Option<Search<'a>> {
        let architecture = match self.bound(node).int_or("model_type", 0) {
            0 => Architecture::DecoderOnly,
            1 => Architecture::TextEncoder,
            2 => Architecture::SpeechEncoder,
            _ => return None,
        };
        let prompt = self.argument(node, 0);
        let start_length = match architecture {
            Architecture::DecoderOnly => size(&prompt, 1),
            Architecture::SpeechEncoder if node.input_at(FORCED_TOKENS_SLOT).is_some() => {
                size(&self.argument(node, FORCED_TOKENS_SLOT), 1)
            }
            Architecture::SpeechEncoder | Architecture::TextEncoder => Dim::ONE,
        };
        let batch = size(&prompt, 0);
        let lineages = node.reads().map(|value| self.fact(value).provenance);
        Some(Search {
            node,
            architecture,
            prompt,
            batch,
            beams,
            rows: self.dims.mul(batch, beams),
            start_length,
            max_length: self.count(node, MAX_LENGTH_SLOT),
            provenance: lineages.fold(Provenance::default(), Provenance::and),
        })
    }

    fn vocabulary(&self, node: Node<'a>, results: &BodyResults) -> Dim {
        let given = self.bound(node).int("vocab_size").filter(|&size| size > 0);
        let logits = self
            .subgraph(node, "decoder")
            .and_then(|decoder| decoder.outputs().next());
        Dim::from(given)
            .or(logits.map_or(Dim::UNKNOWN, |logits| declared_size(logits, 2)))
            .or(size(&results.logits, -1))
    }

    fn run_bodies(&mut self, search: &Search<'a>) -> BodyResults {
        let results = match search.architecture {
            Architecture::DecoderOnly => self.run_decoder_only(search),
            Architecture::TextEncoder | Architecture::SpeechEncoder => self.run_both(search),
        };
        results.unwrap_or_default()
    }

    fn run_body(&mut self, search: &Search<'a>, body: Graph<'a>, inputs: Vec<Fact>) -> Outputs {
        let inputs = inputs.into_iter().map(|fact| Fact {
            provenance: fact.provenance.and(search.provenance),
            ..fact
        });
        self.speculatively(Reports::Keep, |run| run.enter(search.node, body, inputs))
            .unwrap_or_default()
    }

    /// Any step, of which at most the number of new tokens is known.
    fn any_step(&self, tokens: Option<Dim>) -> DecoderLengths {
        DecoderLengths {
            tokens: tokens.unwrap_or_else(|| self.dims.fresh()),
            cached: self.dims.fresh(),
            attended: self.dims.fresh(),
        }
    }

    /// The first step takes the whole prompt, and each later one takes one token.
    fn run_decoder_only(&mut self, search: &Search<'a>) -> Option<BodyResults> {
        let init_decoder = self.subgraph(search.node, "init_decoder");
        if let Some(init_decoder) = init_decoder {
            let first = DecoderLengths {
                tokens: search.start_length,
                cached: Dim::ZERO,
                attended: search.start_length,
            };
            self.run_body(
                search,
                init_decoder,
                search.decoder_only_inputs(init_decoder, first),
            );
        }
        let decoder = self.subgraph(search.node, "decoder")?;
        let step = self.any_step(init_decoder.map(|_| Dim::ONE));
        let outputs = self.run_body(search, decoder, search.decoder_only_inputs(decoder, step));
        Some(BodyResults {
            logits: outputs.into_iter().next()?,
            ..BodyResults::default()
        })
    }

    fn run_both(&mut self, search: &Search<'a>) -> Option<BodyResults> {
        let encoded = self
            .subgraph(search.node, "encoder")
            .map(|encoder| self.run_body(search, encoder, search.encoder_inputs(encoder)))
            .unwrap_or_default();
        let decoder = self.subgraph(search.node, "decoder")?;
        // A decoder that does not ask for one token gets the whole sequence so far.
        let asked = declared_size(decoder.formal_inputs().next()?, 1);
        let step = self.any_step((asked == 1).then_some(Dim::ONE));
        let inputs = search.inputs_after_encoder(decoder, step, &encoded);
        let outputs = self.run_body(search, decoder, inputs);
        Some(BodyResults {
            logits: outputs.into_iter().next()?,
            encoded: encoded.last().cloned().unwrap_or_default(),
        })
    }
}
