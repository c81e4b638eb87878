//! Real samples of real programs.

mod languages;
mod native;
mod target;
mod trouble;

use ktoll_record::Frame;

fn functions(frames: &[Frame]) -> Vec<&str> {
    frames.iter().map(|frame| frame.function.as_deref().unwrap_or("?")).collect()
}

/// Asserts that these functions follow one another, each at the line marked `// in NAME`.
fn assert_calls(frames: &[Frame], source: &str, expected: &[&str]) {
    let path = target::source(source);
    let text = std::fs::read_to_string(&path).unwrap();
    let start = functions(frames).windows(expected.len()).position(|run| run == expected);
    let start = start.unwrap_or_else(|| panic!("no {expected:?} in {frames:#?}"));
    for (frame, name) in frames[start..].iter().zip(expected) {
        let mark = format!("// in {}", name.rsplit('.').next().unwrap());
        let line = text.lines().position(|line| line.ends_with(&mark)).unwrap() + 1;
        assert_eq!((frame.file.as_deref(), frame.line), (path.to_str(), Some(line as u32)));
    }
}

fn assert_nested(frames: &[Frame]) {
    assert_calls(frames, "nested.c", &["fetch", "hidden", "exported", "main"]);
}
