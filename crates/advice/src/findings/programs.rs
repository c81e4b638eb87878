//! Fixes for programs that their users configure, and do not edit.

const REDIS: &[&str] = &["redis-server", "valkey-server"];
const COMPILERS: &[&str] = &["cc1", "cc1plus", "clang", "clang++"];

/// Process names, a rule, and the setting that ends its waste.
const SETTINGS: &[(&[&str], &str, &str)] = &[
    (
        &["nginx"],
        "tiny-writes",
        "Buffer the log, as in access_log FILE combined buffer=64k flush=1s. A crash then loses \
         up to a second of it.",
    ),
    (
        &["nginx"],
        "same-path-again",
        "Keep served files open with open_file_cache max=1000. A file that is replaced is then \
         noticed within open_file_cache_valid.",
    ),
    (
        REDIS,
        "sync-per-record",
        "Set appendfsync everysec, if a crash may lose a second of writes. Otherwise have \
         clients pipeline their commands, so that one sync covers more.",
    ),
    (
        COMPILERS,
        "searching-missing-paths",
        "Pass fewer -I folders, and put those with the most used headers first. Each #include \
         tries them in turn.",
    ),
];

/// The setting that fixes a rule's waste in the program of this name.
pub fn setting(process: &str, rule: &str) -> Option<&'static str> {
    SETTINGS.iter().find(|it| it.0.contains(&process) && it.1 == rule).map(|it| it.2)
}
