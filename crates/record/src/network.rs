//! What the experiments on loopback find beyond a price.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Nanos;

/// The packets behind the price of a softirq.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Softirq {
    /// Whether the times are upper bounds from packet timestamps, for want of tracepoints.
    pub estimated: bool,
    /// One softirq with the probes' cost left in. An estimate has none.
    pub raw_ns: Option<Nanos>,
    /// Softirq time for each packet that was received.
    pub packet_ns: Nanos,
    /// Packets received for each softirq counted.
    pub packets_per_softirq: f64,
    /// The load that was reached.
    pub packets_per_s: f64,
}

/// How a server did under a client that keeps one request open on each connection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Service {
    /// Requests answered in a second, in the median slice.
    pub requests_per_s: f64,
    /// The median time from sending a request to having read its answer.
    pub latency_ns: Nanos,
    /// 1 request in 100 took longer.
    pub latency_p99_ns: Nanos,
    /// The part of `switches_per_op` that the kernel counted for the server's threads.
    pub server_switches_per_request: f64,
}
