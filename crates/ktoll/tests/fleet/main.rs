//! `ktoll measure --hosts` and the recipes in `deploy/`, against real sshd servers.

#[path = "../support/mod.rs"]
mod support;

mod deploy;
mod failures;
mod hosts;
mod lab;
mod refusals;
