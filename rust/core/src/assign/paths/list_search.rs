//! Shortest augmenting paths over candidate lists.
//!
//! Dijkstra's search follows only listed edges. Each row's bound is one more event in the heap:
//! if it comes up before the path ends, an unlisted edge might matter, and the list is renewed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::end::End;
use super::lists::Lists;
use crate::assign::costs::{Costs, Edge};
use crate::assign::floats::{from_ordered_bits, ordered_bits};
use crate::assign::state::{NO_ROW, State};
use crate::error::{Error, Result};
use crate::runtime::context::Context;
use crate::runtime::memory::{filled, reserve};
use crate::tuning::following_nanoseconds;

/// On a tie, a column comes first: it may end the path before the bound matters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event(u128);

enum EventKind {
    Column(usize),
    Bound(usize),
}

impl Event {
    const BOUND: u64 = 1 << 63;

    #[inline]
    fn new(distance: f64, kind: EventKind) -> Self {
        let id = match kind {
            EventKind::Column(column) => column as u64,
            EventKind::Bound(row) => row as u64 | Self::BOUND,
        };
        Self(u128::from(ordered_bits(distance)) << 64 | u128::from(id))
    }

    #[inline]
    fn parts(self) -> (f64, EventKind) {
        let (bits, id) = ((self.0 >> 64) as u64, self.0 as u64);
        let distance = from_ordered_bits(bits);
        let at = (id & !Self::BOUND) as usize;
        (distance, if id < Self::BOUND { EventKind::Column(at) } else { EventKind::Bound(at) })
    }
}

pub(super) struct ListSearch {
    /// Minus infinity once a column is closed.
    distances: Vec<f64>,
    /// The row from which each column was reached, and at what cost.
    sources: Vec<(usize, f64)>,
    /// For each scanned row, how much longer its steps are than their reduced costs.
    offsets: Vec<f64>,
    reached: Vec<usize>,
    closed: Vec<(usize, f64)>,
    events: BinaryHeap<Reverse<Event>>,
    end: End,
    /// The edges that the last search followed, and those that it queued.
    edges: usize,
    queued: usize,
}

impl ListSearch {
    pub fn new((rows, columns): (usize, usize)) -> Result<Self> {
        let (mut reached, mut closed) = (Vec::new(), Vec::new());
        reserve(&mut reached, columns)?;
        reserve(&mut closed, rows)?;
        Ok(Self {
            distances: filled(f64::INFINITY, columns)?,
            sources: filled((NO_ROW, 0.0), columns)?,
            offsets: filled(0.0, rows)?,
            reached,
            closed,
            events: BinaryHeap::new(),
            end: End::NONE,
            edges: 0,
            queued: 0,
        })
    }

    /// About how long the last search took, apart from listing rows.
    pub fn nanoseconds(&self) -> f64 {
        following_nanoseconds(self.edges, self.queued)
    }

    /// The rows that the last search came to.
    pub fn scans(&self) -> usize {
        self.closed.len() + 1
    }

    /// Matches `root`. Returns `false`, with nothing changed, if the lists outgrow their room.
    pub fn run<C: Costs>(
        &mut self,
        context: Context,
        lists: &mut Lists<C>,
        state: &mut State,
        root: usize,
    ) -> Result<bool> {
        self.reached.drain(..).for_each(|column| self.distances[column] = f64::INFINITY);
        self.closed.clear();
        self.events.clear();
        (self.end, self.offsets[root], self.edges, self.queued) = (End::NONE, 0.0, 0, 0);
        self.scan(lists, state, root)?;
        let recently = lists.made.saturating_sub(state.choices.len() / 8);
        while let Some(Reverse(event)) = self.events.pop() {
            match event.parts() {
                (distance, _) if distance >= self.end.length => break,
                (distance, EventKind::Column(column)) if distance == self.distances[column] => {
                    self.distances[column] = f64::NEG_INFINITY;
                    self.closed.push((column, distance));
                    if self.closed.len().is_multiple_of(1024) {
                        context.check()?;
                    }
                    let row = state.owners[column];
                    self.offsets[row] = distance - state.reduced(state.choices[row]);
                    self.scan(lists, state, row)?;
                }
                (_, EventKind::Column(_)) => {}
                (_, EventKind::Bound(_)) if lists.is_overgrown() => return Ok(false),
                (_, EventKind::Bound(row)) => {
                    lists.request_more(row, recently);
                    lists.renew(context.without_progress(), &state.prices)?;
                    self.scan(lists, state, row)?;
                }
            }
        }
        if self.end.length == f64::INFINITY {
            return Err(Error::Infeasible);
        }
        state.reprice(&self.closed, self.end.length);
        let step_to = |column| {
            let (row, cost) = self.sources[column];
            Ok((row, Edge { column, cost }))
        };
        state.augment(self.end.step, step_to).map(|()| true)
    }

    #[inline]
    fn scan<C: Costs>(&mut self, lists: &Lists<C>, state: &State, row: usize) -> Result<()> {
        let (list, offset) = (&lists.lists[row], self.offsets[row]);
        let bytes = (list.edges.len() * size_of::<Event>()) as u128;
        self.events.try_reserve(list.edges.len() + 1).map_err(|_| Error::OutOfMemory { bytes })?;
        self.edges += list.edges.len();
        self.end.offer_exit(row, offset, state.exit);
        for &edge in &list.edges {
            let (distance, known) = (state.reduced(edge) + offset, self.distances[edge.column]);
            if distance >= known.min(self.end.length) {
                continue;
            }
            if state.owners[edge.column] == NO_ROW {
                self.end = End { length: distance, step: (row, edge) };
                continue;
            }
            if known == f64::INFINITY {
                self.reached.push(edge.column);
            }
            (self.distances[edge.column], self.sources[edge.column]) = (distance, (row, edge.cost));
            self.events.push(Reverse(Event::new(distance, EventKind::Column(edge.column))));
            self.queued += 1;
        }
        if list.bound + offset < self.end.length {
            self.events.push(Reverse(Event::new(list.bound + offset, EventKind::Bound(row))));
        }
        Ok(())
    }
}
