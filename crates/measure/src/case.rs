//! The description of a case: its name, and how to set it up.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ktoll_record::{Param, Params};

use crate::experiment::{Experiment, Outcome};
use crate::site::Site;

type SetUp = dyn Fn(&Site) -> Outcome<Box<dyn Experiment>> + Send + Sync;

/// One variant of one thing that can be priced.
#[derive(Clone)]
pub struct Case {
    /// The name, as `family.name`.
    pub name: &'static str,
    /// What it measures.
    pub about: &'static str,
    /// Which variant this is.
    pub params: Params,
    /// Whether it runs when no case is named.
    pub in_default_run: bool,
    /// Whether it is so slow that only a glob which narrows the variants chooses it.
    pub(crate) on_request: bool,
    /// The time for the variants of this case, if they run apart: slow or numerous ones would
    /// leave other cases few rounds, and hold much memory.
    pub(crate) apart: Option<Duration>,
    pub(crate) per: Per,
    pub(crate) set_up: Arc<SetUp>,
}

impl Case {
    pub(crate) fn new<E: Experiment + 'static>(
        name: &'static str,
        per: Per,
        about: &'static str,
        set_up: impl Fn(&Site) -> Outcome<E> + Send + Sync + 'static,
    ) -> Self {
        let set_up: Arc<SetUp> = Arc::new(move |site| Ok(Box::new(set_up(site)?)));
        Self {
            name,
            about,
            params: Params::default(),
            in_default_run: true,
            on_request: false,
            apart: None,
            per,
            set_up,
        }
    }

    pub(crate) fn with(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.params = self.params.with(name, value);
        self
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.params)
    }
}

/// What a case's time is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Per {
    Operation,
    Call,
    /// A switch of stacks that the kernel does not see, counted by the case.
    UserSwitch,
    /// A context switch, counted by the kernel.
    Switch,
    /// A minor page fault, counted by the kernel.
    Fault,
}

impl Per {
    pub fn label(self) -> &'static str {
        match self {
            Self::Operation => "operation",
            Self::Call => "call",
            Self::UserSwitch | Self::Switch => "switch",
            Self::Fault => "fault",
        }
    }
}
