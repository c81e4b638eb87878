//! The C library as its users get it: installed by `cargo xtask c-library`, found by pkg-config.

mod examples;
mod library;
mod support;
