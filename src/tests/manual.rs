//! Holds the manual's tables to the data that they are generated from.

/// `INSTA_UPDATE=always` writes the table that starts with `header` anew.
pub fn assert_table<const N: usize>(
    page: &str,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) {
    let header = format!("| {} |\n|{}\n", header.join(" | "), "---|".repeat(N));
    let rows: String = rows
        .map(|row| format!("| {} |\n", row.join(" | ")))
        .collect();
    let text = std::fs::read_to_string(page).unwrap();
    let (before, rest) = text.split_once(&header).expect(&header);
    let lines = rest
        .split_inclusive('\n')
        .take_while(|line| line.starts_with('|'));
    let (old, after) = rest.split_at(lines.map(str::len).sum());
    if old != rows {
        assert!(
            std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always"),
            "{page} should have:\n{rows}"
        );
        std::fs::write(page, [before, &header, &rows, after].concat()).unwrap();
    }
}
