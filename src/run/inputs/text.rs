//! Turns a text into a model's token ids, mask, type ids and positions.

use std::path::{Path, PathBuf};

use tokenizers::{DecodeOptions, EncodeOptions, Override};

use super::files::read_whole;
use crate::base::error::{Error, Result};
use crate::base::text::{byte_size, clip, counted, some_of};
use crate::ir::{Model, Type, Value};
use crate::shape::Shapes;
use crate::weights::{Array, count_of};

const FILE_NAME: &str = "tokenizer.json";
const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_PADDED_TOKENS: usize = 1 << 24;
const SHOWN_COLUMNS: usize = 40;
/// For a tokenizer whose file sets no padding.
const PADDING_TOKENS: [&str; 3] = ["[PAD]", "<pad>", "<|pad|>"];

pub struct Tokenizer(tokenizers::Tokenizer);

#[derive(Clone, PartialEq)]
pub struct Tokens {
    /// The start of the text, in quotes.
    pub excerpt: String,
    pub ids: Vec<u32>,
    padding: u32,
}

impl Tokenizer {
    /// The file that lies beside the model, or one folder up.
    pub fn path_near(model: &Model) -> Result<PathBuf> {
        let path = model.external.model_path.as_deref();
        let path = path.and_then(|path| std::path::absolute(path).ok());
        let folders = path
            .iter()
            .flat_map(|path| path.ancestors().skip(1).take(2));
        let mut files = folders.map(|folder| folder.join(FILE_NAME));
        files.find(|file| file.is_file()).ok_or_else(|| {
            Error::input(format!(
                "a text needs a {FILE_NAME}, and there is none beside the model or one folder up; \
                 name it with --tokenizer"
            ))
        })
    }

    pub fn open(path: &Path) -> Result<Self> {
        let read = || {
            let bytes = read_whole(path, MAX_FILE_BYTES)?;
            tokenizers::from_str(super::files::text_in(&bytes)?).map_err(|error| {
                Error::malformed(format!("it is not a valid {FILE_NAME}: {error}"))
            })
        };
        read().map(Self).map_err(|error| error.at(path.display()))
    }

    /// The text of a token, if a row of so many classes is this vocabulary. Models pad theirs.
    pub fn token(&self, id: usize, class_count: usize) -> Option<String> {
        if class_count < self.0.get_vocab_size(false) {
            return None;
        }
        // Alone, a word's first piece loses its space.
        let decode = |ids: &[u32]| self.0.decode(ids, &DecodeOptions::keep_specials()).ok();
        let id = id as u32;
        let piece = self.0.id_to_token(id)?;
        let (once, twice) = (decode(&[id])?, decode(&[id, id])?);
        let text = twice.strip_prefix(&once).unwrap_or(&once);
        Some(if text.contains('\u{fffd}') {
            piece
        } else {
            text.into()
        })
    }

    /// The model's shape decides the length, so the file's padding and truncation are not applied.
    pub fn encode(&self, text: &str) -> Result<Tokens> {
        if text.len() > MAX_TEXT_BYTES {
            let limit = byte_size(MAX_TEXT_BYTES as u64);
            return Err(Error::limit(format!("a text may have {limit} at most")));
        }
        let mut options = EncodeOptions::default();
        (options.padding, options.truncation) = (Override::Off, Override::Off);
        let encodings = self.0.encode(text, &options).wait();
        let encodings = encodings
            .map_err(|error| Error::input(format!("the tokenizer refuses the text: {error}")))?;
        let ids: Vec<_> = encodings.iter().flat_map(|it| it.ids()).copied().collect();
        if ids.is_empty() {
            return Err(Error::input("the text gives no token"));
        }
        let usual = || PADDING_TOKENS.iter().find_map(|it| self.0.token_to_id(it));
        let padding = self.0.get_padding().map(|padding| padding.pad_id);
        Ok(Tokens {
            excerpt: format!("\"{}\"", clip(text, SHOWN_COLUMNS)),
            ids,
            padding: padding.or_else(usual).unwrap_or(0),
        })
    }
}

/// What an input takes of a text.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Ids,
    Mask,
    Types,
    Positions,
}

impl Part {
    fn of(input: Value<'_>) -> Option<Self> {
        let known = input.declared_type()?;
        let name = input.name().to_lowercase();
        let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if known
            .shape()
            .is_some_and(|shape| !matches!(shape.len(), 1 | 2))
        {
            None
        } else if is_named(&["mask"]) {
            Some(Self::Mask)
        } else if !known.dtype()?.is_integral() || is_named(&["len", "use_cache"]) {
            None
        } else if is_named(&["type", "segment"]) {
            Some(Self::Types)
        } else if is_named(&["position"]) {
            Some(Self::Positions)
        } else {
            Some(Self::Ids)
        }
    }
}

/// The inputs that a text fills. Those of a decoder are left out if there is an encoder too.
fn inputs_for_text(model: &Model) -> Vec<(Value<'_>, Part)> {
    let inputs = model.main_graph().inputs();
    let mut all: Vec<_> = inputs
        .filter_map(|input| Some((input, Part::of(input)?)))
        .collect();
    let is_named = |input: &Value<'_>, word| input.name().contains(word);
    let ids = all.iter().filter(|(_, part)| *part == Part::Ids);
    let Some(&(ids, _)) = ids.min_by_key(|(it, _)| (is_named(it, "decoder"), !is_named(it, "ids")))
    else {
        return Vec::new();
    };
    all.retain(|(input, part)| match part {
        Part::Ids => *input == ids,
        _ => ["decoder", "encoder"]
            .iter()
            .all(|word| !is_named(input, word) || is_named(&ids, word)),
    });
    all
}

#[cfg(feature = "cli")]
pub fn takes_text(model: &Model) -> bool {
    let is_usual = |(input, _): &(Value<'_>, Part)| input.name().ends_with("input_ids");
    let inputs = inputs_for_text(model);
    inputs.iter().any(is_usual) || !inputs.is_empty() && Tokenizer::path_near(model).is_ok()
}

/// Each input that the text fills, with its array and what that holds in words.
pub fn arrays<'m>(
    tokens: &Tokens,
    model: &'m Model,
    shapes: &Shapes,
) -> Result<Vec<(Value<'m>, Array, String)>> {
    let inputs = inputs_for_text(model);
    if inputs.is_empty() {
        let names = model.main_graph().inputs().map(Value::name);
        return Err(Error::input(format!(
            "no input of the model takes token ids; it has {}",
            some_of(names)
        )));
    }
    let count = tokens.ids.len();
    let fixed_length = |known: &Type| known.shape()?.last()?.fixed();
    let mut lengths = inputs.iter().filter(|(_, part)| *part == Part::Ids);
    let length = lengths.find_map(|(input, _)| fixed_length(&shapes.type_of(*input)));
    let length = length.unwrap_or(count as u64);
    if length < count as u64 {
        return Err(Error::input(format!(
            "the text has {}, and the model takes {length}",
            counted(count, "token")
        )));
    }
    let array = |(input, part): (Value<'m>, Part)| {
        let known = shapes.type_of(input);
        let row = fixed_length(&known).unwrap_or(length) as usize;
        let dims = match known.shape() {
            Some([_]) => vec![row as i64],
            Some([batch, _]) => vec![batch.fixed().unwrap_or(1) as i64, row as i64],
            _ => vec![1, row as i64],
        };
        if count_of(&dims) > MAX_PADDED_TOKENS {
            return Err(Error::unsupported(format!("no text can fill {known}")));
        }
        let numbers = (0..count_of(&dims)).map(|index| match (part, index % row) {
            (Part::Ids, at) => (*tokens.ids.get(at).unwrap_or(&tokens.padding)).into(),
            (Part::Mask, at) => (at < count).into(),
            (Part::Types, _) => 0.0,
            (Part::Positions, at) => at as f64,
        });
        let dtype = super::dtype_of(input)?;
        let array = Array::of_numbers(dtype, dims, numbers)
            .ok_or_else(|| Error::unsupported(format!("tokens cannot be written as {dtype}")))?;
        let words = match part {
            Part::Ids if row > count => {
                format!(
                    "{}: {}, then padding",
                    tokens.excerpt,
                    counted(count, "token")
                )
            }
            Part::Ids => format!("{}: {}", tokens.excerpt, counted(count, "token")),
            Part::Mask => "the text's mask".into(),
            Part::Types => "the text's type ids, all 0".into(),
            Part::Positions => "the text's positions".into(),
        };
        Ok((input, array, words))
    };
    inputs.into_iter().map(array).collect()
}
