//! Turns the three text forms that `onnx.save` writes into the binary one.

mod scanner;
mod syntax;
mod values;

use prost::Message;
use prost_reflect::{DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor};

use crate::base::error::{Error, Result};
use crate::base::memory::ensure_free;
use crate::base::source::Source;
use scanner::Scanner;

/// A text is held whole, and so is all that is read from it.
const MAX_TEXT_BYTES: u64 = 1 << 30;
/// The most bytes of blanks and comments that may come before the first field.
const MAX_HEAD_BYTES: u64 = 1 << 24;
/// Roughly the memory that the readers of JSON and of protobuf's text take for one number or field.
const BYTES_PER_ITEM: usize = 160;
/// The readers call themselves for each level.
const MAX_NESTING: usize = 200;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy)]
pub enum TextForm {
    Json,
    Protobuf,
    /// ONNX's own, as in `y = Relu (x)`.
    Syntax,
}

fn schema() -> Result<MessageDescriptor> {
    let bytes = include_bytes!(concat!(env!("OUT_DIR"), "/text.descriptors"));
    let pool = DescriptorPool::decode(&bytes[..]).ok();
    pool.and_then(|pool| pool.get_message_by_name("text.Model"))
        .ok_or_else(|| Error::unsupported("the schema of the text forms is missing"))
}

fn is_field_of_model(name: &str) -> bool {
    schema().is_ok_and(|model| {
        model
            .fields()
            .any(|field| [field.name(), field.json_name()].contains(&name))
    })
}

/// Which text form the file has. It reads on to the first words, which may follow a long comment.
pub fn recognise(source: &Source) -> Result<Option<TextForm>> {
    let mut len = 512;
    loop {
        let mut head = vec![0; source.len().min(len) as usize];
        source.read_at(0, &mut head)?;
        let mut scanner = Scanner::new(head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&head));
        let form = detect_form(&mut scanner);
        if form.is_some() || scanner.peek().is_some() || len >= source.len().min(MAX_HEAD_BYTES) {
            return Ok(form);
        }
        len *= 8;
    }
}

/// Each form starts with one of a model's fields.
fn detect_form(scanner: &mut Scanner<'_>) -> Option<TextForm> {
    let (form, field) = if scanner.eat("{") {
        (
            TextForm::Json,
            String::from_utf8(scanner.string().ok()?).ok()?,
        )
    } else if scanner.eat("<") {
        (TextForm::Syntax, scanner.word()?.into())
    } else {
        (TextForm::Protobuf, scanner.word()?.into())
    };
    ((scanner.eat(":") || scanner.eat("{")) && is_field_of_model(&field)).then_some(form)
}

pub fn to_binary(source: &Source, form: TextForm) -> Result<Vec<u8>> {
    if source.len() > MAX_TEXT_BYTES {
        return Err(Error::limit(
            "a model in text form may take at most 1 GiB; save it as .onnx",
        ));
    }
    ensure_free(4 * source.len() as usize)?;
    let mut bytes = vec![0; source.len() as usize];
    source.read_at(0, &mut bytes)?;
    let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
    match form {
        TextForm::Json => from_json(text),
        TextForm::Protobuf => from_protobuf(text),
        TextForm::Syntax => syntax::model(text),
    }
}

fn ensure_room_for_items(text: &[u8]) -> Result<()> {
    let items = memchr::memchr3_iter(b',', b':', b'{', text).count();
    ensure_free(items * BYTES_PER_ITEM + 2 * text.len())
}

fn from_json(text: &[u8]) -> Result<Vec<u8>> {
    ensure_room_for_items(text)?;
    let mut reader = serde_json::Deserializer::from_slice(text);
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    DynamicMessage::deserialize_with_options(schema()?, &mut reader, &options)
        .and_then(|model| reader.end().map(|()| model.encode_to_vec()))
        .map_err(|error| Error::malformed(format!("not an ONNX model in JSON: {error}")))
}

fn from_protobuf(text: &[u8]) -> Result<Vec<u8>> {
    ensure_room_for_items(text)?;
    Scanner::new(text).check_nesting(MAX_NESTING)?;
    let broken = |cause: &dyn std::fmt::Display| {
        Error::malformed(format!(
            "not an ONNX model in protobuf's text format: {cause}"
        ))
    };
    let text = std::str::from_utf8(text).map_err(|error| broken(&error))?;
    let model =
        DynamicMessage::parse_text_format(schema()?, text).map_err(|error| broken(&error))?;
    Ok(model.encode_to_vec())
}
