//! Several partners of each component, merged from those within each pair of blocks.

use super::messages::Request;
use super::waves::{BlockPair, Exchange};
use super::{Cluster, Layout};
use crate::api::{Neighbor, NeighborOptions};
use crate::error::{Error, Result};
use crate::product::similarity::Sign;
use crate::reduce::partners::{Query, Ranked, rank};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled, reserve};

impl Cluster<'_> {
    /// See [`neighbors`](crate::neighbors).
    ///
    /// # Errors
    /// Those of the workers, and of [`neighbors`](crate::neighbors).
    pub fn neighbors(&self, context: Context, options: &NeighborOptions) -> Result<Vec<Neighbor>> {
        self.find_neighbors(context, *options, options.query(false)?)
    }

    /// See [`neighbors_within`](crate::neighbors_within). Both sets must be the same blocks.
    ///
    /// # Errors
    /// Those of the workers, and of [`neighbors`](crate::neighbors).
    pub fn neighbors_within(
        &self,
        context: Context,
        options: &NeighborOptions,
    ) -> Result<Vec<Neighbor>> {
        self.find_neighbors(context, *options, options.query(true)?)
    }

    fn find_neighbors(
        &self,
        context: Context,
        options: NeighborOptions,
        query: Query,
    ) -> Result<Vec<Neighbor>> {
        options.pairs(context, query, |context, is_flipped| {
            let found = filled(Vec::new(), self.layouts[usize::from(is_flipped)].count())?;
            let (layouts, sign) = (&self.layouts, options.sign);
            let mut search =
                NeighborsExchange { layouts, sign, is_flipped, query, found, is_live: false };
            self.sweep(context, self.all_pairs()?, &mut search)?;
            if search.is_live { Ok(search.found) } else { Err(Error::AllDead) }
        })
    }
}

struct NeighborsExchange<'a> {
    layouts: &'a [Layout; 2],
    sign: Sign,
    /// Whether the partners are those of the second set's components.
    is_flipped: bool,
    query: Query,
    found: Vec<Vec<Ranked>>,
    /// Whether any block has had a live component.
    is_live: bool,
}

impl Exchange for NeighborsExchange<'_> {
    type Reply = Option<Vec<Vec<Ranked>>>;

    fn hands_on(&self) -> bool {
        self.query.count < usize::MAX
    }

    fn request(&mut self, blocks: BlockPair) -> Result<Request> {
        let Self { sign, is_flipped, query, .. } = *self;
        let side = usize::from(is_flipped);
        // A row that has enough partners wants only those that beat its last, or tie with it.
        let limit = |partners: &Vec<Ranked>| {
            let last = partners.get(query.count - 1);
            last.map_or(f64::INFINITY, |last| last.best.gap + 2.0 * last.best.tie())
        };
        let limits = collect(self.found[self.layouts[side].span(blocks[side])].iter().map(limit))?;
        let query = Query { is_one_set: query.is_one_set && blocks[0] == blocks[1], ..query };
        Ok(Request::Neighbors { sign, is_flipped, query, limits })
    }

    fn merge(&mut self, blocks: BlockPair, reply: Self::Reply) -> Result<()> {
        let (side, Some(reply)) = (usize::from(self.is_flipped), reply) else { return Ok(()) };
        self.is_live = true;
        let first = self.layouts[1 - side].edges[blocks[1 - side]];
        for (partners, mut more) in
            self.found[self.layouts[side].span(blocks[side])].iter_mut().zip(reply)
        {
            if !more.is_empty() {
                more.iter_mut().for_each(|ranked| ranked.best.partner += first);
                reserve(partners, more.len())?;
                partners.append(&mut more);
                rank(partners, self.query.count);
            }
        }
        Ok(())
    }
}
