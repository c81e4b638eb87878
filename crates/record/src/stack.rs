//! Sampled user stacks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Nanos;

/// One place that a system call was made from, with its share of that call's time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Stack {
    /// The name of the program.
    pub process: String,
    /// The system call.
    pub call: String,
    /// The functions, innermost first.
    pub frames: Vec<Frame>,
    /// How many samples had this stack.
    pub samples: u64,
    /// Its share of the call's time on a CPU.
    pub cpu_ns: Nanos,
    /// Its share of the call's time off the CPU.
    pub wait_ns: Nanos,
}

/// One function on a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Frame {
    /// Its name, where there are symbols.
    pub function: Option<String>,
    /// The path of the program or library that holds it.
    pub module: Option<String>,
    /// The address within that module.
    pub offset: Option<u64>,
    /// The source file, where there is debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}
