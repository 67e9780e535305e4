//! The choice of how the matrices of a call are held. It affects only time and memory.

use crate::input::{Components, Metric, Number, Numbers, with_view};
use crate::runtime::context::{Context, Stage};

/// Shorter columns are quicker to copy (`activations`).
const LEAST_LONG: usize = 8192;
/// The least rows of a band. In fewer, adding up the bands' products would take too long.
const LEAST_HEIGHT: usize = 2048;
/// The rows of a band in a product of sparse with dense columns, each of which visits all the sums
/// (`codes_and_units`).
const MIXED_HEIGHT: usize = 8192;
/// A copy of this many bytes is always affordable.
const SMALL_COPY: f64 = 256e6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// Each column in one piece: the caller's own, or a copy.
    Contiguous,
    /// Where they lie, to be read in bands of this many rows.
    Long(usize),
    /// Only the non-zeros.
    Sparse,
    /// The non-zeros, read in bands of this many rows: for a sparse matrix that faces a dense one.
    LongSparse(usize),
}

impl Storage {
    /// For two sets that meet only each other. A dense one need not then be held as a sparse one is.
    pub fn of_pair(context: Context, a: &Components, b: &Components) -> [Self; 2] {
        let common = Self::of(context, [a, b].into_iter());
        let is_plain = |set: &Components| set.metric != Metric::Spearman && !set.is_complex();
        let (Some(left), Some(right)) = (a.as_matrix(), b.as_matrix()) else { return [common; 2] };
        if !is_plain(a)
            || !is_plain(b)
            || !context.choose(Stage::Mixed, may_be_sparse([left, right]))
        {
            return [common; 2];
        }
        let sizes = Sizes::of([left, right]);
        let sparse = usize::from(sizes.densities[1] < sizes.densities[0]);
        let numbers = [left, right][sparse];
        let fits = !matches!(numbers, Numbers::Streamed(_))
            && u32::try_from(numbers.dim().0.max(numbers.dim().1)).is_ok();
        if !(fits && context.choose(Stage::Mixed, sizes.suit_mixed(context, sparse, common))) {
            return [common; 2];
        }
        let height = if context.choose(Stage::ShortBands, false) { 7 } else { MIXED_HEIGHT };
        [0, 1]
            .map(|side| if side == sparse { Self::LongSparse(height) } else { Self::Long(height) })
    }

    /// For `sets` that will be compared with each other, or for one that meets itself.
    pub fn of<'a>(
        context: Context,
        sets: impl Iterator<Item = &'a Components<'a>> + Clone,
    ) -> Self {
        let Some([a, b]) = two_widest(sets.clone()) else { return Self::Contiguous };
        let (rows, n, k) = (a.dim().0, a.dim().1 as f64, b.dim().1 as f64);
        let is_ranked = sets.clone().any(|set| set.metric == Metric::Spearman);
        let is_streamed =
            sets.clone().any(|set| matches!(set.as_matrix(), Some(Numbers::Streamed(_))));
        // Then the stored correlations take no more memory than a copy would.
        let is_long = rows >= LEAST_LONG && rows as f64 * (n + k) >= 2.0 * n * k;
        let dense = match !is_ranked && (is_streamed || context.choose(Stage::Long, is_long)) {
            true => Self::long(context, (n + k) as usize),
            false => Self::Contiguous,
        };
        let fits = u32::try_from(rows.max(n as usize)).is_ok();
        let suits = || may_be_sparse([a, b]) && Sizes::of([a, b]).suit_sparse(context, dense);
        if fits && !is_streamed && context.choose(Stage::Sparse, suits()) {
            return Self::Sparse;
        }
        dense
    }

    /// Bands for this many columns in all.
    pub fn long(context: Context, columns: usize) -> Self {
        let height = ((1 << 21) / columns).next_multiple_of(64).clamp(LEAST_HEIGHT, 1 << 15);
        Self::Long(if context.choose(Stage::ShortBands, false) { 7 } else { height })
    }
}

/// The two widest, if all the `sets` are plain matrices.
fn two_widest<'a>(mut sets: impl Iterator<Item = &'a Components<'a>>) -> Option<[Numbers<'a>; 2]> {
    let first = sets.next()?.as_matrix()?;
    let (mut widest, mut second) = (first, None::<Numbers>);
    for set in sets {
        let mut own = set.as_matrix()?;
        if own.dim().1 > widest.dim().1 {
            own = std::mem::replace(&mut widest, own);
        }
        second = second.filter(|other| other.dim().1 >= own.dim().1).or(Some(own));
    }
    Some([widest, second.unwrap_or(widest)])
}

/// Whether it is worth the time to find out how many of the values are zeros.
fn may_be_sparse(sides: [Numbers; 2]) -> bool {
    let (rows, [n, k]) = (sides[0].dim().0 as f64, sides.map(|own| own.dim().1 as f64));
    sides.iter().any(|own| matches!(own, Numbers::Sparse(_)))
        || n.min(k) >= 64.0 && rows * n * k >= 2e7
}

/// The sizes of two matrices, from which each storage's time is estimated, in nanoseconds on one core.
struct Sizes {
    rows: f64,
    counts: [f64; 2],
    densities: [f64; 2],
    /// Whether the caller holds them as sparse matrices.
    is_sparse: [bool; 2],
}

impl Sizes {
    fn of(sides: [Numbers; 2]) -> Self {
        Self {
            rows: sides[0].dim().0 as f64,
            counts: sides.map(|own| own.dim().1 as f64),
            densities: sides.map(density),
            is_sparse: sides.map(|own| matches!(own, Numbers::Sparse(_))),
        }
    }

    fn cells(&self, side: usize) -> f64 {
        self.rows * self.counts[side]
    }

    fn stored(&self, side: usize) -> f64 {
        self.cells(side) * self.densities[side]
    }

    fn pairs(&self) -> f64 {
        self.counts[0] * self.counts[1]
    }

    /// At the 16-bit rate, as sparse columns tie too often for an 8-bit screen (`sparse`).
    fn dense_time(&self, context: Context) -> f64 {
        self.rows * self.pairs() / context.backend.rates().int16 + self.cells(0) + self.cells(1)
    }

    /// Measured on `sparse_codes`.
    fn sparse_time(&self) -> f64 {
        let products = self.stored(0) * self.stored(1) / self.rows;
        2.0 * products
            + (0.4 * self.pairs()).min(30.0 * products)
            + 12.0 * (self.stored(0) + self.stored(1))
    }

    /// Whether to keep only the non-zeros of both, rather than use the `dense` storage.
    fn suit_sparse(&self, context: Context, dense: Storage) -> bool {
        let (sparse_time, dense_time) = (self.sparse_time(), self.dense_time(context));
        // In bytes. Neither may take much more memory than the input does, unless multiplying the
        // zeros of a sparse matrix would take many times as long.
        let total = |of: &dyn Fn(usize) -> f64| of(0) + of(1);
        let budget = SMALL_COPY
            + total(&|side| {
                if self.is_sparse[side] { 48.0 * self.stored(side) } else { 2.0 * self.cells(side) }
            });
        let expanded =
            total(&|side| if self.is_sparse[side] { 16.0 * self.cells(side) } else { 0.0 });
        dense == Storage::Contiguous && expanded > budget
            || sparse_time < dense_time && 24.0 * total(&|side| self.stored(side)) <= budget
            || 4.0 * sparse_time < dense_time && self.is_sparse != [false; 2]
    }

    /// Whether to keep only the non-zeros of this side, rather than use one `common` storage.
    fn suit_mixed(&self, context: Context, sparse: usize, common: Storage) -> bool {
        let (dense, bands) = (1 - sparse, (self.rows / MIXED_HEIGHT as f64).ceil());
        // Each product loads a number of its own, so it takes as long as four do in the tile.
        let each = 4.0 / context.backend.rates().float64;
        let time = 2e4
            + self.stored(sparse) * (15.0 + each * self.counts[dense].max(32.0))
            + if self.is_sparse[sparse] { 0.0 } else { self.cells(sparse) }
            + 1.5 * self.cells(dense)
            + self.pairs() * (6.0 + 0.3 * bands);
        let common_time =
            if common == Storage::Sparse { self.sparse_time() } else { self.dense_time(context) };
        // The correlations are stored, twice for a moment. A copy of the dense side would be too.
        let has_room = 16.0 * self.pairs() <= SMALL_COPY + 24.0 * self.stored(dense);
        time < common_time && (has_room || matches!(common, Storage::Long(_)))
    }
}

/// About what share of the values is not zero.
fn density(numbers: Numbers) -> f64 {
    const SAMPLE: usize = 512;
    let ((rows, columns), mut rng) = (numbers.dim(), fastrand::Rng::with_seed(0));
    match numbers {
        Numbers::Sparse(matrix) => matrix.stored() as f64 / (rows as f64 * columns as f64),
        Numbers::Dense(matrix) => {
            let mut is_used = || {
                with_view!(matrix, |view| view[[rng.usize(..rows), rng.usize(..columns)]].widen())
                    != Default::default()
            };
            // Most input has no zeros at all, which a few values show.
            if (0..8).all(|_| is_used()) {
                return 1.0;
            }
            ((0..SAMPLE).filter(|_| is_used()).count() as f64 + 0.5) / SAMPLE as f64
        }
        Numbers::Streamed(_) => 1.0,
    }
}
