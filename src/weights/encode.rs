//! From numbers to bit patterns, in the layout of a [`Chunk`].

use super::element::{Chunk, chunk_width};
use crate::ir::DType;

/// Appends the numbers, converted as ONNX's Cast converts them. `None` for strings and complex
/// numbers.
pub fn encode(dtype: DType, numbers: impl Iterator<Item = f64>, bytes: &mut Vec<u8>) -> Option<()> {
    match dtype {
        DType::Float64 => bytes.extend(numbers.flat_map(f64::to_le_bytes)),
        DType::Float32 => bytes.extend(numbers.flat_map(|number| (number as f32).to_le_bytes())),
        DType::Float16 => {
            bytes.extend(numbers.flat_map(|number| half::f16::from_f64(number).to_le_bytes()));
        }
        DType::BFloat16 => {
            bytes.extend(numbers.flat_map(|number| half::bf16::from_f64(number).to_le_bytes()));
        }
        _ if dtype.is_integral() => {
            encode_integers(dtype, numbers.map(|number| dtype.truncate(number)), bytes);
        }
        // A float of eight bits or fewer has so few values that the nearest can be looked up.
        _ if dtype.is_float() => {
            let codes: Vec<_> = (0..=u8::MAX >> (8 - dtype.bits())).collect();
            let mut values = Vec::new();
            Chunk::Numbers(dtype, &codes).numbers_into(&mut values);
            let mut table: Vec<_> = values.into_iter().zip(codes).collect();
            table.retain(|(value, _)| value.is_finite());
            table.sort_by(|a, b| a.0.total_cmp(&b.0));
            let bounds: Vec<_> = table
                .windows(2)
                .map(|pair| pair[0].0.midpoint(pair[1].0))
                .collect();
            bytes.extend(
                numbers.map(|number| table[bounds.partition_point(|&bound| bound <= number)].1),
            );
        }
        _ => return None,
    }
    Some(())
}

/// Appends integers of an integral type, which a double could not all hold.
pub fn encode_integers(dtype: DType, integers: impl Iterator<Item = i64>, bytes: &mut Vec<u8>) {
    for integer in integers {
        bytes.extend(&dtype.wrap(integer).to_le_bytes()[..chunk_width(dtype)]);
    }
}

/// Packs elements that are narrower than a byte, as ONNX's `raw_data` holds them.
pub fn packed(dtype: DType, bytes: Vec<u8>) -> Vec<u8> {
    let bits = dtype.bits() as usize;
    if bits >= 8 {
        return bytes;
    }
    let mut packed = vec![0; (bytes.len() * bits).div_ceil(8)];
    for at in 0..bytes.len() * bits {
        packed[at / 8] |= (bytes[at / bits] >> (at % bits) & 1) << (at % 8);
    }
    packed
}

#[cfg(test)]
mod tests {
    use crate::ir::DType;
    use crate::weights::Array;

    #[test]
    fn every_finite_element_of_16_bits_or_fewer_is_encoded_as_it_was_decoded() {
        for dtype in DType::all().filter(|dtype| (1..=16).contains(&dtype.bits())) {
            let codes = (0..1_u32 << dtype.bits()).map(u32::to_le_bytes);
            let bytes = codes.flat_map(|code| code[..super::chunk_width(dtype)].to_vec());
            let all = Array::of_unpacked(dtype, vec![1 << dtype.bits()], bytes.collect());
            let numbers = |array: &Array| array.elements().into_iter().map(|one| one.to_f64());
            let again = all.converted(dtype, |number| number).unwrap();
            for (before, after) in numbers(&all).zip(numbers(&again)) {
                assert!(
                    before == after || !before.unwrap().is_finite(),
                    "{dtype} {before:?}"
                );
            }
        }
    }

    #[test]
    fn a_fraction_is_true_and_an_integer_is_cut_towards_zero() {
        let bytes = |dtype| Array::of_numbers(dtype, vec![3], [0.5, 0.0, -1.9].into_iter());
        assert_eq!(bytes(DType::Bool).unwrap().bytes(), [1, 0, 1]);
        assert_eq!(bytes(DType::Int8).unwrap().bytes(), [0, 0, 255]);
    }
}
