//! Records as JSON.

mod one_pass;

use serde::Deserialize;

use crate::{FORMAT, Record};

/// Why text is not a record that this version can open.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The text is not JSON, or a field has the wrong type.
    #[error("not a valid ktoll record: {0}")]
    Malformed(serde_json::Error),
    /// The record is in a format that this version does not know.
    #[error("the record's format is {0:?}, and this ktoll reads {FORMAT:?}; upgrade ktoll")]
    UnknownFormat(String),
}

/// It is no `source`, as the message has its text already.
impl From<serde_json::Error> for ReadError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error)
    }
}

impl Record {
    /// The record as indented JSON, with a final newline.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every map in a record has string keys") + "\n"
    }

    /// Opens a record, ignoring fields that this version does not know.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
        }

        let text = text.trim_start_matches('\u{feff}');
        if let Some(parsed) = one_pass::parse(text) {
            return Ok(parsed?);
        }
        // The format comes first: a newer one may give any other field a new shape.
        let Header { format } = serde_json::from_str(text)?;
        if format != FORMAT {
            return Err(ReadError::UnknownFormat(format));
        }
        Ok(serde_json::from_str(text)?)
    }
}

/// The JSON Schema of a record, generated from the types.
pub fn json_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Record).as_value())
}
