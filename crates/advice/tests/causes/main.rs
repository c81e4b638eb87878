//! The causes, from records alone.

mod build;
mod measured;
mod planted;
mod standings;
