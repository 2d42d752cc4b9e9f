//! `tensor`.

use std::io::{self, Write};

use serde::Serialize;

use super::json::{self, Scalar, Typed, double};
use crate::base::text::some_of;
use crate::inspect::statistics::Statistics;
use crate::inspect::summary::{list_text, statistics_rows, storage_text};
use crate::ir::{Tensor, Type, Value};
use crate::weights::Element;

/// The first elements and the statistics of all, as stored or as real values.
pub struct Reading {
    pub elements: Vec<Element>,
    pub statistics: Statistics,
}

pub struct Weight<'m> {
    pub value: Value<'m>,
    pub tensor: Tensor<'m>,
    pub stored: Reading,
    pub real: Option<Reading>,
}

#[derive(Serialize)]
struct ReadingJson {
    values: Vec<Scalar>,
    min: Option<Scalar>,
    max: Option<Scalar>,
    mean: Option<Scalar>,
    std: Option<Scalar>,
    zeros: u64,
    nans: u64,
    infinities: u64,
}

#[derive(Serialize)]
struct WeightJson<'m> {
    name: &'m str,
    graph: String,
    #[serde(flatten)]
    typed: Typed,
    #[serde(flatten)]
    stored: ReadingJson,
    real: Option<ReadingJson>,
}

impl Reading {
    fn json(&self) -> ReadingJson {
        let of = &self.statistics;
        let finite = |number| (self.statistics.finite > 0).then(|| double(number));
        // A reader of JSON gets doubles, so a float32 is written in full.
        let exact = |element: &Element| {
            if let Element::Float(value) = *element {
                double(value.into())
            } else {
                Scalar(element.clone())
            }
        };
        let [min, max, mean, std] = [of.min, of.max, of.mean, of.deviation()].map(finite);
        ReadingJson {
            values: self.elements.iter().map(exact).collect(),
            min,
            max,
            mean,
            std,
            zeros: of.zeros,
            nans: of.nans,
            infinities: of.infinities,
        }
    }

    fn rows(&self, count: u64) -> impl Iterator<Item = [String; 2]> {
        let values = list_text(self.elements.iter(), count as usize, self.elements.len());
        statistics_rows(&self.statistics)
            .into_iter()
            .chain([("values", values)])
            .map(|(name, value)| [name.to_owned(), value])
    }
}

impl Weight<'_> {
    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        let name = self.value.name();
        let graph = self.value.graph().path();
        let typed = (&Type::Tensor(self.tensor.tensor_type())).into();
        json::line(
            out,
            &WeightJson {
                name,
                graph,
                typed,
                stored: self.stored.json(),
                real: self.real.as_ref().map(Reading::json),
            },
        )
    }

    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let readers = some_of(self.value.consumers().map(|(node, _)| node.label()));
        let count = self.tensor.element_count().unwrap_or(0);
        let facts = [
            ("name", self.value.name().to_owned()),
            ("type", self.tensor.tensor_type().to_string()),
            ("stored", storage_text(self.tensor)),
            ("read by", readers),
        ];
        super::table(out, "", || {
            facts
                .iter()
                .map(|(name, value)| [name.to_string(), value.clone()])
                .chain(self.stored.rows(count))
        })?;
        self.real.iter().try_for_each(|real| {
            writeln!(out, "\ndequantised")
                .and_then(|()| super::table(out, "  ", || real.rows(count)))
        })
    }
}
