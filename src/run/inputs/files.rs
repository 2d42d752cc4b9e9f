//! Reads the arrays that the user gives: `.npy`, `.npz`, ONNX test data, pictures, tokens and literals.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use hashbrown::HashMap;

use super::picture::{self, Layout};
use super::{Feed, Inputs, Source, Subject, at_input, dtype_of, text, unknown_input};
use crate::base::error::{Error, Result};
use crate::base::text::byte_size;
use crate::formats::numpy::{read_npy, read_npz};
use crate::formats::onnx::read_tensor;
use crate::ir::{DType, Graph, Size, Type, Value};
use crate::rewrite::edit::literal;
use crate::shape::Shapes;
use crate::weights::Array;

/// What a path holds, going by its extension.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Folder,
    Npy,
    Npz,
    TensorProto,
    Picture,
    Texts,
    Other,
}

impl Kind {
    pub fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            _ if path.is_dir() => Self::Folder,
            Some("npy") => Self::Npy,
            Some("npz") => Self::Npz,
            Some("pb") => Self::TensorProto,
            Some("png" | "jpg" | "jpeg") => Self::Picture,
            Some("txt") => Self::Texts,
            _ => Self::Other,
        }
    }
}

pub fn read_whole(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let limit = byte_size(limit);
        return Err(Error::limit(format!("this file may have {limit} at most")));
    }
    Ok(bytes)
}

/// Without a byte order mark.
pub fn text_in(bytes: &[u8]) -> Result<&str> {
    let text = std::str::from_utf8(bytes)
        .map_err(|_| Error::malformed("this file is not text in UTF-8; save it as that"))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// An array from a bundle, which may go by its place.
struct Member {
    name: String,
    position: Option<usize>,
    array: Array,
}

/// The arrays that the user gives, by the name of the input.
pub fn gather(request: &Inputs, subjects: &[Subject<'_>]) -> Result<HashMap<String, Feed>> {
    let graphs = || subjects.iter().map(|subject| subject.model.main_graph());
    let inputs: HashMap<_, _> = graphs()
        .rev()
        .flat_map(|graph| graph.formal_inputs())
        .map(|input| (input.name(), input))
        .collect();
    let find = |name: &str, position: Option<usize>| {
        let in_place = || graphs().next()?.inputs().nth(position?);
        inputs.get(name).copied().or_else(in_place)
    };
    let Subject { model, overrides } = subjects[0];
    let asked = model.shapes_under(overrides)?;
    let mut given = HashMap::new();
    if let Some(tokens) = &request.tokens {
        for (input, array, words) in text::arrays(tokens, model, &asked)? {
            let source = Source::Text(words);
            given.insert(input.name().into(), Feed { array, source });
        }
    }
    for path in &request.bundles {
        let at_file = |error: Error| error.at(path.display());
        let members = match Kind::of(path) {
            Kind::Folder => test_data(path),
            Kind::Npy => lone_array(path, model.main_graph()),
            Kind::Picture => {
                let input = picture_input(model.main_graph(), &asked).map_err(at_file)?;
                let feed = pictured(path, &asked.type_of(input), request);
                given.insert(input.name().into(), feed.map_err(at_input(input))?);
                continue;
            }
            _ => npz(path, |name, position| dtype_of(find(name, position)?).ok()),
        };
        for Member {
            name,
            position,
            array,
        } in members.map_err(at_file)?
        {
            let input = find(&name, position);
            let input = input.ok_or_else(|| at_file(unknown_input(&name, subjects)))?;
            let source = Source::File(path.clone());
            given.insert(input.name().into(), Feed { array, source });
        }
    }
    for (name, text) in &request.assignments {
        let input = *inputs
            .get(&**name)
            .ok_or_else(|| unknown_input(name, subjects))?;
        let path = Path::new(text.trim());
        let feed = match Kind::of(path) {
            Kind::Picture if std::ptr::eq(input.model, &**model) => {
                pictured(path, &asked.type_of(input), request)
            }
            Kind::Picture => pictured(
                path,
                input.declared_type().unwrap_or(&Type::Unknown),
                request,
            ),
            _ => assigned(input, text),
        };
        given.insert(name.clone(), feed.map_err(at_input(input))?);
    }
    for (name, array) in &request.arrays {
        find(name, None).ok_or_else(|| unknown_input(name, subjects))?;
        let (array, source) = (array.clone(), Source::Given);
        given.insert(name.clone(), Feed { array, source });
    }
    Ok(given)
}

fn pictured(path: &Path, known: &Type, request: &Inputs) -> Result<Feed> {
    let read = picture::read(path, known, request.preprocessing);
    let (array, picture) = read.map_err(|error| error.at(path.display()))?;
    let source = Source::Picture(path.into(), picture);
    Ok(Feed { array, source })
}

/// The only input, or the only one that can take a picture.
fn picture_input<'m>(graph: Graph<'m>, asked: &Shapes) -> Result<Value<'m>> {
    let mut inputs: Vec<_> = graph.inputs().collect();
    if inputs.len() > 1 {
        inputs.retain(|&input| Layout::of(&asked.type_of(input)).is_ok());
    }
    match *inputs {
        [input] => Ok(input),
        _ => Err(Error::input(
            "say which input the picture is, with --input NAME=FILE",
        )),
    }
}

fn assigned(input: Value<'_>, text: &str) -> Result<Feed> {
    let path = Path::new(text.trim());
    let array = match Kind::of(path) {
        Kind::Npy => File::open(path)
            .map_err(Error::from)
            .and_then(|file| read_npy(BufReader::new(file), dtype_of(input).ok())),
        Kind::TensorProto => tensor_file(path).map(|(_, array)| array),
        Kind::Npz => Err(Error::input(
            "this file holds several inputs; give it with --inputs",
        )),
        _ => {
            return Ok(Feed {
                array: typed(input, text)?,
                source: Source::Typed,
            });
        }
    };
    Ok(Feed {
        array: array.map_err(|error| error.at(path.display()))?,
        source: Source::File(path.into()),
    })
}

fn typed(input: Value<'_>, text: &str) -> Result<Array> {
    let dtype = dtype_of(input)?;
    // `7` will do for an input of the shape [1].
    let shape = input
        .declared_type()
        .and_then(|known| super::tensor_in(known)?.shape())
        .unwrap_or_default();
    let fixed = shape
        .iter()
        .map(|size| Size::fixed(size).map(|size| size as i64));
    let fixed: Vec<_> = fixed.collect::<Option<_>>().unwrap_or(vec![-1]);
    literal::array(dtype, &fixed, text)
}

fn lone_array(path: &Path, graph: Graph<'_>) -> Result<Vec<Member>> {
    let mut inputs = graph.inputs();
    let (Some(input), None) = (inputs.next(), inputs.next()) else {
        return Err(Error::input(
            "this file holds one array; say which input it is, with --input NAME=FILE",
        ));
    };
    Ok(vec![Member {
        name: input.name().into(),
        position: None,
        array: read_npy(BufReader::new(File::open(path)?), dtype_of(input).ok())?,
    }])
}

/// `wanted` tells the type of the input with a name or at a place.
fn npz(path: &Path, wanted: impl Fn(&str, Option<usize>) -> Option<DType>) -> Result<Vec<Member>> {
    // numpy gives such names to the arrays that were saved without one.
    let position = |name: &str| name.strip_prefix("arr_")?.parse().ok();
    let file = BufReader::new(File::open(path)?);
    let arrays = read_npz(file, |name| wanted(name, position(name)))?;
    let member = |(name, array): (String, Array)| Member {
        position: position(&name),
        name,
        array,
    };
    Ok(arrays.into_iter().map(member).collect())
}

pub fn is_test_data(folder: &Path) -> bool {
    let is_tensor = |name: &str| name.starts_with("input_") && name.ends_with(".pb");
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    folder.join("test_data_set_0").is_dir()
        || entries.any(|entry| is_tensor(&entry.file_name().to_string_lossy()))
}

fn test_data(folder: &Path) -> Result<Vec<Member>> {
    let first_set = folder.join("test_data_set_0");
    let folder = if first_set.is_dir() {
        &first_set
    } else {
        folder
    };
    let mut members = Vec::new();
    for entry in folder.read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let number = name
            .strip_prefix("input_")
            .and_then(|rest| rest.strip_suffix(".pb"));
        if let Some(position) = number.and_then(|number| number.parse().ok()) {
            let (name, array) =
                tensor_file(&folder.join(&name)).map_err(|error| error.at(&name))?;
            members.push(Member {
                name,
                position: Some(position),
                array,
            });
        }
    }
    if members.is_empty() {
        return Err(Error::input("this folder has no file such as input_0.pb"));
    }
    Ok(members)
}

fn tensor_file(path: &Path) -> Result<(String, Array)> {
    read_tensor(crate::base::source::Source::open(path)?)
}
