//! Where an imported record came from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The output of another tool that a record was read from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Source {
    /// `strace`, `perf-stat`, `vmstat`, `google-benchmark`, `lmbench` or `contextswitch`.
    pub tool: String,
    /// The file that held the output. Null for standard input.
    pub file: Option<String>,
    /// The line at which the output starts, counted from 1.
    pub line: Option<usize>,
}
