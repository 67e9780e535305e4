//! Every row's candidate list, and the policy for renewing one that has run out.

use crate::assign::costs::{Costs, List, ListRequest, SolverRates, Ties};
use crate::error::Result;
use crate::kernel::simd::prefetch;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled, reserve};

pub(in crate::assign) struct Lists<'a, C> {
    pub costs: &'a C,
    pub rates: SolverRates,
    pub lists: Vec<List>,
    /// Rows to list at the next [`renew`](Self::renew).
    waiting: Vec<usize>,
    histories: Vec<History>,
    ties: Ties,
    first_length: usize,
    ceiling: f64,
    /// Lists made so far.
    pub made: usize,
    /// The edges in all lists.
    size: usize,
}

#[derive(Clone, Copy, Default)]
struct History {
    /// Zero if the row has no list yet.
    length: usize,
    /// The count of lists made before this one's batch.
    made_at: usize,
    is_waiting: bool,
}

impl<'a, C: Costs> Lists<'a, C> {
    /// Nothing is listed until it is requested.
    pub fn new(context: Context, costs: &'a C, ties: Ties, length: usize) -> Result<Self> {
        let rows = costs.shape().0;
        let mut waiting = Vec::new();
        reserve(&mut waiting, rows)?;
        Ok(Self {
            costs,
            rates: costs.rates(),
            ceiling: f64::INFINITY,
            lists: filled(List::UNKNOWN, rows)?,
            waiting,
            histories: filled(History::default(), rows)?,
            ties,
            first_length: if context.choose(Stage::ListsOfOne, false) { 1 } else { length },
            made: 0,
            size: 0,
        })
    }

    /// Leaves out the columns whose reduced costs reach `ceiling`.
    pub fn under(self, ceiling: f64) -> Self {
        Self { ceiling, ..self }
    }

    /// Whether there are more edges than are worth keeping, or than memory allows.
    pub fn is_overgrown(&self) -> bool {
        self.size > self.lists.len().saturating_mul(self.rates.room)
    }

    /// Hints that the list of `row` will be read soon. On a large graph, waiting for it would take
    /// longer than reading it.
    #[inline]
    pub fn prefetch(&self, row: usize) {
        self.lists[row].edges.iter().step_by(4).take(4).for_each(prefetch);
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Queues `row` for renewal.
    pub fn request(&mut self, row: usize) {
        if !std::mem::replace(&mut self.histories[row].is_waiting, true) {
            self.waiting.push(row);
        }
    }

    /// Like [`request`](Self::request). A list that has run out although it was made since the
    /// count `since` was too short, not stale, and doubles in length.
    pub fn request_more(&mut self, row: usize, since: usize) {
        let history = &mut self.histories[row];
        if history.made_at >= since && !history.is_waiting {
            history.length *= 2;
        }
        self.request(row);
    }

    pub fn cancel_requests(&mut self) {
        self.waiting.drain(..).for_each(|row| self.histories[row].is_waiting = false);
    }

    /// Empties the lists that were made longer, so that they start again from the first length.
    pub fn discard_grown(&mut self) {
        for (list, history) in self.lists.iter_mut().zip(&mut self.histories) {
            if history.length > self.first_length {
                self.size -= std::mem::replace(list, List::UNKNOWN).edges.len();
                history.length = 0;
            }
        }
    }

    /// Lists the waiting rows anew at these prices, and returns them.
    pub fn renew(&mut self, context: Context, prices: &[f64]) -> Result<Vec<ListRequest>> {
        self.waiting.sort_unstable();
        let requests = collect(self.waiting.drain(..).map(|row| {
            let length = self.histories[row].length;
            if length > 0 {
                context.note(Stage::Rescan);
            }
            let length = length.max(self.first_length).min(prices.len());
            ListRequest { row, length, ceiling: self.ceiling }
        }))?;
        let lists = self.costs.list(context, &requests, prices, self.ties)?;
        for (&ListRequest { row, length, .. }, list) in requests.iter().zip(lists) {
            self.histories[row] = History { length, made_at: self.made, is_waiting: false };
            self.size = self.size + list.edges.len() - self.lists[row].edges.len();
            self.lists[row] = list;
        }
        self.made += requests.len();
        Ok(requests)
    }
}
