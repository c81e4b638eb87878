//! Hands each stretch of a batch to an executor.

use std::ops::Range;

use super::{Execute, Executor, Run, open_module};
use crate::Error;
use crate::inputs::FdInput;
use crate::program::Step;

#[derive(Debug)]
pub(crate) struct Engine {
    module: Option<Box<dyn Execute>>,
    served_by: Vec<Executor>,
}

impl Engine {
    pub(crate) fn new(
        executor: Executor,
        steps: &[Step],
        _groups: &[Range<usize>],
        _fds: &[FdInput],
    ) -> Result<Self, Error> {
        let module = (executor == Executor::Module).then(|| open_module(steps)).transpose();
        let module = module.map_err(|reason| Error::Unavailable { executor, reason })?;
        Ok(Self { module, served_by: vec![Executor::Loop; steps.len()] })
    }

    pub(crate) fn run(&mut self, steps: &[Step], results: &mut [i64]) {
        let mut run = Run { steps, results, served_by: &mut self.served_by, resume: 0 };
        let Some(module) = &mut self.module else { return run.plain(0..steps.len()) };
        let mut next = 0;
        while next < steps.len() {
            let refused = module.run(&mut run, next..steps.len());
            next = steps.len().min(refused + 1);
            run.plain(refused..next);
        }
    }

    pub(crate) fn forget_fd(&mut self, _slot: usize) {}

    pub(crate) fn served_by(&self) -> &[Executor] {
        &self.served_by
    }
}
