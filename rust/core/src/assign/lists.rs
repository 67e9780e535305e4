//! Every row's candidate list, and the policy for renewing one that has run out.

use super::costs::{Costs, List, Request, Ties};
use crate::context::{Context, Stage};
use crate::error::Result;
use crate::memory::{collect, filled, reserve};

pub(super) struct Lists<'a, C> {
    pub costs: &'a C,
    pub lists: Vec<List>,
    /// Rows to renew at the next [`renew`](Self::renew).
    waiting: Vec<usize>,
    histories: Vec<History>,
    ties: Ties,
    first_length: usize,
    /// Counts the renewals.
    clock: usize,
    /// A list made since this time that has run out already was too short.
    recent: usize,
    /// Lists made so far.
    pub made: usize,
    /// The edges in all lists.
    pub size: usize,
}

#[derive(Clone, Copy, Default)]
struct History {
    length: usize,
    made_at: usize,
    is_waiting: bool,
}

impl<'a, C: Costs> Lists<'a, C> {
    /// Empty lists, which say nothing about their rows.
    pub fn new(context: Context, costs: &'a C, ties: Ties, length: usize) -> Result<Self> {
        let rows = costs.shape().0;
        let mut waiting = Vec::new();
        reserve(&mut waiting, rows)?;
        Ok(Self {
            costs,
            lists: filled(List { edges: Vec::new(), bound: f64::NEG_INFINITY }, rows)?,
            waiting,
            histories: filled(History::default(), rows)?,
            ties,
            first_length: if context.choose(Stage::ShortLists, false) { 1 } else { length },
            clock: 0,
            recent: usize::MAX,
            made: 0,
            size: 0,
        })
    }

    /// The most edges that are worth keeping, or that memory allows.
    pub fn most_size(&self) -> usize {
        let (rows, columns) = self.costs.shape();
        rows * if C::IS_STORED { (columns / 8).max(64) } else { 384.max((1 << 24) / rows) }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_waiting(&self, row: usize) -> bool {
        self.histories[row].is_waiting
    }

    /// Queues `row` for renewal.
    pub fn request(&mut self, row: usize) {
        if !std::mem::replace(&mut self.histories[row].is_waiting, true) {
            self.waiting.push(row);
        }
    }

    /// From now on, a list that runs out doubles in length if it was made in the last `renewals`
    /// renewals or later. An older one has only gone stale.
    pub fn grow_if_newer_than(&mut self, renewals: usize) {
        self.recent = self.clock.saturating_sub(renewals);
    }

    pub fn cancel_requests(&mut self) {
        self.waiting.drain(..).for_each(|row| self.histories[row].is_waiting = false);
    }

    /// Forgets that any list was too short.
    pub fn start_afresh(&mut self) {
        self.recent = usize::MAX;
        self.histories.iter_mut().for_each(|history| history.length = 0);
    }

    /// Lists the waiting rows anew at these prices, and returns them.
    pub fn renew(&mut self, context: Context, prices: &[f64]) -> Result<Vec<Request>> {
        self.waiting.sort_unstable();
        let (may_grow, columns) = (self.size <= self.most_size(), self.costs.shape().1);
        let requests = collect(self.waiting.drain(..).map(|row| {
            let history = &mut self.histories[row];
            if history.length > 0 {
                context.note(Stage::Rescan);
            }
            let growth = if history.made_at >= self.recent && may_grow { 2 } else { 1 };
            let length = (growth * history.length).max(self.first_length).min(columns);
            *history = History { length, made_at: self.clock, is_waiting: false };
            Request { row, length }
        }))?;
        for (request, list) in requests.iter().zip(self.costs.list(context, &requests, prices, self.ties)?) {
            self.size = self.size + list.edges.len() - self.lists[request.row].edges.len();
            self.lists[request.row] = list;
        }
        self.made += requests.len();
        self.clock += 1;
        Ok(requests)
    }
}
