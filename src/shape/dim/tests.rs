use super::{Dim, Dims};

const NAMES: [&str; 3] = ["a", "b", "c"];

fn simplified(text: &str) -> String {
    let dims = Dims::default();
    dims.text(dims.parse(text, &mut |name| dims.symbol(name)).unwrap())
}

fn value_of(text: &str, sizes: [i64; 3]) -> Option<i64> {
    let meaning =
        &mut |name: &str| sizes[NAMES.iter().position(|known| *known == name).unwrap()].into();
    Dims::default().parse(text, meaning).ok()?.constant()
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
    Some(match rng.u8(..9) {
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
