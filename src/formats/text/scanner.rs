//! Words, strings and signs, between which lie spaces and `#` comments.

use crate::base::error::{Error, Result};
use crate::base::text::{clip, decode};

#[derive(Clone, Copy)]
pub struct Scanner<'t> {
    text: &'t [u8],
    rest: &'t [u8],
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self { text, rest: text }
    }

    fn take_while(&mut self, holds: impl Fn(u8) -> bool) -> &'t [u8] {
        let len = self.rest.iter().take_while(|&&byte| holds(byte)).count();
        self.rest.split_off(..len).unwrap_or_default()
    }

    /// The first byte of what comes next.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace());
            match self.rest.first() {
                Some(b'#') => self.take_while(|byte| byte != b'\n'),
                next => return next.copied(),
            };
        }
    }

    pub fn eat(&mut self, sign: &str) -> bool {
        self.peek();
        let after = self.rest.strip_prefix(sign.as_bytes());
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    pub fn line(self) -> usize {
        let before = &self.text[..self.text.len() - self.rest.len()];
        memchr::memchr_iter(b'\n', before).count() + 1
    }

    pub fn expected(mut self, what: &str) -> Error {
        self.peek();
        let line = self.line();
        let found = match self.take_while(|byte| !byte.is_ascii_whitespace()) {
            [] => "the end of the file".into(),
            word => clip(&decode(word), 30),
        };
        Error::malformed(format!("line {line}: expected {what}, but found {found}"))
    }

    pub fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) {
            Ok(())
        } else {
            Err(self.expected(sign))
        }
    }

    /// A bare name, which may have dots in it, or a number.
    pub fn word(&mut self) -> Option<&'t str> {
        self.peek();
        let word = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte));
        std::str::from_utf8(word)
            .ok()
            .filter(|word| !word.is_empty())
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        let start = *self;
        self.word()
            .and_then(|word| word.parse().ok())
            .ok_or_else(|| start.expected("a number"))
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        self.expect("\"")?;
        self.string_until(b'"')
    }

    /// A backslash makes the next byte plain.
    fn string_until(&mut self, quote: u8) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            bytes.extend(self.take_while(|byte| byte != quote && byte != b'\\'));
            match self.rest.split_off_first() {
                Some(b'\\') => bytes.extend(self.rest.split_off_first()),
                Some(_) => return Ok(bytes),
                None => return Err(self.expected("a closing quote")),
            }
        }
    }

    /// A bare or quoted name; empty if there is none.
    pub fn name(&mut self) -> Result<Vec<u8>> {
        match self.peek() {
            Some(b'"') => self.string(),
            _ => Ok(self.word().unwrap_or_default().into()),
        }
    }

    /// Reads items between commas, up to and including `close`.
    pub fn list(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        self.expect(close)
    }

    /// For protobuf's text format, whose messages lie in braces or in angle brackets.
    pub fn check_nesting(mut self, limit: usize) -> Result<()> {
        let mut depth = 0_usize;
        while let Some(next) = self.peek() {
            self.rest = &self.rest[1..];
            match next {
                b'"' | b'\'' => drop(self.string_until(next)?),
                b'{' | b'<' if depth == limit => return Err(self.too_deep(limit)),
                b'{' | b'<' => depth += 1,
                b'}' | b'>' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn too_deep(self, limit: usize) -> Error {
        Error::limit(format!(
            "line {}: this is nested more than {limit} deep",
            self.line()
        ))
    }
}
