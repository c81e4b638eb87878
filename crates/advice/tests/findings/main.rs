//! Findings, tested from records alone.

mod build;
mod counts_only;
mod invariants;
mod no_rewrite;
mod prediction;
mod real_work;
mod rules;
mod transfers;
