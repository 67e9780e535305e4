//! A matching whose passes run on the workers.

use std::collections::BTreeMap;

use ndarray::{ArrayView2, ArrayViewMut2, s};
use serde::de::DeserializeOwned;

use super::messages::{Census, CostRequest, Request};
use super::waves::{BlockPair, Exchange};
use super::{Cluster, Layout};

use crate::assign::{Minima, Ties};
use crate::error::{Error, Result};
use crate::matching::options::MatchOptions;
use crate::matching::result::Match;
use crate::matching::source::{Source, WholeSource, minima_of};
use crate::matching::{Live, match_source};
use crate::product::magnitude::Magnitude;
use crate::product::multiply::{Advice, PassesPay};
use crate::product::screen::precision::Precision;
use crate::reduce::cost::matrix::CostMatrix;
use crate::reduce::cost::objective::Reported;
use crate::reduce::cost::rule::{Rule, longest};
use crate::reduce::least_slack::pass::{Member, Pass, Shortlists};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};
use crate::tuning;

impl Cluster<'_> {
    /// See [`match_components`](crate::match_components). Where that stores all the costs, they
    /// come to the caller.
    ///
    /// # Errors
    /// Those of the workers, and of [`match_components`](crate::match_components).
    pub fn match_components(&self, context: Context, options: &MatchOptions) -> Result<Match> {
        let rule = options.rule()?;
        let census = self.census(context.phase(0.0, 0.05))?;
        let lives =
            [0, 1].map(|side| Live { count: self.layouts[side].count(), live: &census[side].live });
        if lives.iter().all(|set| set.live.is_empty()) {
            return Err(Error::AllDead);
        }
        let is_flipped = options.method.transposes((lives[0].live.len(), lives[1].live.len()));
        let source = Remote::new(context.without_progress(), self, &census, rule, is_flipped)?;
        let found = match_source(context.phase(0.05, 1.0), &source, lives, options)?;
        Ok(Match { constant: collect(census[1].constant.iter().copied())?, ..found })
    }

    /// The [`sources`](crate::plumbing::Alignment::sources) of the sets' [`alignment`](Context::alignment).
    /// Once the second set is in that order, [`alignment_in_order`](Context::alignment_in_order)
    /// gives the signs and scales, block by block.
    ///
    /// # Errors
    /// Those of the workers, and of [`alignment`](Context::alignment).
    #[doc(hidden)]
    pub fn aligned_sources(
        &self,
        context: Context,
        options: &MatchOptions,
    ) -> Result<Vec<Option<usize>>> {
        options.check_one_to_one()?;
        self.match_components(context, options)?.sources()
    }

    fn census(&self, context: Context) -> Result<[Census; 2]> {
        let counts = [0, 1].map(|side| self.layouts[side].blocks());
        let pairs =
            collect((0..counts[0].max(counts[1])).map(|at| counts.map(|count| at % count)))?;
        let mut blocks = [BTreeMap::new(), BTreeMap::new()];
        self.ask(
            context,
            pairs,
            |_| Ok(Request::Census),
            |pair, reply: [Census; 2]| {
                for ((blocks, block), census) in blocks.iter_mut().zip(pair).zip(reply) {
                    blocks.insert(block, census);
                }
                Ok(())
            },
        )?;
        let mut whole = [Census::default(), Census::default()];
        for ((whole, layout), blocks) in whole.iter_mut().zip(&self.layouts).zip(blocks) {
            reserve(&mut whole.live, layout.count())?;
            reserve(&mut whole.magnitudes, layout.count())?;
            for (census, first) in blocks.into_values().zip(&layout.edges) {
                reserve(&mut whole.constant, census.constant.len())?;
                whole.live.extend(census.live.iter().map(|at| first + at));
                whole.constant.extend(census.constant.iter().map(|at| first + at));
                whole.magnitudes.extend(census.magnitudes);
            }
        }
        Ok(whole)
    }
}

/// Costs that the workers compute. Its arrays of two are for the rows, and then the columns.
struct Remote<'a> {
    cluster: &'a Cluster<'a>,
    rule: Rule,
    longest: Magnitude,
    /// Whether the rows are the second set.
    is_flipped: bool,
    census: [&'a Census; 2],
    /// The blocks, in numbers among the live components.
    layouts: [Layout; 2],
    screens: Vec<Precision>,
}

impl<'a> Remote<'a> {
    fn new(
        context: Context,
        cluster: &'a Cluster,
        census: &'a [Census; 2],
        rule: Rule,
        is_flipped: bool,
    ) -> Result<Self> {
        let sides = if is_flipped { [1, 0] } else { [0, 1] };
        let [rows, columns] = sides.map(|side| -> Result<_> {
            let live_before = |&edge: &usize| census[side].live.partition_point(|&at| at < edge);
            let layout = &cluster.layouts[side];
            Ok(Layout {
                edges: collect(layout.edges.iter().map(live_before))?,
                strip: layout.strip,
            })
        });
        let (census, layouts) = (sides.map(|side| &census[side]), [rows?, columns?]);
        let longest = longest(census.iter().flat_map(|set| &set.magnitudes).copied());
        let mut source =
            Self { cluster, rule, longest, is_flipped, census, layouts, screens: Vec::new() };
        if source.layouts.iter().all(|layout| layout.count() > 0) {
            let mut screens = Vec::new();
            source.ask(
                context,
                vec![source.blocks_of((0, 0))],
                |_| Ok(CostRequest::Screens),
                |_, reply| screens = reply,
            )?;
            source.screens = screens;
        }
        Ok(source)
    }

    /// Turns a block of rows and one of columns into a block of each set, and back.
    fn turned(&self, [one, other]: BlockPair) -> BlockPair {
        if self.is_flipped { [other, one] } else { [one, other] }
    }

    fn blocks_of(&self, (row, column): (usize, usize)) -> BlockPair {
        let block = |side: usize, at: usize| {
            self.layouts[side].edges.partition_point(|&edge| edge <= at) - 1
        };
        [block(0, row), block(1, column)]
    }

    fn request(&self, wanted: CostRequest) -> Request {
        Request::Costs {
            rule: self.rule,
            longest: self.longest,
            is_flipped: self.is_flipped,
            wanted,
        }
    }

    /// Asks about these `pairs` of a block of rows and one of columns.
    fn ask<Reply: DeserializeOwned>(
        &self,
        context: Context,
        mut pairs: Vec<BlockPair>,
        wanted: impl Fn(BlockPair) -> Result<CostRequest>,
        mut merge: impl FnMut(BlockPair, Reply),
    ) -> Result<()> {
        pairs.iter_mut().for_each(|pair| *pair = self.turned(*pair));
        let request = |pair| Ok(self.request(wanted(self.turned(pair))?));
        self.cluster.ask(context, pairs, request, |pair, reply| {
            merge(self.turned(pair), reply);
            Ok(())
        })
    }

    /// One value for each of `pairs`, from the blocks that it lies in.
    fn for_each_pair<T: DeserializeOwned + Default + Clone>(
        &self,
        context: Context,
        pairs: &[(usize, usize)],
        wanted: fn(Vec<(usize, usize)>) -> CostRequest,
    ) -> Result<Vec<T>> {
        let mut groups = BTreeMap::<BlockPair, Vec<usize>>::new();
        for (at, &pair) in pairs.iter().enumerate() {
            let group = groups.entry(self.blocks_of(pair)).or_default();
            reserve(group, 1)?;
            group.push(at);
        }
        let wanted = |blocks: BlockPair| {
            let [top, left] = [0, 1].map(|side| self.layouts[side].edges[blocks[side]]);
            collect(groups[&blocks].iter().map(|&at| (pairs[at].0 - top, pairs[at].1 - left)))
                .map(wanted)
        };
        let mut values = filled(T::default(), pairs.len())?;
        self.ask(context, collect(groups.keys().copied())?, wanted, |blocks, reply: Vec<T>| {
            groups[&blocks].iter().zip(reply).for_each(|(&at, value)| values[at] = value);
        })?;
        Ok(values)
    }
}

impl Source for Remote<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.layouts[0].count(), self.layouts[1].count())
    }

    fn advice(&self) -> Advice {
        // Storing the costs would send them all to the caller.
        Advice { passes: PassesPay::Always, is_computed_once: false }
    }

    fn screens(&self) -> &[Precision] {
        &self.screens
    }

    fn minima(&self, context: Context) -> Result<Option<Minima>> {
        if !self.rule.ignores_magnitudes() {
            return Ok(None);
        }
        let bests = self.cluster.bests(context, self.rule.sign)?;
        let bests = if self.is_flipped { bests.flipped() } else { bests };
        minima_of(self.rule, &bests, self.census.map(|set| &set.live[..])).map(Some)
    }

    fn list(&self, context: Context, pass: &Pass) -> Result<Shortlists> {
        let mut sweep = Listing { source: self, pass, lists: pass.empty_lists()?, is_first: true };
        let mut pairs = self.cluster.all_pairs()?;
        pairs.retain(|&pair| {
            let members =
                [0, 1].map(|side| &pass.sides[side][sweep.places(self.turned(pair), side)]);
            members.iter().all(|side| !side.is_empty())
                && members.into_iter().flatten().any(Member::wants_list)
        });
        self.cluster.sweep(context, pairs, &mut sweep)?;
        Ok(sweep.lists)
    }

    fn costs(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<f64>> {
        self.for_each_pair(context, pairs, CostRequest::Of)
    }
}

impl WholeSource for Remote<'_> {
    fn sizes(&self) -> Result<[Vec<f64>; 2]> {
        let of = |census: &Census| {
            collect(census.magnitudes.iter().map(|magnitude| magnitude.over(self.longest)))
        };
        Ok([of(self.census[0])?, of(self.census[1])?])
    }

    fn reported(&self, context: Context, pairs: &[(usize, usize)]) -> Result<Vec<Reported>> {
        self.for_each_pair(context, pairs, CostRequest::Reported)
    }

    fn matrix(&self, context: Context) -> Result<CostMatrix> {
        let spans = |blocks: BlockPair| [0, 1].map(|side| self.layouts[side].span(blocks[side]));
        let pairs = self.cluster.all_pairs()?.into_iter().map(|pair| self.turned(pair));
        let pairs =
            collect(pairs.filter(|&blocks| spans(blocks).iter().all(|span| !span.is_empty())))?;
        let mut matrix = CostMatrix::unfilled(self.shape())?;
        let mut out =
            ArrayViewMut2::from_shape(self.shape(), &mut matrix.values).expect("the sizes agree");
        let fill_block = |blocks, values: Vec<f64>| {
            let [rows, columns] = spans(blocks);
            let block = ArrayView2::from_shape((rows.len(), columns.len()), &values);
            out.slice_mut(s![rows, columns]).assign(&block.expect("the sizes agree"));
        };
        self.ask(context, pairs, |_| Ok(CostRequest::All), fill_block)?;
        Ok(matrix)
    }
}

/// A pass, block by block.
struct Listing<'a> {
    source: &'a Remote<'a>,
    pass: &'a Pass,
    lists: Shortlists,
    /// Whether no reply has come yet.
    is_first: bool,
}

impl Listing<'_> {
    /// The length of the lists in the first of this many `blocks`, whose bounds then keep the others'
    /// short. Blocks are no random sample, so it stays longer than it could (`match_32k`).
    fn length_in_first_block(&self, blocks: usize) -> usize {
        let share =
            if self.pass.ties == Ties::Spread { (1.0 / blocks as f64).max(0.25) } else { 1.0 };
        tuning::length_so_far(self.pass.length, share)
    }

    /// Where those of one side's members lie that are in its block.
    fn places(&self, blocks: BlockPair, side: usize) -> std::ops::Range<usize> {
        let span = self.source.layouts[side].span(blocks[side]);
        let place =
            |edge: usize| self.pass.sides[side].partition_point(|member| member.index < edge);
        place(span.start)..place(span.end)
    }
}

impl Exchange for Listing<'_> {
    type Reply = Shortlists;

    fn hands_on(&self) -> bool {
        // A pass that lists this much should wait for the first blocks' bounds.
        4 * self.pass.lists() > self.source.shape().0
    }

    fn request(&mut self, pair: BlockPair) -> Result<Request> {
        let blocks = self.source.turned(pair);
        let side = |side: usize| {
            let (places, first) =
                (self.places(blocks, side), self.source.layouts[side].edges[blocks[side]]);
            let members =
                self.pass.sides[side][places.clone()].iter().zip(&self.lists[side][places]);
            // A partner that is tied with a bound may still be lower than those that are listed.
            collect(members.map(|(member, list)| Member {
                index: member.index - first,
                dual: member.dual,
                ceiling: member.ceiling.min(list.bound.next_up()),
            }))
        };
        let count = self.source.layouts[0].blocks().min(self.source.layouts[1].blocks());
        let is_short = self.is_first && self.hands_on();
        let length = if is_short { self.length_in_first_block(count) } else { self.pass.length };
        Ok(self.source.request(CostRequest::Listed(Pass {
            sides: [side(0)?, side(1)?],
            length,
            ..*self.pass
        })))
    }

    fn merge(&mut self, pair: BlockPair, reply: Shortlists) -> Result<()> {
        let blocks = self.source.turned(pair);
        self.is_first = false;
        for (side, found) in reply.into_iter().enumerate() {
            let (places, first) =
                (self.places(blocks, side), self.source.layouts[1 - side].edges[blocks[1 - side]]);
            for (list, more) in self.lists[side][places].iter_mut().zip(found) {
                list.merge(more, first, self.pass.length)?;
            }
        }
        Ok(())
    }
}
