//! Lowers a model's precision, and says what that costs and gains.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::compare::{ComparedOutput, write_outputs};
use super::runtime::{Runtime, write_prose};
use super::serialise::optional_number;
use super::text::table;
use crate::base::error::{Error, Result};
use crate::base::text::{byte_size, counted, rounded};
use crate::inspect::check::{self, Requirements};
use crate::ir::{Model, NodeId};
use crate::loader::LoadedModel;
use crate::rewrite::precision::Scheme;
use crate::rewrite::write::Draft;
use crate::rewrite::{SaveOptions, Saved};
use crate::run::SessionOptions;
use crate::run::conversion::{self, Conversion, Means, Trial, wording};
use crate::run::inputs::{Inputs, Samples};
use crate::run::report::{Comparison, OutputFigures};
use crate::run::wording::{Gate, Setting, decibels, findings, share};
use crate::shape::Overrides;

/// What a model is converted to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ConvertOptions {
    /// With `None`, every scheme is tried, and a budget chooses the smallest result.
    pub scheme: Option<Scheme>,
    /// A budget: the signal-to-noise ratio, in dB, that every output must reach.
    pub min_sqnr: Option<f64>,
    /// A budget: the share of rows, from 0 to 1, whose top class must stay the same.
    pub min_agreement: Option<f64>,
    /// Nodes that stay in float.
    pub keep: Vec<NodeId>,
}

/// What [`Runtime::convert`] made.
pub struct ConvertReport {
    conversion: Conversion,
    samples: Samples,
    session: SessionOptions,
    /// The file that was saved, and its bytes with those of its external data.
    saved: Option<(PathBuf, u64)>,
}

/// The result of one scheme, with the figures of its worst output.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TriedScheme {
    /// The scheme.
    pub scheme: Scheme,
    /// Its size, with external data.
    pub bytes: u64,
    /// The signal-to-noise ratio, unless nothing was run.
    #[serde(serialize_with = "optional_number")]
    pub sqnr_db: Option<f64>,
    /// The share of rows whose top class is the same, if an output holds classes.
    pub agreement: Option<f64>,
    /// Its time for a run, over the original's.
    pub time_ratio: Option<f64>,
    /// The number of nodes that it keeps in float.
    pub kept: usize,
}

impl Runtime<'_> {
    /// Lowers a model's precision. The samples among `inputs` calibrate it, and the result is then
    /// checked and timed on them. With a scheme and neither samples nor a budget, it needs no
    /// onnxruntime. The model's overrides only size the inputs.
    ///
    /// ```no_run
    /// use onnxtui::{ConvertOptions, Inputs, Loader, Runtime, SaveOptions, Scheme};
    ///
    /// let model = Loader::new().load_path("model.onnx")?;
    /// let mut options = ConvertOptions::default();
    /// options.scheme = Some(Scheme::Int8);
    /// options.min_sqnr = Some(25.0);
    /// let samples = Inputs::new().file("sentences.txt");
    /// let mut report = Runtime::in_process().convert(&model, &samples, &options)?;
    /// report.save("int8.onnx", &SaveOptions::new())?;
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn convert(
        &self,
        model: &LoadedModel,
        inputs: &Inputs,
        options: &ConvertOptions,
    ) -> Result<ConvertReport> {
        let samples = Samples::open(inputs, model)?;
        let means = Means {
            samples: &samples,
            overrides: &model.overrides().of_inputs(model.axes()),
            perform: &|models, request, feeder| self.jobs_on(models)(request, feeder),
            stage: self.stage,
            progress: self.progress,
        };
        let gate = Gate {
            min_sqnr: options.min_sqnr,
            min_agreement: options.min_agreement,
        };
        let conversion = conversion::convert(model, options.scheme, &options.keep, gate, means)?;
        let report = ConvertReport {
            conversion,
            samples,
            session: self.session.cloned().unwrap_or_default(),
            saved: None,
        };
        // A run does not show the branches that it does not take, and there may have been none.
        if let Some(result) = report.model()
            && let Some(error) =
                check::new_errors_under(&report.conversion.prepared, result, &Requirements::new())
                    .first()
        {
            return Err(Error::unsupported(super::text::problem_line(result, error))
                .at("the result would be invalid"));
        }
        Ok(report)
    }
}

impl ConvertReport {
    fn chosen(&self) -> Option<&Trial> {
        Some(&self.conversion.tried[self.conversion.chosen?])
    }

    /// The result. There is none if the budget is missed, or if neither a scheme nor a budget was given.
    pub fn model(&self) -> Option<&LoadedModel> {
        Some(&self.chosen()?.model)
    }

    /// That of the result.
    pub fn scheme(&self) -> Option<Scheme> {
        Some(self.chosen()?.scheme)
    }

    /// The size of the result, with external data.
    pub fn bytes(&self) -> Option<u64> {
        self.saved
            .as_ref()
            .map(|(_, bytes)| *bytes)
            .or(Some(self.chosen()?.bytes))
    }

    /// The labels of the nodes that stay in float.
    pub fn kept(&self) -> Vec<&str> {
        self.chosen()
            .map_or(Vec::new(), |trial| self.conversion.kept(trial))
    }

    /// How close the result's outputs are over all samples, unless nothing was run.
    pub fn outputs(&self) -> Option<Vec<ComparedOutput<'_>>> {
        self.compared(|comparison| &comparison.outputs)
    }

    /// The same over the samples that calibration did not see. There are such from 12 samples on.
    pub fn held_out(&self) -> Option<Vec<ComparedOutput<'_>>> {
        let outputs = self.compared(|comparison| &comparison.held_out);
        outputs.filter(|outputs| !outputs.is_empty())
    }

    fn compared(
        &self,
        pick: fn(&Comparison) -> &[OutputFigures],
    ) -> Option<Vec<ComparedOutput<'_>>> {
        let report = &self.chosen()?.judged.as_ref()?.report;
        let outputs = pick(report.comparison.as_ref()?).iter();
        let compared = outputs.map(|output| ComparedOutput::of(&self.conversion.prepared, output));
        Some(compared.collect())
    }

    /// Every scheme that gave a result.
    pub fn tried(&self) -> impl Iterator<Item = TriedScheme> {
        self.conversion.tried.iter().map(|trial| TriedScheme {
            scheme: trial.scheme,
            bytes: trial.bytes,
            sqnr_db: trial.decibels(),
            agreement: trial.agreement(),
            time_ratio: trial.time_ratio(),
            kept: trial.kept.len(),
        })
    }

    /// What else was changed, or could not be done.
    pub fn notes(&self) -> &[String] {
        &self.conversion.notes
    }

    /// How the budget is missed, if it is.
    pub fn miss(&self) -> Option<String> {
        (self.conversion.gate.is_set() && self.chosen().is_none())
            .then(|| wording::miss(&self.conversion))
    }

    /// Writes the result. It shares no file with the original, and never replaces it.
    pub fn save(&mut self, path: impl AsRef<Path>, options: &SaveOptions) -> Result<Saved> {
        self.save_with(path.as_ref(), options, &|_| {})
    }

    pub(crate) fn save_with(
        &mut self,
        path: &Path,
        options: &SaveOptions,
        progress: &dyn Fn(f64),
    ) -> Result<Saved> {
        let lack = || {
            Error::input(
                self.miss()
                    .unwrap_or("neither a scheme nor a budget was given".into()),
            )
        };
        let draft = Draft::new(
            self.model().ok_or_else(lack)?,
            &Overrides::new(),
            None,
            options,
        )?;
        let saved = draft.standing_alone().save(path, options, progress)?;
        let files = [path].into_iter().chain(saved.data_path());
        let bytes = files
            .map(|file| Ok(file.metadata()?.len()))
            .sum::<Result<u64>>()?;
        self.saved = Some((path.into(), bytes));
        Ok(saved)
    }

    /// What the result keeps, how it does on other samples, and how fast it is, a sentence each.
    pub(crate) fn summary(&self) -> Vec<String> {
        let Some(trial) = self.chosen() else {
            return Vec::new();
        };
        let lines = [
            wording::held_out(trial, &self.samples),
            wording::kept(&self.conversion, trial),
            wording::speed(trial),
            Some(wording::evidence(trial, &self.samples)),
        ];
        lines.into_iter().flatten().collect()
    }

    /// Writes what `onnxtui convert` prints.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Conversion {
            tried,
            failed,
            prepared,
            ..
        } = &self.conversion;
        if tried.len() + failed.len() > 1 {
            self.write_table(out)?;
            writeln!(out)?;
            if self.chosen().is_none() {
                write_prose(out, &wording::evidence(&tried[0], &self.samples))?;
                return write_prose(
                    out,
                    "Write one with --to SCHEME -o FILE, or let --min-sqnr or --min-agreement choose.",
                );
            }
        }
        let Some((trial, size)) = self.chosen().zip(self.bytes()) else {
            return Ok(());
        };
        let size = wording::size(&self.conversion, trial.scheme, size);
        match &self.saved {
            Some((path, _)) => write_prose(out, &format!("wrote {}: {size}", path.display()))?,
            None => write_prose(out, &format!("It would take {size}. -o FILE writes it."))?,
        }
        if let Some(judged) = &trial.judged {
            let models: [&Model; 2] = [prepared, &trial.model];
            let setting = Setting {
                models: &models,
                samples: &self.samples,
                session: &self.session,
                gate: self.conversion.gate,
            };
            findings(setting, &judged.report)
                .iter()
                .try_for_each(|finding| write_prose(out, &finding.text))?;
        }
        self.summary()
            .iter()
            .try_for_each(|line| write_prose(out, line))?;
        if trial.outputs().len() > 1 {
            write_outputs(out, prepared, trial.outputs())?;
        }
        Ok(())
    }

    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let or_dash = |text: Option<String>| text.unwrap_or("-".into());
        let row = |tried: TriedScheme| {
            let remark = match tried.kept {
                0 => tried.scheme.purpose().into(),
                kept => format!("{} kept in float", counted(kept, "node")),
            };
            [
                tried.scheme.name().into(),
                byte_size(tried.bytes),
                or_dash(tried.sqnr_db.map(decibels)),
                or_dash(tried.agreement.map(share)),
                or_dash(
                    tried
                        .time_ratio
                        .map(|ratio| format!("{}x", rounded(ratio, 2))),
                ),
                remark,
            ]
        };
        let header = ["scheme", "size", "SQNR", "agree", "time", ""].map(String::from);
        let original = [
            "original",
            &byte_size(self.conversion.original_bytes),
            "exact",
            "-",
            "1x",
            "",
        ]
        .map(String::from);
        table(out, "", || {
            [header.clone(), original.clone()]
                .into_iter()
                .chain(self.tried().map(row))
        })?;
        let mut failed = self.conversion.failed.iter();
        failed.try_for_each(|(scheme, error)| {
            write_prose(out, &format!("{scheme} is left out: {error}"))
        })
    }
}

impl Serialize for ConvertReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(
            "path",
            &self.saved.as_ref().map(|(path, _)| path.to_string_lossy()),
        )?;
        map.serialize_entry("scheme", &self.scheme())?;
        map.serialize_entry("bytes", &self.bytes())?;
        map.serialize_entry("kept", &self.kept())?;
        map.serialize_entry(
            "samples",
            &self.samples.are_given().then(|| self.samples.count()),
        )?;
        map.serialize_entry("outputs", &self.outputs())?;
        map.serialize_entry("held_out", &self.held_out())?;
        map.serialize_entry("tried", &Vec::from_iter(self.tried()))?;
        map.serialize_entry("notes", self.notes())?;
        map.end()
    }
}
