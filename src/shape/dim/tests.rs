use super::{Dim, Dims};

const NAMES: [&str; 3] = ["a", "b", "c"];

fn simplified(text: &str) -> String {
    let dims = Dims::default();
    dims.text(dims.parse(text, &mut |name| dims.symbol(name)).unwrap())
}

fn value_of(text: &str, sizes: [i64; 3]) -> Option<i64> {
    let resolve_name =
        &mut |name: &str| sizes[NAMES.iter().position(|known| *known == name).unwrap()].into();
    Dims::default().parse(text, resolve_name).ok()?.constant()
}

/// A random expression, simplified as it is built, with its value by plain integer arithmetic.
fn random(dims: &Dims, rng: &mut fastrand::Rng, sizes: [i64; 3], depth: u32) -> Option<(Dim, i64)> {
    if depth == 0 || rng.u8(..6) == 0 {
        let index = rng.usize(..3);
        let number = rng.i64(-3..9);
        return Some(if rng.bool() {
            (dims.symbol(NAMES[index]), sizes[index])
        } else {
            (number.into(), number)
        });
    }
    let (left, a) = random(dims, rng, sizes, depth - 1)?;
    let (right, b) = random(dims, rng, sizes, depth - 1)?;
    let quotient = || (b != 0).then(|| a as f64 / b as f64);
    assert!(
        !dims.at_most(left, right) || a <= b,
        "{} <= {} at {sizes:?}",
        dims.text(left),
        dims.text(right)
    );
    Some(match rng.u8(..12) {
        0 => (dims.add(left, right), a + b),
        1 => (dims.sub(left, right), a - b),
        2 => (
            dims.mul(left, right),
            a.checked_mul(b).filter(|product| product.abs() < 1 << 40)?,
        ),
        3 => (dims.floor_div(left, right), quotient()?.floor() as i64),
        4 => (dims.ceil_div(left, right), quotient()?.ceil() as i64),
        5 => (dims.truncating_div(left, right), quotient()? as i64),
        6 => (dims.rem(left, right), a - b * quotient()?.floor() as i64),
        7 => (dims.min(left, right), a.min(b)),
        8 => (dims.when_unequal(left, right), i64::from(a != b)),
        kind @ (9 | 10) => {
            let (other, c) = if kind == 9 {
                (right, b)
            } else {
                random(dims, rng, sizes, depth - 1)?
            };
            (
                dims.choose(dims.when_less(left, right), left, other),
                if a < b { a } else { c },
            )
        }
        _ => (dims.max(left, right), a.max(b)),
    })
}

#[test]
fn simplifying_and_printing_keep_the_value() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut checked = 0;
    for _ in 0..6000 {
        let dims = Dims::default();
        let sizes = [rng.i64(1..4), rng.i64(1..12), rng.i64(1..100)];
        let Some((dim, value)) =
            random(&dims, &mut rng, sizes, 4).filter(|(dim, _)| dim.is_known())
        else {
            continue;
        };
        assert_eq!(
            value_of(&dims.text(dim), sizes),
            Some(value),
            "{} at {sizes:?}",
            dims.text(dim)
        );
        checked += 1;
    }
    assert!(checked > 2000, "only {checked} expressions were checked");
}

#[test]
fn expressions_read_as_a_person_would_write_them() {
    for (text, expected) in [
        ("((h - 1) // 2 + 1 - 1) // 16 + 1", "(h + 31) // 32"),
        ("seq + past", "past + seq"),
        ("(b * (p + s) * 64) // (4 * (s + p))", "16*b"),
        (
            "max(2 * ((h + 31) // 32), (h + 15) // 16)",
            "2*((h + 31) // 32)",
        ),
        ("max(min(s, 512), s)", "s"),
        ("floor(0.5*w)", "w // 2"),
        ("max(max(h // 2, 1) // 2, 1)", "max(h // 4, 1)"),
        ("floor(h/2 - 1/2) + 1", "(h + 1) // 2"),
        ("(4*n + 9) % 4", "1"),
        ("n + (7 - n % 7) % 7", "7*((n + 6) // 7)"),
        ("(h - h % 4) // 4", "h // 4"),
        ("n + n % 2", "2*((n + 1) // 2)"),
    ] {
        assert_eq!(simplified(text), expected, "{text}");
    }
}

#[test]
fn nonsense_is_refused() {
    let dims = Dims::default();
    for text in [
        "",
        "2*",
        "(a",
        "a b",
        "1.5",
        "a/2",
        "a//0",
        "99999999999999999999",
        "f(a)",
        &"(".repeat(500),
        "(a+b+c)**60",
    ] {
        assert!(
            dims.parse(text, &mut |name| dims.symbol(name)).is_err(),
            "{text}"
        );
    }
}

#[test]
fn a_series_is_the_sum_of_its_terms() {
    for (term, count) in [
        ("3*b + a", "c"),
        ("min(4*b + 4, a) - min(4*b, a)", "(a + 3) // 4"),
        ("min(5*b + 5, a) - min(5*b, a)", "c"),
        ("min(4*b + 6, a) - min(4*b, a)", "3"),
    ] {
        let dims = Dims::default();
        let index = dims.fresh();
        let parse = |text| {
            dims.parse(text, &mut |name| {
                if name == "b" {
                    index
                } else {
                    dims.symbol(name)
                }
            })
            .unwrap()
        };
        let sum = dims.text(dims.series(parse(term), index, parse(count)));
        for a in 1..30 {
            let count = value_of(count, [a, 0, 4]).unwrap();
            let added: Option<i64> = (0..count).map(|b| value_of(term, [a, b, 4])).sum();
            assert_eq!(value_of(&sum, [a, 0, 4]), added, "{sum} for {term} at {a}");
        }
    }
}
