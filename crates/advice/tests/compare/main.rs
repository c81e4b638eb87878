//! Comparisons, from records alone.

mod build;
mod fleets;
mod others;
mod prices;
