//! Names the files that people mistake for models.

use crate::base::error::Error;
use crate::base::source::{Source, Span};
use crate::base::wire::{Reader, WireType};

/// An offset, the bytes that a kind of file has there, and what to call it.
#[rustfmt::skip]
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to fetch the model"),
    (0, b"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint; unpack it or export it to ONNX"),
    (0, b"GGUF", "a GGUF file"),
    (0, b"\x1f\x8b", "a gzip archive; unpack it first"),
    (0, b"\x28\xb5\x2f\xfd", "a zstd archive; unpack it first"),
    (0, b"\xfd7zXZ", "an xz archive; unpack it first"),
    (257, b"ustar", "a tar archive; unpack it first"),
    (0, b"\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX"),
    (0, b"\x93NUMPY", "a numpy array"),
    (0, b"\x80\x02", "a Python pickle, such as an old PyTorch checkpoint; export it to ONNX"),
    (0, b"\x80\x03", "a Python pickle; export the model in it to ONNX"),
    (0, b"\x80\x04", "a Python pickle; export the model in it to ONNX"),
    (0, b"\x80\x05", "a Python pickle; export the model in it to ONNX"),
    (4, b"TFL3", "a TensorFlow Lite model"),
    (0, b"\x01\0\0\0\0\0\0\0\0\0\0\0\xff\xff\xff\xff",
        "half of an old Paddle Lite pair (__model__.nb); convert the model again with a newer opt"),
];

/// Replaces the decoder's complaint with what the file really is, if that can be told.
pub fn explain(source: &Source, head: &[u8], error: Error) -> Error {
    let kind = match identify(source, head) {
        Some(kind) => kind,
        // Writers go by field number, so a model starts with its IR version.
        None if head[0] == 0x08 => return error,
        None => return Error::malformed(format!("not an ONNX model, or a broken one ({error})")),
    };
    Error::malformed(format!("not an ONNX model: it is {kind}"))
}

fn identify(source: &Source, head: &[u8]) -> Option<&'static str> {
    if head.is_empty() {
        return Some("empty (zero bytes)");
    }
    let matches = |(offset, magic, _): &&(usize, &[u8], _)| {
        head.get(*offset..)
            .is_some_and(|rest| rest.starts_with(magic))
    };
    if let Some((.., kind)) = SIGNATURES.iter().find(matches) {
        return Some(kind);
    }
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
    let is_text = |&byte: &u8| byte >= b' ' || byte.is_ascii_whitespace();
    if is_paddle_program(head) {
        return Some("a Paddle program; convert it with paddle2onnx, or with Paddle Lite's opt");
    }
    let header_len = head.first_chunk().map(|bytes| u64::from_le_bytes(*bytes));
    if head.get(8) == Some(&b'{') && header_len.is_some_and(|len| len < 1 << 32) {
        Some("a safetensors file, which holds weights but no graph")
    } else if head.iter().all(is_text) || head.starts_with(b"\xff\xfe") {
        Some(match text.trim_ascii_start().first() {
            Some(b'<') => "an HTML page or other markup; the download probably failed",
            Some(b'{') => "JSON text",
            _ => "a text file",
        })
    } else if head.iter().all(|&byte| byte == 0) {
        Some("filled with zeros; the download is probably incomplete")
    } else {
        is_lone_tensor(source).then_some("a lone tensor (TensorProto), such as a test input")
    }
}

/// In JSON it starts with `base_code`, and in protobuf with block 0, whose parent is -1.
fn is_paddle_program(head: &[u8]) -> bool {
    let has_early = |mark| memchr::memmem::find(head, mark).is_some_and(|at| at < 16);
    head.starts_with(b"\x0a") && has_early(&b"\x08\x00\x10\xff\xff"[..])
        || has_early(b"\"base_code\"")
}

/// A tensor has its element type, a number, where a model has its producer's name.
fn is_lone_tensor(source: &Source) -> bool {
    let mut reader = Reader::new(source, source.len());
    let mut rest = Span::new(0, source.len());
    let mut fields = std::iter::from_fn(|| reader.field(&mut rest).ok().flatten()).take(64);
    fields
        .find(|field| field.number != 1)
        .is_some_and(|field| field.number == 2 && field.wire_type == WireType::Varint)
}
