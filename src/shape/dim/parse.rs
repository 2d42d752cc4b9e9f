//! Reads sizes as users type them and as exporters write them in axis names.

use super::{Dim, Dims};
use crate::base::error::{Error, Result};

const MAX_BYTES: usize = 1024;
const MAX_NESTING: u32 = 64;

pub fn continues_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.')
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.chars().all(continues_name)
}

/// A numerator and a denominator: exporters write `floor(h/2 - 1/2)` and `floor(0.5*w)`.
type Ratio = (Dim, Dim);

struct Parser<'a> {
    dims: &'a Dims,
    rest: &'a str,
    resolve_name: &'a mut dyn FnMut(&str) -> Dim,
    nesting: u32,
}

impl Dims {
    /// `resolve_name` gives the size that a name stands for.
    pub fn parse(&self, text: &str, resolve_name: &mut dyn FnMut(&str) -> Dim) -> Result<Dim> {
        if text.len() > MAX_BYTES {
            return Err(Error::limit(format!(
                "a size may be at most {MAX_BYTES} bytes long"
            )));
        }
        let mut parser = Parser {
            dims: self,
            rest: text,
            resolve_name,
            nesting: 0,
        };
        let ratio = parser.sum()?;
        if !parser.rest.trim().is_empty() {
            return Err(parser.expected("an operator"));
        }
        parser.whole(ratio)
    }
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        match self.rest.trim() {
            "" => Error::input(format!("expected {what} at the end")),
            rest => Error::input(format!(
                "expected {what} at \"{}\"",
                crate::base::text::clip(rest, 20)
            )),
        }
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let taken;
        (taken, self.rest) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
        taken
    }

    fn whole(&self, (numerator, denominator): Ratio) -> Result<Dim> {
        if denominator == Dim::ZERO || !numerator.is_known() {
            return Err(Error::input("it divides by zero or is too large"));
        }
        self.dims
            .exact_div(numerator, denominator)
            .ok_or_else(|| Error::input("not a whole number; divide with //"))
    }

    fn sum(&mut self) -> Result<Ratio> {
        let d = self.dims;
        let (mut a, mut b) = self.product()?;
        while let Some(sign) = [("+", 1), ("-", -1)]
            .into_iter()
            .find_map(|(token, sign)| self.take(token).then_some(sign))
        {
            let (p, q) = self.product()?;
            (a, b) = d.cancel(d.add(d.mul(a, q), d.mul(d.mul(p, b), sign)), d.mul(b, q));
        }
        Ok((a, b))
    }

    fn product(&mut self) -> Result<Ratio> {
        let d = self.dims;
        let (mut a, mut b) = self.signed()?;
        while let Some(token) = ["//", "/", "*", "%"]
            .into_iter()
            .find(|token| self.take(token))
        {
            let (p, q) = self.signed()?;
            (a, b) = match token {
                "*" => (d.mul(a, p), d.mul(b, q)),
                "/" => (d.mul(a, q), d.mul(b, p)),
                "//" => (d.floor_div(d.mul(a, q), d.mul(b, p)), Dim::ONE),
                _ => (d.rem(self.whole((a, b))?, self.whole((p, q))?), Dim::ONE),
            };
        }
        Ok((a, b))
    }

    fn signed(&mut self) -> Result<Ratio> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(Error::limit(format!(
                "a size may nest at most {MAX_NESTING} deep"
            )));
        }
        let ratio = if self.take("-") {
            self.signed().map(|(a, b)| (self.dims.neg(a), b))
        } else {
            self.power()
        };
        self.nesting -= 1;
        ratio
    }

    fn power(&mut self) -> Result<Ratio> {
        let (a, b) = self.primary()?;
        if !self.take("**") {
            return Ok((a, b));
        }
        let exponent = self
            .signed()
            .and_then(|ratio| self.whole(ratio))?
            .constant()
            .filter(|exponent| (0..64).contains(exponent));
        let exponent = exponent
            .ok_or_else(|| Error::input("an exponent must be a number from 0 to 63"))?
            as usize;
        Ok((
            self.dims.product(&vec![a; exponent]),
            self.dims.product(&vec![b; exponent]),
        ))
    }

    fn primary(&mut self) -> Result<Ratio> {
        if self.take("(") {
            let inner = self.sum()?;
            return self.closed(inner);
        }
        if self
            .rest
            .trim_start()
            .starts_with(|c: char| c.is_ascii_digit())
        {
            let number = self.take_while(|c| c.is_ascii_digit() || c == '.');
            let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
            let ratio = format!("{whole}{decimals}")
                .parse::<i64>()
                .ok()
                .zip(10_i64.checked_pow(decimals.len() as u32));
            let (a, b) = ratio
                .ok_or_else(|| Error::input(format!("{number} is too large or not a number")))?;
            return Ok((a.into(), b.into()));
        }
        match self.take_while(continues_name) {
            "" => Err(self.expected("a number or a name")),
            name if self.take("(") => self.call(name),
            name => Ok(((self.resolve_name)(name), Dim::ONE)),
        }
    }

    fn call(&mut self, function: &str) -> Result<Ratio> {
        let d = self.dims;
        let (a, b) = self.sum()?;
        let result = match function.to_ascii_lowercase().as_str() {
            "floor" => d.floor_div(a, b),
            "ceil" | "ceiling" => d.ceil_div(a, b),
            name @ ("min" | "max") => {
                let mut result = self.whole((a, b))?;
                while self.take(",") {
                    let next = self.sum().and_then(|ratio| self.whole(ratio))?;
                    result = if name == "min" {
                        d.min(result, next)
                    } else {
                        d.max(result, next)
                    };
                }
                result
            }
            _ => {
                return Err(Error::input(format!(
                    "{function} is not min, max, floor or ceil"
                )));
            }
        };
        self.closed((result, Dim::ONE))
    }

    fn closed(&mut self, inner: Ratio) -> Result<Ratio> {
        if self.take(")") {
            Ok(inner)
        } else {
            Err(self.expected("\")\""))
        }
    }
}
