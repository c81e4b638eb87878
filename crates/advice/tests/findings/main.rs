//! Findings, tested from records alone.

mod build;
mod counts_only;
mod invariants;
mod prediction;
mod rules;
mod transfers;
