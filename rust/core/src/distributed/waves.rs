//! The order in which the pairs of blocks are sent to the workers.
//!
//! A *round* is all the pairs between a strip of blocks of either set. Its tasks go in *waves*, and
//! each wave's requests carry the cutoffs that the waves before it have found.

use serde::de::DeserializeOwned;

use super::messages::{Request, decode, encode};
use super::{Cluster, Task};
use crate::error::{Error, Result};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, try_collect};

/// The tasks of a wave for each slot. With fewer, slots would often wait for the last task.
const TASKS_PER_SLOT: usize = 8;

/// A block of the first set, and one of the second.
pub(super) type BlockPair = [usize; 2];

/// A request for each pair of blocks, and what becomes of the replies.
pub(super) trait Exchange {
    type Reply: DeserializeOwned;

    /// Whether replies make later requests cheaper, so that the first wave should be short.
    fn hands_on(&self) -> bool;

    fn request(&mut self, blocks: BlockPair) -> Result<Request>;

    fn merge(&mut self, blocks: BlockPair, reply: Self::Reply) -> Result<()>;
}

impl Cluster<'_> {
    pub(super) fn all_pairs(&self) -> Result<Vec<BlockPair>> {
        let [a, b] = [0, 1].map(|side| self.layouts[side].blocks());
        collect((0..a * b).map(|at| [at / b, at % b]))
    }

    /// Runs `sweep` on these `pairs`.
    pub(super) fn sweep<S: Exchange>(
        &self,
        context: Context,
        mut pairs: Vec<BlockPair>,
        sweep: &mut S,
    ) -> Result<()> {
        let [left, right] =
            [0, 1].map(|side| self.layouts[side].strip.min(self.layouts[side].blocks()));
        // Back and forth, so that each round shares a strip with the one before.
        let round = |&[a, b]: &BlockPair| match a / left % 2 {
            0 => (a / left, b / right),
            _ => (a / left, usize::MAX - b / right),
        };
        // By diagonals, so that every block has met one of the other set before it meets a second.
        let shorter = left.min(right);
        let diagonal =
            |&[a, b]: &BlockPair| (a % left % shorter + shorter - b % right % shorter) % shorter;
        pairs.sort_unstable_by_key(|pair| (round(pair), diagonal(pair), *pair));

        let mut done = 0;
        for mut rest in pairs.chunk_by(|one, other| round(one) == round(other)) {
            let first = if done == 0 && sweep.hands_on() {
                left.max(right).next_multiple_of(self.slots)
            } else {
                usize::MAX
            };
            let mut size = first.min(TASKS_PER_SLOT * self.slots);
            while let Some(wave) =
                rest.split_off(..size.min(rest.len())).filter(|wave| !wave.is_empty())
            {
                let task = |&[a, b]: &BlockPair| {
                    Ok(Task { a, b, request: encode(&sweep.request([a, b])?)? })
                };
                let replies = self.workers.run(try_collect(wave.iter().map(task))?)?;
                if replies.len() != wave.len() {
                    return Err(Error::InvalidArgument(
                        "the workers must answer every task".into(),
                    ));
                }
                for (&blocks, reply) in wave.iter().zip(replies) {
                    sweep.merge(blocks, decode(&reply)?)?;
                    done += 1;
                    context.report(done, pairs.len())?;
                }
                size = TASKS_PER_SLOT * self.slots;
            }
        }
        Ok(())
    }

    /// Like [`sweep`](Self::sweep), for requests that do not depend on the replies.
    pub(super) fn ask<Reply: DeserializeOwned>(
        &self,
        context: Context,
        pairs: Vec<BlockPair>,
        request: impl FnMut(BlockPair) -> Result<Request>,
        merge: impl FnMut(BlockPair, Reply) -> Result<()>,
    ) -> Result<()> {
        self.sweep(context, pairs, &mut Independent(request, merge, std::marker::PhantomData))
    }
}

struct Independent<Ask, Merge, Reply>(Ask, Merge, std::marker::PhantomData<Reply>);

impl<Ask, Merge, Reply> Exchange for Independent<Ask, Merge, Reply>
where
    Ask: FnMut(BlockPair) -> Result<Request>,
    Merge: FnMut(BlockPair, Reply) -> Result<()>,
    Reply: DeserializeOwned,
{
    type Reply = Reply;

    fn hands_on(&self) -> bool {
        false
    }

    fn request(&mut self, blocks: BlockPair) -> Result<Request> {
        self.0(blocks)
    }

    fn merge(&mut self, blocks: BlockPair, reply: Reply) -> Result<()> {
        self.1(blocks, reply)
    }
}
