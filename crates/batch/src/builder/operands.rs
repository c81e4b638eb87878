//! Turning handles into the arguments of a step.

use std::marker::PhantomData;

use super::Builder;
use crate::check::Access;
use crate::handle::{BatchId, Key, Operand};
use crate::inputs::Use;
use crate::program::{Link, MAX_CALLS, MAX_VECTORS, Op, Step};
use crate::{Buffer, Call, Error, Problem, Span, Stat};

/// Which way the bytes of a buffer go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Fill,
    Drain,
}

/// What a call is given, in the kernel's order.
#[derive(Clone, Copy)]
pub(super) enum Arg<'v> {
    One(Operand),
    /// Two arguments: an address and a length.
    Bytes(Span, Flow),
    /// Two arguments: the address of an array of `iovec`, and their number.
    Vectors(&'v [Buffer], Flow),
    /// The address of an empty string.
    NoPath,
    /// The address of a new status buffer.
    Status,
    /// Whatever this mmap was given as its length.
    LengthOf(Key),
}

/// A step, and the argument to fill in next.
struct Draft {
    step: Step,
    arg: usize,
    buffer_len: u64,
}

impl Builder<'_> {
    pub(super) fn push<K>(&mut self, op: Op, args: &[Arg<'_>]) -> Call<K> {
        let index = self.steps.len();
        if index == MAX_CALLS {
            self.refuse(Error::call(index, op, Problem::TooManyCalls));
        } else {
            let mut draft = Draft { step: Step::new(op), arg: 0, buffer_len: 0 };
            if let Err(problem) = args.iter().try_for_each(|&arg| self.arg(&mut draft, arg)) {
                self.refuse(Error::call(index, op, problem));
            }
            self.steps.push(draft.step);
            self.buffer_lens.push(draft.buffer_len);
            if let Some(group) = self.groups.last_mut().filter(|_| self.in_group) {
                group.end = index + 1;
            }
        }
        Call(Key { batch: self.id, index }, PhantomData)
    }

    fn arg(&mut self, draft: &mut Draft, arg: Arg<'_>) -> Result<(), Problem> {
        let address = |address: usize| Operand::Constant(address as u64);
        let (operand, bound) = match arg {
            Arg::One(operand) => (operand, u64::MAX),
            Arg::Bytes(span, flow) => {
                self.access(span.buffer, flow)?;
                self.operand(draft, address(span.buffer.address), u64::MAX)?;
                draft.buffer_len = span.buffer.len as u64;
                (span.len.0, draft.buffer_len)
            }
            Arg::Vectors(buffers, flow) => {
                if buffers.len() > MAX_VECTORS {
                    return Err(Problem::TooManyVectors);
                }
                buffers.iter().try_for_each(|&buffer| self.access(buffer, flow))?;
                let vectors: Vec<_> = buffers.iter().map(|part| [part.address, part.len]).collect();
                let array = self.private.copy(&vectors)?;
                self.operand(draft, address(array), u64::MAX)?;
                (Operand::Constant(buffers.len() as u64), u64::MAX)
            }
            Arg::NoPath => (address(c"".as_ptr() as usize), u64::MAX),
            Arg::Status => {
                (address(self.private.allocate(size_of::<Stat>(), align_of::<Stat>())?), u64::MAX)
            }
            Arg::LengthOf(mmap) => {
                own(self.id, mmap.batch)?;
                let known = self.map_lengths.binary_search_by_key(&mmap.index, |(call, _)| *call);
                (self.map_lengths[known.map_err(|_| Problem::ForeignHandle)?].1, u64::MAX)
            }
        };
        self.operand(draft, operand, bound)
    }

    fn operand(&mut self, draft: &mut Draft, operand: Operand, bound: u64) -> Result<(), Problem> {
        let Draft { step, arg, .. } = draft;
        let id = self.id;
        let index = |key: Key| own(id, key.batch).map(|()| key.index);
        let (value, input) = match operand {
            Operand::Constant(value) => (value, None),
            Operand::Fd(slot) => (0, Some(&mut self.inputs.fds[index(slot.0)?].input)),
            Operand::Number(slot) => (0, Some(&mut self.inputs.numbers[index(slot.0)?])),
            Operand::Path(slot) => (0, Some(&mut self.inputs.paths[index(slot.0)?].input)),
            Operand::Link(call, source) => {
                let link = Link { call: index(call)? as u16, arg: *arg as u8, source };
                step.links[usize::from(step.link_count)] = link;
                step.link_count += 1;
                (u64::MAX, None)
            }
        };
        let value = input.map_or(value, |input| {
            input.uses.push(Use { call: self.steps.len(), arg: *arg, bound });
            input.value
        });
        step.args[*arg] = value.min(bound);
        *arg += 1;
        Ok(())
    }

    fn access(&mut self, buffer: Buffer, flow: Flow) -> Result<(), Problem> {
        own(self.id, buffer.batch)?;
        let fills = flow == Flow::Fill;
        let end = buffer.address.checked_add(buffer.len).filter(|_| buffer.in_bounds);
        let bytes = buffer.address..end.ok_or(Problem::OutOfBounds)?;
        if fills && !buffer.writable {
            return Err(Problem::ReadOnlyBuffer);
        }
        if self.in_group {
            self.accesses.push(Access { call: self.steps.len(), bytes, fills });
        }
        Ok(())
    }
}

fn own(batch: BatchId, handle: BatchId) -> Result<(), Problem> {
    if batch == handle { Ok(()) } else { Err(Problem::ForeignHandle) }
}
