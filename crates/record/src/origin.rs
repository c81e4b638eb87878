//! Whose figures a record borrows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Host;

/// Where figures that a record borrows were measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Origin {
    /// The name of the host.
    pub host: Option<String>,
    /// When, in RFC 3339 form and UTC.
    pub time: Option<String>,
    /// The file that they were read from. Null if they were measured for this record.
    pub file: Option<String>,
    /// The host's `emulator`, such as `gvisor`, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub emulator: Option<String>,
}

impl Origin {
    /// Figures that were measured on `host` at `time`, and then read from `file` if there is one.
    pub fn new(host: &Host, time: Option<String>, file: Option<String>) -> Self {
        let emulator = host.emulator.clone().filter(|name| name != "none");
        Self { host: host.name.clone(), time, file, emulator }
    }

    /// Names the prices that came from here, as part of a sentence.
    pub fn prices(&self) -> String {
        match (&self.host, &self.file) {
            (Some(host), Some(file)) => format!("the prices of {host}, in {file}"),
            (None, Some(file)) => format!("the prices in {file}"),
            (Some(host), None) => format!("the prices measured on {host}"),
            (None, None) => "the prices measured on an unnamed host".to_owned(),
        }
    }
}
