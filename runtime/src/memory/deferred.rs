//! Frees of SVM and USM that wait for commands.
//!
//! A kernel can reach shared memory through any pointer, so the runtime cannot tell which commands use an allocation.
//! Its memory is therefore given back only when every command that was enqueued before the free has ended.
//!
//! To do that in constant time, commands are counted by *generation*. A free closes the current generation, and later
//! commands join the next. With commands `a` to `c` and frees `X` and `Y`, in the order `a b X c Y`, there are two
//! closed generations: two commands with `X`, and one with `Y`. The oldest goes, with its memory, when its count is zero.

use crate::Lock;
use std::collections::VecDeque;

/// What a free leaves to be dropped.
type Freed = Box<dyn Send>;

/// A generation's number.
#[derive(Clone, Copy)]
pub(crate) struct Generation(usize);

#[derive(Default)]
pub(crate) struct DeferredFrees(Lock<Generations>);

#[derive(Default)]
struct Generations {
    /// Each with its unfinished commands, oldest first.
    closed: VecDeque<(usize, Freed)>,
    /// The number of the oldest.
    first: usize,
    /// The unfinished commands of the current generation.
    current: usize,
}

impl DeferredFrees {
    pub fn command_enqueued(&self) -> Generation {
        let mut generations = self.0.lock();
        generations.current += 1;
        Generation(generations.first + generations.closed.len())
    }

    /// Returns what no command can use any more.
    pub fn command_ended(&self, Generation(number): Generation) -> Vec<Freed> {
        let Generations { closed, first, current } = &mut *self.0.lock();
        *closed.get_mut(number - *first).map_or(current, |(commands, _)| commands) -= 1;
        let ended = closed.iter().take_while(|(commands, _)| *commands == 0).count();
        *first += ended;
        closed.drain(..ended).map(|(_, freed)| freed).collect()
    }

    /// Drops `freed` once the commands enqueued so far have ended.
    pub fn defer(&self, freed: impl Send + 'static) {
        let mut generations = self.0.lock();
        if generations.current > 0 || !generations.closed.is_empty() {
            let commands = std::mem::take(&mut generations.current);
            generations.closed.push_back((commands, Box::new(freed)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_waits_for_all_earlier_commands_and_for_no_later_one() {
        let frees = DeferredFrees::default();
        let [a, b] = [(); 2].map(|()| frees.command_enqueued());
        frees.defer("X");
        let c = frees.command_enqueued();
        frees.defer("Y");
        let d = frees.command_enqueued();
        assert_eq!([c, b, a, d].map(|command| frees.command_ended(command).len()), [0, 0, 2, 0]);
        frees.defer("Z");
        assert!(frees.0.lock().closed.is_empty());
    }
}
