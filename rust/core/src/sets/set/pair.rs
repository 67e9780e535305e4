//! Two sets, and the exact similarity of one pair of their components.

use num_complex::Complex64;

use super::Set;
use crate::error::{Error, Result};
use crate::input::Components;
use crate::kernel::simd::Backend;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{collect, filled};
use crate::sets::best::{Best, Bests, Compared, SMALL_GAP, Sign};
use crate::sets::long::pairs::compare_pairs;
use crate::sets::storage::Storage;

/// The two sets of a call, whose shapes have been checked.
pub(crate) struct Comparison<'a> {
    pub a: Set<'a>,
    pub b: Set<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(context: Context, a: &Components<'a>, b: &Components<'a>) -> Result<Self> {
        let Self { a, b } = Self::read(context, a, b)?;
        if a.live.is_empty() && b.live.is_empty() { Err(Error::AllDead) } else { Ok(Self { a, b }) }
    }

    /// The sets as points, of which the origin may be one.
    pub fn of_points(context: Context, a: &Components<'a>, b: &Components<'a>) -> Result<Self> {
        let mut sets = Self::read(context, a, b)?;
        sets.a.keep_zeros()?;
        sets.b.keep_zeros()?;
        Ok(sets)
    }

    /// Unlike [`new`](Self::new), it allows every component to be dead.
    pub fn read(context: Context, a: &Components<'a>, b: &Components<'a>) -> Result<Self> {
        Self::stored_as(Storage::of_pair(context, a, b), context, a, b)
    }

    /// Like [`read`](Self::read), with a given storage for each.
    pub fn stored_as(
        [left, right]: [Storage; 2],
        context: Context,
        a: &Components<'a>,
        b: &Components<'a>,
    ) -> Result<Self> {
        let complex = a.is_complex() || b.is_complex();
        let a = Set::stored_as(left, context.phase(0.0, 0.05), a, "A", complex)?;
        let b = Set::stored_as(right, context.phase(0.05, 0.1), b, "B", complex)?;
        Ok(Self { a, b })
    }

    pub fn sets(&self, sign: Sign) -> SetPair<'_> {
        SetPair { rows: &self.a, columns: &self.b, sign }
    }
}

/// Some rows and some columns, by their indices in their sets.
#[derive(Default)]
pub(crate) struct Subsets {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
}

impl Subsets {
    pub fn as_slices(&self) -> (&[usize], &[usize]) {
        (&self.rows, &self.columns)
    }

    pub fn try_clone(&self) -> Result<Self> {
        let copy = |components: &[usize]| collect(components.iter().copied());
        Ok(Self { rows: copy(&self.rows)?, columns: copy(&self.columns)? })
    }

    /// Keeps those that have no partner yet.
    pub fn retain_open(&mut self, bests: &Bests) {
        self.rows.retain(|&row| !bests.rows[row].is_some());
        self.columns.retain(|&column| !bests.columns[column].is_some());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.columns.is_empty()
    }

    /// The work to search these components among `all`, one side after the other, as a share of the
    /// whole product. From one on, a single pass over the whole product is cheaper.
    pub fn share_of(&self, all: &Self) -> f64 {
        self.rows.len() as f64 / all.rows.len() as f64
            + self.columns.len() as f64 / all.columns.len() as f64
    }
}

/// Two sets as the rows and columns of a similarity matrix. A "component" is a row or a column.
#[derive(Clone, Copy)]
pub(crate) struct SetPair<'a> {
    pub rows: &'a Set<'a>,
    pub columns: &'a Set<'a>,
    pub sign: Sign,
}

impl<'a> SetPair<'a> {
    /// The rows and the columns that are not dead.
    pub fn live(self) -> (&'a [usize], &'a [usize]) {
        (&self.rows.live, &self.columns.live)
    }

    /// The transposed matrix: similarity is symmetric.
    pub fn flipped(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    /// Whether both are long, and one of them sparse too.
    pub fn is_mixed(&self) -> bool {
        let is_sparse = |set: &Set| set.is_long() && set.long().has_non_zeros();
        is_sparse(self.rows) || is_sparse(self.columns)
    }

    /// The number of live pairs, by which a search measures its progress.
    pub fn pairs(&self) -> f64 {
        self.rows.live.len() as f64 * self.columns.live.len() as f64
    }

    /// About how long one core takes over one [`gap`](Self::gap).
    pub fn gap_nanoseconds(&self) -> f64 {
        match (self.rows.modes[0].as_sparse(), self.columns.modes[0].as_sparse()) {
            (Some(a), Some(b)) => 30.0 + 3.0 * (a.mean_length() + b.mean_length()),
            _ => 30.0 + 0.4 * self.rows.length() as f64,
        }
    }

    pub fn correlation(&self, backend: Backend, row: usize, column: usize) -> Complex64 {
        let modes = self.rows.modes.iter().zip(&self.columns.modes);
        modes.map(|(a, b)| a.cosine(backend, row, b, column)).product()
    }

    /// One minus the similarity of two live components, accurate near zero too.
    pub fn gap(&self, backend: Backend, row: usize, column: usize) -> f64 {
        self.gap_of(backend, (row, column), self.correlation(backend, row, column))
    }

    /// The [`gap`](Self::gap) of a pair whose `correlation` is known.
    #[inline]
    pub fn gap_of(
        &self,
        backend: Backend,
        (row, column): (usize, usize),
        correlation: Complex64,
    ) -> f64 {
        let rough = 1.0 - self.sign.similarity(correlation);
        if rough >= SMALL_GAP {
            return rough;
        }
        let mut gap = 0.0;
        for (a, b) in self.rows.modes.iter().zip(&self.columns.modes) {
            let is_only_mode = self.rows.modes.len() == 1;
            let cosine = if is_only_mode { correlation } else { a.cosine(backend, row, b, column) };
            gap += (1.0 - gap) * a.small_gap(backend, (row, column), b, cosine);
        }
        match self.sign {
            Sign::Ignored => gap,
            Sign::Kept => gap + Sign::cost_of_phase(correlation),
        }
    }

    /// All about a pair whose `correlation` is known.
    #[inline]
    pub fn refined(
        &self,
        backend: Backend,
        pair: (usize, usize),
        correlation: Complex64,
    ) -> Compared {
        let gap = Self { sign: Sign::Ignored, ..*self }.gap_of(backend, pair, correlation);
        Compared { correlation, gap }
    }

    /// What `read` makes of each of `pairs`, which it gets by its place among them. Only this way
    /// can long columns be compared. It is quickest in the order of the rows.
    pub fn compare<T: Send + Clone + Default>(
        &self,
        context: Context,
        (count, pair): (usize, impl Fn(usize) -> (usize, usize) + Sync),
        read: impl Fn(usize, Compared) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let long = self
            .rows
            .is_long()
            .then(|| compare_pairs(context, *self, &collect((0..count).map(&pair))?));
        let (long, mut results) = (long.transpose()?, filled(T::default(), count)?);
        let size = (50_000.0 / self.gap_nanoseconds()).ceil() as usize;
        let context = context.for_work(count as f64 * self.gap_nanoseconds());
        let jobs = spans(count, size).zip(results.chunks_mut(size));
        context.for_each(jobs, |(): &mut (), (span, results)| {
            for (at, result) in span.clone().zip(results) {
                // Columns lie anywhere in memory, and waiting for one takes longer than its product.
                if at + 1 < span.end {
                    self.columns.modes.iter().for_each(|mode| mode.prefetch(pair(at + 1).1));
                }
                let (backend, own) = (context.backend, pair(at));
                let compared = long.as_ref().map_or_else(
                    || self.refined(backend, own, self.correlation(backend, own.0, own.1)),
                    |all| all[at],
                );
                *result = read(at, compared)?;
            }
            context.advance(span.len() as f64 / count as f64)
        })?;
        Ok(results)
    }

    /// `column` as a candidate for the best partner of `row`.
    pub fn candidate(&self, backend: Backend, row: usize, column: usize) -> Best {
        Best { partner: column, gap: self.gap(backend, row, column) }
    }

    /// Like [`candidate`](Self::candidate). `known` may hold the exact best partners of the
    /// columns, which saves computing a mutual pair twice.
    pub fn recall(&self, backend: Backend, (row, column): (usize, usize), known: &[Best]) -> Best {
        match known.get(column) {
            Some(mutual) if mutual.partner == row => Best { partner: column, gap: mutual.gap },
            _ => self.candidate(backend, row, column),
        }
    }
}
