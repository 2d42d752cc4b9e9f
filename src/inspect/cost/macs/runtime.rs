//! The operators that only onnxruntime has.

use super::Operands;
use crate::ir::Attributes;
use crate::ops::Family;
use crate::shape::dim::Dim;

/// The slot of one weight of QMoE, and the attribute that may give it a width of its own.
struct PackedExperts(usize, &'static str);

const PACKED_EXPERTS: [PackedExperts; 3] = [
    PackedExperts(2, "fc1_expert_weight_bits"),
    PackedExperts(5, "fc2_expert_weight_bits"),
    PackedExperts(8, "fc3_expert_weight_bits"),
];

impl Operands<'_> {
    /// Any operator that has no arm in [`super::of_node`].
    pub(super) fn of_other(&self) -> Option<Dim> {
        let node = self.node;
        let d = self.d;
        match node.op_type() {
            "CDist" | "MatMulBlockQuantizedFp4Weight" | "MatMulBlockQuantizedFp8Weight" => {
                self.product()
            }
            "MatMulFpQ4" | "MatMulPacked" | "QOrderedMatMul" => self.product(),
            "GemmFloat8" => self.gemm(),
            "MatMulNBitsMlp" => Some(d.mul(self.product()?, 2)),
            "MatMulNBitsQkv" => self.per_input(d.add(node.int("Nq"), d.mul(node.int("Nkv"), 2))),
            "MatMulNBitsQLoRA" => self.adapted_product(),
            "RouterGateUpProj" => self.per_input(self.size(1, 1)?),
            "GatedRelativePositionBias" => self.per_input(self.size(3, 1)?),
            "MoEGroupRouter" if self.has(2) => self.per_input(self.size(2, 0)?),
            "GatedAdd" if self.has(3) => self.count(2),
            "EngramGate" | "HyperConnectionPreMix" => self.count(0),
            "HyperConnectionPostMix" if self.has(3) => self.per_input(self.size(3, -1)?),
            "HyperConnectionLowRankMix" => Some(d.add(self.by_rows(2..5)?, self.count(0)?)),

            "MoE" => self.experts(),
            "QMoE" => self.quantised_experts(),
            "MoEPacked" => self.packed_experts(),

            "NhwcConv" | "NhwcFusedConv" | "VarlenCausalConvWithState" => self.conv(1),
            "ConvTransposeWithDynamicPads" => self.transposed_conv(),
            "QLinearConvTranspose" => self.per_input(self.filter_size(3)?),
            "WordConvEmbedding" => self.word_conv_embedding(),

            "AttnLSTM" => self.attention_lstm(),
            "GatedDeltaNet" => self.gated_delta(),
            "DecoderMaskedSelfAttention" => self.projected_attention(4),
            "DecoderMaskedMultiHeadAttention" => self.one_step_attention(),
            "QOrderedAttention" => self.separately_projected_attention(),
            // Its blocks are a mask, and masks save nothing in these figures.
            "SparseAttention" => self.attention(self.output_count()?, self.number(7)?),

            // These belong to layers, but only move or gate what others have multiplied.
            "ConvStateReplay" | "DisentangledAttention_TRT" | "GRUUnit" => Some(Dim::ZERO),
            "LinearAttentionGate" | "PackedSparseAttentionIndexerMerge" => Some(Dim::ZERO),
            // The work depends on the data, or on the kernel's algorithm.
            "GatedDeltaNetStateReplay" | "Irfft" | "Mamba2Verify" | "Rfft" => None,
            // A layer without an arm must not pass for free.
            _ if node.op().family == Family::Layer && node.op().ensemble().is_none() => None,
            _ => Some(Dim::ZERO),
        }
    }

    /// Each element of the first input is multiplied this often.
    fn per_input(&self, times: Dim) -> Option<Dim> {
        Some(self.d.mul(self.count(0)?, times))
    }

    /// The vectors along the first input's last axis.
    fn rows(&self) -> Option<Dim> {
        Some(self.d.product(self.input(0)?.split_last()?.1))
    }

    /// The total elements of these inputs, as far as they are given.
    fn total_count(&self, slots: impl IntoIterator<Item = usize>) -> Option<Dim> {
        let mut given = slots.into_iter().filter(|&slot| self.has(slot));
        given.try_fold(Dim::ZERO, |sum, slot| {
            Some(self.d.add(sum, self.count(slot)?))
        })
    }

    /// Each row meets each element of these weights.
    fn by_rows(&self, slots: impl IntoIterator<Item = usize>) -> Option<Dim> {
        Some(self.d.mul(self.rows()?, self.total_count(slots)?))
    }

    /// Either half of the adapter may be empty.
    fn adapted_product(&self) -> Option<Dim> {
        let d = self.d;
        let down = self.per_input(self.size(3, 0)?)?;
        let up_rank = d.mul(self.size(4, 0)?, d.min(self.size(5, 1)?, 1));
        Some(d.sum([self.product()?, down, self.per_output(up_rank)?]))
    }

    /// Each row passes through `k` experts with this many weights.
    fn routed(&self, weights: Dim) -> Option<Dim> {
        let chosen = self.node.int_or("k", 1).into();
        Some(self.d.product(&[self.rows()?, chosen, weights]))
    }

    fn experts(&self) -> Option<Dim> {
        let all_weights = self.total_count([2, 4, 6])?;
        self.routed(self.d.floor_div(all_weights, self.size(2, 0)?))
    }

    fn quantised_experts(&self) -> Option<Dim> {
        let d = self.d;
        let mut weights = Dim::ZERO;
        for PackedExperts(slot, own_width) in PACKED_EXPERTS {
            let bits = match self.node.text("quant_type") {
                None | Some("int") => {
                    let shared_width = self.node.int_or("expert_weight_bits", 4);
                    self.node.int_or(own_width, shared_width)
                }
                Some("fp8") => 8,
                Some("fp4" | "nvfp4" | "wfp4afp8") => 4,
                Some(_) => return None,
            };
            if self.has(slot) {
                let stored_bits = d.mul(self.filter_size(slot)?, 8);
                weights = d.add(weights, d.floor_div(stored_bits, bits));
            }
        }
        self.routed(weights)
    }

    fn packed_experts(&self) -> Option<Dim> {
        let matrices = if self.has(3) { 3 } else { 2 };
        let matrix = self.d.mul(self.size(0, -1)?, self.size(2, 1)?);
        self.routed(self.d.mul(matrix, matrices))
    }

    /// Each word counts with its padding.
    fn word_conv_embedding(&self) -> Option<Dim> {
        let places = self
            .d
            .add(self.d.sub(self.size(0, 1)?, self.size(1, 2)?), 1);
        self.per_output(self.d.mul(places, self.filter_size(1)?))
    }

    /// The memory is projected once. Each step then scores all of it, and sums it up.
    fn attention_lstm(&self) -> Option<Dim> {
        let d = self.d;
        let &[batch, places, depth] = self.input(11)? else {
            return None;
        };
        let keys = d.product(&[batch, places, self.count(9)?]);
        let per_place = d.add(self.count(10)?, d.mul(self.size(1, 0)?, depth));
        let per_step = d.add(self.total_count([1, 2, 8, 13])?, d.mul(places, per_place));
        Some(d.add(keys, d.mul(self.steps()?, per_step)))
    }

    fn gated_delta(&self) -> Option<Dim> {
        let key_size = self.size(if self.has(1) { 1 } else { 6 }, -1)?;
        self.through_state(key_size, self.output_count()?)
    }

    fn one_step_attention(&self) -> Option<Dim> {
        let keys = if self.has(5) {
            self.d.add(self.number(7)?, 1)
        } else {
            self.length(1)?
        };
        self.attention(self.output_count()?, keys)
    }

    fn separately_projected_attention(&self) -> Option<Dim> {
        let d = self.d;
        let queries = d.mul(self.steps()?, self.size(5, 1)?);
        let keys = d.add(self.past(18)?, self.size(0, 1)?);
        Some(d.add(self.by_rows(5..8)?, self.attention(queries, keys)?))
    }
}
