//! Cuts a command buffer into *segments*, each of which one queue runs as one [`Batch`].
//!
//! A step that waits for another queue starts a segment, and a step that another queue waits for ends one. So queues wait
//! for each other only between segments, where events can do it, and for no more than was recorded:
//!
//! ```text
//! queue 0: [a b] [c] [f]       d waits for b, and f for e
//! queue 1:       [d e]
//! ```
//!
//! A buffer with one queue is one segment.

use super::{Batch, Command, Step};
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct Segment {
    /// A position in the command buffer's list of queues.
    pub queue: usize,
    /// The earlier segments that it waits for.
    pub after: Vec<usize>,
    pub batch: Arc<Batch>,
}

#[derive(Clone)]
pub(super) struct Segments {
    /// In an order that they can be run in. There is at least one.
    pub list: Vec<Segment>,
    /// For each step as it was recorded, its segment and its position there.
    places: Vec<(usize, u32)>,
}

impl Segments {
    /// `queues` has the queue of each step, which is less than `queue_count`.
    pub fn new(steps: Vec<Step>, queues: &[usize], queue_count: usize) -> Self {
        let mut is_awaited_elsewhere = vec![false; steps.len()];
        for (step, &queue) in steps.iter().zip(queues) {
            for &earlier in &step.after {
                is_awaited_elsewhere[earlier as usize] |= queues[earlier as usize] != queue;
            }
        }
        let mut cut = Self { list: Vec::new(), places: Vec::with_capacity(steps.len()) };
        // By queue, its latest step.
        let mut latest: Vec<Option<usize>> = vec![None; queue_count];
        for (index, (Step { command, after }, &queue)) in steps.into_iter().zip(queues).enumerate() {
            let previous = latest[queue].replace(index);
            let after = after.iter().map(|&earlier| earlier as usize);
            let elsewhere: Vec<_> = after.clone().filter(|&earlier| queues[earlier] != queue).collect();
            let segment = match previous {
                Some(previous) if elsewhere.is_empty() && !is_awaited_elsewhere[previous] => cut.places[previous].0,
                _ => {
                    // A queue's segments run in order, which covers what its steps need of its earlier segments.
                    let after = elsewhere.into_iter().chain(previous).map(|earlier| cut.places[earlier].0).collect();
                    cut.list.push(Segment { queue, after, batch: Arc::default() });
                    cut.list.len() - 1
                }
            };
            let within = after.map(|earlier| cut.places[earlier]).filter(|place| place.0 == segment);
            let steps = &mut Arc::make_mut(&mut cut.list[segment].batch).steps;
            steps.push(Step { command, after: within.map(|place| place.1).collect() });
            cut.places.push((segment, steps.len() as u32 - 1));
        }
        if cut.list.is_empty() {
            cut.list.push(Segment::default());
        }
        cut
    }

    pub fn command(&self, step: usize) -> &Command {
        let (segment, position) = self.places[step];
        &self.list[segment].batch.steps[position as usize].command
    }

    /// Changes a step's command, in a copy of its batch if that is in use. What this outdates is returned, to be dropped
    /// with no lock held, since dropping a command may call the application.
    pub fn replace(&mut self, step: usize, command: Command) -> impl Sized + use<> {
        let (segment, position) = self.places[step];
        let shared = &mut self.list[segment].batch;
        let in_use = Arc::get_mut(shared).is_none().then(|| shared.clone());
        let batch = Arc::make_mut(shared);
        (batch.prepared.take(), std::mem::replace(&mut batch.steps[position as usize].command, command), in_use)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each segment's queue, the segments that it waits for, and what each of its steps waits for.
    fn cut(steps: &[(usize, &[u32])]) -> Vec<(usize, Vec<usize>, Vec<Vec<u32>>)> {
        let queues = Vec::from_iter(steps.iter().map(|step| step.0));
        let steps = steps.iter().map(|step| Step { command: Command::Nothing, after: step.1.into() });
        let describe = |Segment { queue, after, batch }| {
            (queue, after, batch.steps.iter().map(|step| step.after.to_vec()).collect())
        };
        Segments::new(steps.collect(), &queues, 2).list.into_iter().map(describe).collect()
    }

    #[test]
    fn one_queue_makes_one_segment() {
        assert_eq!(cut(&[(0, &[]), (0, &[]), (0, &[0, 1])]), [(0, vec![], vec![vec![], vec![], vec![0, 1]])]);
    }

    #[test]
    fn queues_meet_only_between_segments() {
        let steps: [(_, &[_]); 6] = [(0, &[]), (0, &[0]), (0, &[1]), (1, &[1]), (1, &[3]), (0, &[2, 4])];
        let expected = [
            (0, vec![], vec![vec![], vec![0]]),
            (0, vec![0], vec![vec![]]),
            (1, vec![0], vec![vec![], vec![0]]),
            (0, vec![2, 1], vec![vec![]]),
        ];
        assert_eq!(cut(&steps), expected);
    }
}
