//! Models that `onnx.save` wrote as text, and files that only look like models.

use onnxtui::Loader;

use crate::support::run;

const FORMS: [&str; 3] = ["json", "textproto", "onnxtxt"];

#[test]
fn each_text_form_reads_as_the_binary_one() {
    let binary = "tests/fixtures/text/model.onnx";
    for form in FORMS {
        let text = format!("tests/fixtures/text/model.{form}");
        let compared = run(&["diff", binary, &text], b"");
        assert_eq!(compared.code, 0, "{form}: {}{}", compared.out, compared.err);
        for command in ["info", "values"] {
            assert_eq!(
                run(&[command, &text, "--json"], b"").json(),
                run(&[command, binary, "--json"], b"").json()
            );
        }
    }
}

#[test]
fn damaged_text_gives_errors_and_no_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    for form in FORMS {
        let whole = std::fs::read(format!("tests/fixtures/text/model.{form}")).unwrap();
        let cut = Loader::new().load_bytes(&whole[..whole.len() / 2]);
        assert!(cut.is_err(), "{form}");
        for _ in 0..150 {
            let mut damaged = whole.clone();
            damaged[rng.usize(..whole.len())] = rng.choice(*b"\"\\<>[]{}(),:=9 \xff").unwrap();
            drop(Loader::new().load_bytes(damaged));
        }
    }
}

#[test]
fn endless_nesting_is_refused() {
    for (start, level) in [
        ("graph {", "node { attribute { g {"),
        (
            "<ir_version: 8> g () => () {",
            "y = If <then_branch = g () => () {",
        ),
        ("<ir_version: 8> g (", "seq("),
    ] {
        let text = format!("{start}{}", level.repeat(100_000));
        let refusal = run(&["info", "-"], text.as_bytes()).err;
        assert!(refusal.contains("nested more than"), "{refusal}");
    }
}

#[test]
fn a_paddle_program_is_refused_by_name() {
    let json = br#"{"base_code": {"magic": "pir"}}"#;
    let protobuf = b"\x0a\x0d\x08\x00\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
    for bytes in [&json[..], protobuf] {
        assert!(run(&["info", "-"], bytes).err.contains("a Paddle program"));
    }
}

#[test]
fn comments_of_any_length_and_quoted_operators_are_read() {
    let comment = "# A line of a licence.\n".repeat(2000);
    let text = format!(
        r#"{comment}<{comment}ir_version: 8> g (x) => (z) {{
            a = "com.acme-labs"."my-op":"a b" (x)  b = a.b."Op.x" (a)  z = "1x.b".Op (b) }}"#
    );
    let model = Loader::new().load_bytes(text).unwrap();
    let operators = model
        .main_graph()
        .nodes()
        .map(|node| [node.domain(), node.op_type()]);
    assert_eq!(
        Vec::from_iter(operators),
        [["com.acme-labs", "my-op"], ["a.b", "Op.x"], ["1x.b", "Op"]]
    );
}
