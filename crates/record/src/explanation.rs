//! What `ktoll explain` adds to a price list.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Nanos, Params};

/// Why a host's prices are what they are. Empty in a price list that has not been explained.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Explanation {
    /// What adds to the prices: measured causes by cost, then likely ones. Absent until explained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub causes: Option<Vec<Cause>>,
    /// Causes that this host does not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ruled_out: Vec<NonCause>,
    /// Causes that the record can neither show nor rule out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undecided: Vec<NonCause>,
    /// The host's place among those whose prices others have published.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub standings: Vec<Standing>,
    /// Which of ktoll's features worked on the host, for the user who measured it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<Feature>,
}

/// Something that adds to a host's prices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cause {
    /// A stable name, such as `seccomp` or `page-table-isolation`.
    pub cause: String,
    /// Whether an experiment sized it.
    pub certainty: Certainty,
    /// What a measured cause adds to one `per`.
    pub cost_ns: Option<Nanos>,
    /// What pays the cost, such as `sleep` or `switch`.
    pub per: Option<String>,
    /// The operations that it slows, named as in `standings`.
    pub slows: Vec<String>,
    /// What was seen.
    pub evidence: String,
    /// What to change.
    pub remedy: String,
    /// What the remedy gives up.
    pub risk: String,
}

/// How a cause is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    /// An experiment on the host gave its cost.
    Measured,
    /// It is in force, but its cost was not measured.
    #[default]
    #[serde(other)]
    Likely,
}

/// A cause that was looked for and not found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NonCause {
    /// The cause's stable name.
    pub cause: String,
    /// What it would cost, how it was ruled out, or what is missing to decide.
    pub note: Option<String>,
}

/// One of the host's prices beside those of other hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Standing {
    /// The operation in plain words, such as `system call`.
    pub operation: String,
    /// The case that gave `ns`.
    pub case: String,
    /// Its variant.
    pub params: Params,
    /// This host's price.
    pub ns: Nanos,
    /// `fast` at two thirds of the median or less, `slow` at twice it or above all, or `typical`.
    pub verdict: String,
    /// How many hosts have a published price.
    pub hosts: usize,
    /// How many of them are faster than this one.
    pub faster_hosts: usize,
    /// The lowest published price.
    pub lowest_ns: Nanos,
    /// The median published price.
    pub median_ns: Nanos,
    /// The highest published price.
    pub highest_ns: Nanos,
    /// The processor of the published host with the nearest price.
    pub nearest_cpu: String,
    /// That host's price.
    pub nearest_ns: Nanos,
    /// Who published the prices, and where.
    pub sources: Vec<String>,
}

/// Something that a part of ktoll needs from the host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Feature {
    /// A stable name, such as `ebpf-tracer` or `io-uring`.
    pub feature: String,
    /// Whether it worked when tried.
    pub works: bool,
    /// Why not.
    pub reason: Option<String>,
    /// What would make it work.
    pub remedy: Option<String>,
}
