//! Evaluates a printed size as Python would, independently of the library.

use onnxtui::Size;

struct Reader<'a>(&'a str, &'a dyn Fn(&str) -> i64);

/// `None` if the size is unknown or depends on data.
pub fn evaluate(size: &Size, axis: &dyn Fn(&str) -> i64) -> Option<i64> {
    let text = size.to_string().replace(' ', "");
    (!text.contains('?')).then(|| Reader(&text, axis).sum())
}

impl Reader<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.0
            .strip_prefix(token)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn sum(&mut self) -> i64 {
        let mut total = self.product();
        while let Some(sign) = ["+", "-"].into_iter().find(|sign| self.take(sign)) {
            total += self.product() * if sign == "+" { 1 } else { -1 };
        }
        total
    }

    fn product(&mut self) -> i64 {
        let mut left = self.atom();
        while let Some(sign) = ["*", "//", "%"].into_iter().find(|sign| self.take(sign)) {
            let right = self.atom();
            let quotient = (left as f64 / right as f64).floor() as i64;
            left = match sign {
                "*" => left * right,
                "//" => quotient,
                _ => left - right * quotient,
            };
        }
        left
    }

    fn atom(&mut self) -> i64 {
        if self.take("-") {
            return -self.atom();
        }
        if let Some(opening) = ["(", "min(", "max("]
            .into_iter()
            .find(|opening| self.take(opening))
        {
            let first = self.sum();
            let second = if self.take(",") { self.sum() } else { first };
            assert!(self.take(")"));
            return if opening == "min(" {
                first.min(second)
            } else {
                first.max(second)
            };
        }
        let word;
        (word, self.0) = self.0.split_at(
            self.0
                .find(|c: char| !c.is_alphanumeric())
                .unwrap_or(self.0.len()),
        );
        word.parse().unwrap_or_else(|_| self.1(word))
    }
}
