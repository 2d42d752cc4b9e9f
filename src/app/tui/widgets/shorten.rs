//! Fits a shape into a narrow column without losing its numbers.

use crate::base::text::{clip, join, width};
use crate::inspect::caption::rough;

/// `f32 [batch_size, 12, length]` becomes `f32 [bat…,12,len…]`, and then `f32 [b…,12,l…]`.
pub fn shortened(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return text.into();
    }
    let parts = text
        .split_once('[')
        .and_then(|(before, rest)| Some((before, rest.rsplit_once(']')?)));
    let Some((before, (list, after))) = parts else {
        return text.into();
    };
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    let sizes: Vec<_> = list
        .split(is_separator)
        .map(|size| size.replace(' ', ""))
        .collect();
    let with_names_of = |most: usize| {
        let size = |size: &String| {
            if size.starts_with('~') || size.bytes().all(|byte| byte.is_ascii_digit()) {
                size.clone()
            } else if width(size) > most
                && let Some(rough) = rough(size)
            {
                clip(&rough, most.max(10))
            } else {
                clip(size, most)
            }
        };
        format!("{before}[{}]{after}", join(sizes.iter().map(size), ","))
    };
    [32, 16, 9, 6, 4]
        .into_iter()
        .map(with_names_of)
        .find(|text| width(text) <= columns)
        .unwrap_or_else(|| with_names_of(2))
}

#[cfg(test)]
mod tests {
    use super::shortened;

    #[test]
    fn names_give_way_before_numbers() {
        let text = "f32 [batch_size, 30522, min(length, 512)] +1";
        assert_eq!(
            [50, 43, 26, 5].map(|columns| shortened(text, columns)),
            [
                text,
                "f32 [batch_size,30522,min(length,512)] +1",
                "f32 [bat…,30522,min…] +1",
                "f32 [b…,30522,m…] +1"
            ]
        );
    }
}
