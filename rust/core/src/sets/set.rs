//! Components ready to be compared, and the exact similarity of one pair of them.

use num_complex::Complex64;
use serde::{Deserialize, Serialize};

use super::best::{Best, Bests, Compared, SMALL_GAP, Sign};
use super::columns::Columns;
use super::long::LongColumns;
use super::long::pairs::compare_pairs;
use super::magnitude::Magnitude;
use super::sparse::SparseColumns;
use super::storage::Storage;
use crate::error::{Error, Result};
use crate::input::{Components, Metric, Number, with_view};
use crate::kernel::simd::Backend;
use crate::runtime::context::{Context, spans};
use crate::runtime::memory::{collect, filled, reserve, try_collect};

#[derive(Serialize, Deserialize)]
pub(crate) struct Set<'a> {
    /// The modes that are compared; a plain matrix has one.
    pub modes: Vec<Columns<'a>>,
    /// Skipped modes and weights, which count only towards a component's magnitude.
    others: Vec<Columns<'a>>,
    /// The components that take part, in ascending order: those that are not zero, or after
    /// [`keep_zeros`](Self::keep_zeros) all.
    pub live: Vec<usize>,
    pub complex: bool,
    is_weighted: bool,
    /// Whether this is one matrix, neither centred nor ranked.
    is_plain: bool,
}

impl<'a> Set<'a> {
    /// With contiguous columns.
    pub fn new(
        context: Context,
        components: &Components<'a>,
        name: &'static str,
        complex: bool,
    ) -> Result<Self> {
        Self::stored_as(Storage::Contiguous, context, components, name, complex)
    }

    /// Sets must have one `storage` to be compared.
    pub fn stored_as(
        storage: Storage,
        context: Context,
        components: &Components<'a>,
        name: &'static str,
        complex: bool,
    ) -> Result<Self> {
        let (mut modes, mut others) = (Vec::new(), Vec::new());
        for part in components.parts(name) {
            let complex = if part.compared { complex } else { part.matrix.is_complex() };
            let metric = if part.compared { components.metric } else { Metric::Cosine };
            let columns =
                Columns::new(context, part.matrix, (complex, metric), storage, part.place)?;
            let list = if part.compared { &mut modes } else { &mut others };
            reserve(list, 1)?;
            list.push(columns);
        }
        let is_live = |&at: &usize| modes.iter().chain(&others).all(|m| m.measures[at].scale > 0.0);
        let live = collect((0..components.count()).filter(is_live))?;
        if live.len() < components.count() {
            // So that a component that is dead in any array is packed as zeros.
            let dead = (0..components.count()).filter(|at| live.binary_search(at).is_err());
            dead.for_each(|at| modes[0].measures[at].scale = 0.0);
        }
        Ok(Self {
            modes,
            others,
            live,
            complex,
            is_plain: components.as_matrix().is_some() && components.metric == Metric::Cosine,
            is_weighted: components.is_weighted(),
        })
    }

    /// With its zero components taking part, if it is to be matched `by_distance`.
    pub fn for_matching(mut self, by_distance: bool) -> Result<Self> {
        if by_distance {
            self.keep_zeros()?;
        }
        Ok(self)
    }

    pub fn of_columns(columns: Columns<'a>, complex: bool) -> Result<Self> {
        let live =
            collect((0..columns.measures.len()).filter(|&at| columns.measures[at].scale > 0.0))?;
        let (modes, others) = (vec![columns], Vec::new());
        Ok(Self { modes, others, live, complex, is_weighted: false, is_plain: false })
    }

    pub fn is_long(&self) -> bool {
        self.modes[0].as_long().is_some()
    }

    pub fn is_sparse(&self) -> bool {
        self.modes[0].as_sparse().is_some()
    }

    pub fn long(&self) -> &LongColumns<'a> {
        self.modes[0].as_long().expect("the set is long")
    }

    pub fn sparse(&self) -> &SparseColumns {
        self.modes[0].as_sparse().expect("the set is sparse")
    }

    /// The same set, with a copy of any numbers that it has borrowed.
    pub fn into_owned(self) -> Result<Set<'static>> {
        let Self { modes, others, live, complex, is_weighted, is_plain } = self;
        let owned = |modes: Vec<Columns>| try_collect(modes.into_iter().map(Columns::into_owned));
        let (modes, others) = (owned(modes)?, owned(others)?);
        Ok(Set { modes, others, live, complex, is_weighted, is_plain })
    }

    /// Fails unless the two were prepared for one comparison.
    pub fn check_comparable(&self, other: &Set) -> Result<()> {
        let (own, others) = (self.modes.iter(), other.modes.iter());
        if self.complex == other.complex
            && own.map(|mode| mode.length).eq(others.map(|mode| mode.length))
        {
            return Ok(());
        }
        Err(Error::InvalidArgument(
            "the blocks must have the same rows, and both be real or complex".into(),
        ))
    }

    /// Lets the zero components take part. Under a distance they are points like any other.
    pub fn keep_zeros(&mut self) -> Result<()> {
        self.live = collect(0..self.count())?;
        Ok(())
    }

    /// Whether a component has no direction, and so no correlation with any other.
    #[inline]
    pub fn is_origin(&self, at: usize) -> bool {
        self.modes[0].measures[at].scale == 0.0
    }

    /// The number of components, dead ones included.
    pub fn count(&self) -> usize {
        self.modes[0].measures.len()
    }

    /// The real numbers in one component, over the compared modes.
    pub fn length(&self) -> usize {
        self.modes.iter().map(|mode| mode.length).sum()
    }

    /// Two components' keys differ by no more than the distance between them.
    pub fn key(&self, at: usize) -> f64 {
        self.modes.iter().map(|mode| mode.measures[at].key).sum::<f64>() / self.modes.len() as f64
    }

    /// A component's weight times the norms of all its modes.
    pub fn magnitude(&self, at: usize) -> Magnitude {
        if self.is_origin(at) {
            return Magnitude::ZERO;
        }
        let factors = self.modes.iter().chain(&self.others).map(|mode| mode.magnitude(at));
        factors.reduce(Magnitude::times).expect("there is a mode")
    }

    /// The columns, if a component is just one of them as the caller gave it.
    pub fn as_points(&self) -> Option<&Columns<'a>> {
        self.modes.first().filter(|_| self.is_plain)
    }

    /// Whether a component adds nothing to its model. A constant one is dead but not zero.
    pub fn is_zero(&self, at: usize) -> bool {
        self.modes.iter().chain(&self.others).any(|mode| mode.measures[at].norm == 0.0)
    }

    /// The sign or phase of each live component's weight, if there are weights.
    pub fn weight_phases(&self) -> Option<impl Iterator<Item = Complex64>> {
        let weights = self.others.last().filter(|_| self.is_weighted)?;
        let value = |at| with_view!(weights.as_matrix(), |view| view[[0, at]].widen());
        Some(self.live.iter().map(move |&at| value(at) * weights.measures[at].scale))
    }

    /// The components that are dead, but not zero.
    pub fn constant(&self) -> impl Iterator<Item = usize> {
        self.dead().filter(|&at| !self.is_zero(at))
    }

    pub fn dead(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).filter(|&at| self.is_origin(at) && self.live.len() < self.count())
    }
}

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
        Self::stored_as(Storage::of(context, [a, b].into_iter()), context, a, b)
    }

    /// Like [`read`](Self::read), in a given storage.
    pub fn stored_as(
        storage: Storage,
        context: Context,
        a: &Components<'a>,
        b: &Components<'a>,
    ) -> Result<Self> {
        let complex = a.is_complex() || b.is_complex();
        let a = Set::stored_as(storage, context.phase(0.0, 0.05), a, "A", complex)?;
        let b = Set::stored_as(storage, context.phase(0.05, 0.1), b, "B", complex)?;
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
