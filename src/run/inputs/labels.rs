//! The names of a classifier's classes.

use std::collections::BTreeMap;
use std::path::Path;

use super::files::{read_whole, text_in};
use crate::base::error::{Error, Result};
use crate::ir::Model;

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Labels(BTreeMap<usize, String>);

impl Labels {
    /// One name on each line, or a `config.json`.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_whole(path, MAX_FILE_BYTES)?;
        let text = text_in(&bytes)?;
        if !path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json"))
        {
            let names = text.trim_end().lines().map(|line| line.trim().into());
            return Ok(Self((0..).zip(names).collect()));
        }
        #[derive(serde::Deserialize)]
        struct Config {
            id2label: BTreeMap<usize, String>,
        }
        let config = serde_json::from_str::<Config>(text);
        Ok(Self(
            config
                .map_err(|error| Error::malformed(error.to_string()))?
                .id2label,
        ))
    }

    /// Ultralytics writes a Python dictionary, such as `{0: 'cup', 1: "potter's wheel"}`.
    pub fn in_metadata(model: &Model) -> Option<Self> {
        let (_, text) = model.metadata().find(|(key, _)| *key == "names")?;
        let mut rest = text.trim().strip_prefix('{')?.strip_suffix('}')?;
        let mut names = BTreeMap::new();
        while let Some((key, after)) = rest.split_once(':') {
            let index = key.trim_matches([',', ' ', '\n', '"', '\'']).parse().ok()?;
            let mut letters = after.trim_start().chars();
            let quote = letters.next().filter(|quote| matches!(quote, '"' | '\''))?;
            let mut name = String::new();
            loop {
                match letters.next()? {
                    letter if letter == quote => break,
                    '\\' => match letters.next()? {
                        letter @ ('\\' | '"' | '\'') => name.push(letter),
                        letter => name.extend(['\\', letter]),
                    },
                    letter => name.push(letter),
                }
            }
            names.insert(index, name);
            rest = letters.as_str();
        }
        Some(Self(names))
    }

    /// With the gaps.
    pub fn count(&self) -> usize {
        self.0
            .keys()
            .next_back()
            .map_or(0, |last| last.saturating_add(1))
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        self.0.get(&index).map(String::as_str)
    }
}
