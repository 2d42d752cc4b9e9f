//! Reads the crate's own source, less its tests.

use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub struct SourceFile {
    pub path: PathBuf,
    /// The names from the crate's root down to this module.
    pub module: Vec<String>,
    tokens: TokenStream,
}

pub fn source_files() -> Vec<SourceFile> {
    let mut files = Vec::new();
    let mut pending = vec![PathBuf::from("src")];
    while let Some(path) = pending.pop() {
        if path.file_stem().is_some_and(|stem| stem == "tests") {
            continue;
        }
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            files.push(SourceFile::read(&path));
        }
    }
    files
}

impl SourceFile {
    fn read(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap();
        let without_tests = text.split("\nmod tests {").next().unwrap();
        let stem = path.with_extension("");
        let names = stem.iter().skip(1).map(|name| name.to_str().unwrap());
        let module = names.filter(|name| !matches!(*name, "mod" | "lib" | "main"));
        Self {
            path: path.into(),
            module: module.map(Into::into).collect(),
            tokens: without_tests.parse().unwrap(),
        }
    }

    /// The text of each string literal, with its escapes as written.
    pub fn strings(&self) -> Vec<String> {
        let mut strings = Vec::new();
        let mut pending = Vec::from_iter(self.tokens.clone());
        while let Some(token) = pending.pop() {
            match token {
                TokenTree::Group(group) => pending.extend(group.stream()),
                TokenTree::Literal(literal) => strings.push(
                    literal
                        .to_string()
                        .trim_start_matches('b')
                        .trim_matches('"')
                        .into(),
                ),
                _ => {}
            }
        }
        strings
    }

    /// Every path that starts with `crate` or `super`, from the crate's root.
    pub fn crate_paths(&self) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        self.find_paths(self.tokens.clone(), &mut paths);
        paths
    }

    fn find_paths(&self, tokens: TokenStream, paths: &mut Vec<Vec<String>>) {
        let mut tokens = tokens.into_iter();
        while let Some(token) = tokens.next() {
            let start = match &token {
                TokenTree::Ident(name) if name == "crate" => Vec::new(),
                TokenTree::Ident(name) if name == "super" => {
                    self.module[..self.module.len() - 1].to_vec()
                }
                TokenTree::Group(group) => {
                    self.find_paths(group.stream(), paths);
                    continue;
                }
                _ => continue,
            };
            // `pub(super)` is no path.
            if tokens.next().is_some() {
                follow(start, &mut tokens, paths);
            }
        }
    }
}

/// Reads the rest of a path. A list in braces gives a path for each of its items.
fn follow(
    mut path: Vec<String>,
    tokens: &mut impl Iterator<Item = TokenTree>,
    paths: &mut Vec<Vec<String>>,
) {
    for token in tokens {
        match token {
            TokenTree::Ident(name) if name == "super" => drop(path.pop()),
            TokenTree::Ident(name) => path.push(name.to_string()),
            TokenTree::Punct(mark) if mark.as_char() == ':' => {}
            TokenTree::Group(list) if list.delimiter() == Delimiter::Brace => {
                let mut items = list.stream().into_iter().peekable();
                while items.peek().is_some() {
                    follow(path.clone(), &mut items, paths);
                }
                return;
            }
            _ => break,
        }
    }
    paths.push(path);
}
