//! Reads the arrays that the user gives: `.npy`, `.npz`, ONNX test data and literals.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use hashbrown::HashMap;

use super::{Feed, Inputs, Source, Subject, at_input, dtype_of, unknown_input};
use crate::base::error::{Error, Result};
use crate::formats::numpy::{read_npy, read_npz};
use crate::formats::onnx::read_tensor;
use crate::ir::{DType, Graph, Size, Value};
use crate::rewrite::edit::literal;
use crate::weights::Array;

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
    let mut given = HashMap::new();
    for path in &request.bundles {
        let at_file = |error: Error| error.at(path.display());
        let members = if path.is_dir() {
            test_data(path)
        } else if path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("npy"))
        {
            lone_array(path, subjects[0].model.main_graph())
        } else {
            npz(path, |name, position| dtype_of(find(name, position)?).ok())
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
        given.insert(
            name.clone(),
            assigned(input, text).map_err(at_input(input))?,
        );
    }
    for (name, array) in &request.arrays {
        find(name, None).ok_or_else(|| unknown_input(name, subjects))?;
        let (array, source) = (array.clone(), Source::Given);
        given.insert(name.clone(), Feed { array, source });
    }
    Ok(given)
}

fn assigned(input: Value<'_>, text: &str) -> Result<Feed> {
    let path = Path::new(text.trim());
    let extension = path
        .extension()
        .map(|extension| extension.to_ascii_lowercase());
    let array = match extension.as_ref().and_then(|extension| extension.to_str()) {
        Some("npy") => File::open(path)
            .map_err(Error::from)
            .and_then(|file| read_npy(BufReader::new(file), dtype_of(input).ok())),
        Some("pb") => tensor_file(path).map(|(_, array)| array),
        Some("npz") => Err(Error::input(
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
