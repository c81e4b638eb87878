//! Reads what `ktoll explain` concluded.
#![allow(dead_code)]

use std::process::Command;

use assert_cmd::prelude::*;
use ktoll_record::{Cause, Feature, Prices, Record};

pub const QUICKLY: &[&str] = &["explain", "--budget", "100ms", "--format", "json"];

pub struct Explained(pub Record);

impl Explained {
    pub fn by(command: &mut Command) -> Self {
        let stdout = command.assert().success().get_output().stdout.clone();
        Self(Record::from_json(&String::from_utf8(stdout).unwrap()).unwrap())
    }

    pub fn prices(&self) -> &Prices {
        self.0.prices().unwrap()
    }

    pub fn causes(&self) -> &[Cause] {
        self.prices().explanation.causes.as_deref().unwrap()
    }

    pub fn cause(&self, name: &str) -> &Cause {
        let found = self.causes().iter().find(|cause| cause.cause == name);
        found.unwrap_or_else(|| panic!("no {name} in {:#?}", self.causes()))
    }

    pub fn rules_out(&self, name: &str) -> bool {
        self.prices().explanation.ruled_out.iter().any(|cause| cause.cause == name)
    }

    pub fn feature(&self, name: &str) -> &Feature {
        let features = &self.prices().explanation.features;
        features.iter().find(|feature| feature.feature == name).unwrap()
    }
}
