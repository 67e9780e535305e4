//! The choice of how the matrices of a call are held. It affects only time, memory, the last digit of
//! a result, and which of tied pairs is taken.

use crate::input::{Components, Metric, Number, Numbers, with_view};
use crate::kernel::block::block_size;
use crate::kernel::simd::DOUBLES;
use crate::runtime::context::{Context, Stage};
use crate::tuning::{
    self, LEAST_COMPONENTS_TO_SCREEN, LEAST_LENGTH_TO_SCREEN, LEAST_LENGTH_TO_SCREEN_BEST_PARTNERS,
    LEAST_LONG_ROWS, MIXED_BAND_HEIGHT, MOST_ENTRIES_IN_PLACE, MOST_LENGTH_FOR_TOP_TWO,
    SMALL_COPY_BYTES,
};

/// How a set is held while it is multiplied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    /// Each column is in one piece, which is the caller's own or a copy.
    Contiguous,
    /// The columns stay where they lie, and are read in bands of this many rows.
    Long(usize),
    /// Only the non-zeros are kept.
    Sparse,
    /// Like `Long`, and the non-zeros are kept too. This is for a sparse matrix that faces a dense
    /// one.
    LongSparse(usize),
    /// These modes of a CP model are `Sparse`, and the others `Contiguous`.
    ByMode(SparseModes),
}

/// Some of the first 64 modes of a CP model, one bit for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SparseModes(u64);

impl SparseModes {
    const MOST: usize = u64::BITS as usize;

    pub fn contains(self, mode: usize) -> bool {
        mode < Self::MOST && self.0 >> mode & 1 == 1
    }
}

/// Whether two sets should be multiplied in one read, before anything is known of their columns.
pub(super) fn multiplies_in_place(context: Context, a: &Components, b: &Components) -> bool {
    let mut rows_of_both = 0usize;
    for part in a.parts("A").chain(b.parts("B")).filter(|part| part.compared) {
        let Numbers::Dense(matrix) = part.matrix else { return false };
        rows_of_both = rows_of_both.saturating_add(matrix.dim().0);
    }
    // Ranks depend on a whole column.
    a.metric != Metric::Spearman
        && is_small_product(
            context,
            rows_of_both / 2,
            (a.count(), b.count()),
            a.is_complex() || b.is_complex(),
            Question::Any,
        )
}

/// What will be asked of a product.
#[derive(Clone, Copy)]
pub(super) enum Question {
    BestPartners,
    Any,
}

/// Whether the product of components with this many `rows` fits in cache, and computing it whole
/// answers the `question` sooner than a screen does.
pub(super) fn is_small_product(
    context: Context,
    rows: usize,
    counts: (usize, usize),
    complex: bool,
    question: Question,
) -> bool {
    let fits_cache = counts.0.max(counts.1) <= MOST_ENTRIES_IN_PLACE
        && block_size(counts.0 << usize::from(complex), counts.1) * DOUBLES
            <= MOST_ENTRIES_IN_PLACE;
    let least_length = match question {
        Question::BestPartners => LEAST_LENGTH_TO_SCREEN_BEST_PARTNERS,
        Question::Any => LEAST_LENGTH_TO_SCREEN,
    };
    let rates = context.backend.rates();
    let suits_screen = counts.0.min(counts.1) >= LEAST_COMPONENTS_TO_SCREEN
        && (least_length..=MOST_LENGTH_FOR_TOP_TWO).contains(&rows)
        && rates.int16 >= 3.0 * rates.float64;
    context.choose(Stage::InPlace, fits_cache && !suits_screen)
}

/// The rows of a band, if `a` and `b` are matrices that are better read in bands than copied.
pub(super) fn band_height_if_long(
    context: Context,
    a: &Components,
    b: &Components,
) -> Option<usize> {
    let (first, second) = (a.as_matrix()?, b.as_matrix()?);
    context
        .choose(Stage::Long, is_long([first, second]))
        .then(|| band_height(context, a.count() + b.count()))
}

/// The rows of a band of this many `columns` in all.
pub(super) fn band_height(context: Context, columns: usize) -> usize {
    unless_short_bands(context, tuning::band_height(columns))
}

/// A test can ask for bands so short that a small matrix has many.
fn unless_short_bands(context: Context, height: usize) -> usize {
    if context.choose(Stage::ShortBands, false) { 7 } else { height }
}

/// Whether the columns are so long that their stored correlations take no more memory than a copy.
fn is_long(sides: [Numbers; 2]) -> bool {
    let (rows, [n, k]) = (sides[0].dim().0, sides.map(|side| side.dim().1 as f64));
    rows >= LEAST_LONG_ROWS && rows as f64 * (n + k) >= 2.0 * n * k
}

/// Whether the rows and the columns of a matrix can be numbered in 32 bits, as sparse ones are.
fn can_be_sparse(numbers: Numbers) -> bool {
    let (rows, columns) = numbers.dim();
    !matches!(numbers, Numbers::Streamed(_)) && u32::try_from(rows.max(columns)).is_ok()
}

impl Storage {
    /// For two sets that meet only each other. A dense one need not then be held as a sparse one is.
    pub fn of_pair(context: Context, a: &Components, b: &Components) -> [Self; 2] {
        let common = Self::of(context, [a, b].into_iter());
        let can_mix = |set: &Components| set.metric != Metric::Spearman && !set.is_complex();
        let (Some(first), Some(second)) = (a.as_matrix(), b.as_matrix()) else {
            return [common; 2];
        };
        let sides = [first, second];
        if !can_mix(a) || !can_mix(b) || !context.choose(Stage::Mixed, may_be_sparse(sides)) {
            return [common; 2];
        }
        let sizes = MatrixSizes::of(sides);
        let sparser = usize::from(sizes.densities[1] < sizes.densities[0]);
        let pays = || sizes.suit_mixed(context, sparser, common);
        if !can_be_sparse(sides[sparser]) || !context.choose(Stage::Mixed, pays()) {
            return [common; 2];
        }
        let height = unless_short_bands(context, MIXED_BAND_HEIGHT);
        [0, 1]
            .map(|side| if side == sparser { Self::LongSparse(height) } else { Self::Long(height) })
    }

    /// For `sets` that will be compared with each other, or for one that meets itself.
    pub fn of<'a>(
        context: Context,
        sets: impl Iterator<Item = &'a Components<'a>> + Clone,
    ) -> Self {
        let Some(widest) = two_widest(sets.clone().map(Components::as_matrix)) else {
            return Self::of_models(context, sets);
        };
        let is_ranked = sets.clone().any(|set| set.metric == Metric::Spearman);
        let is_streamed =
            sets.clone().any(|set| matches!(set.as_matrix(), Some(Numbers::Streamed(_))));
        let dense = if !is_ranked && (is_streamed || context.choose(Stage::Long, is_long(widest))) {
            Self::Long(band_height(context, widest[0].dim().1.saturating_add(widest[1].dim().1)))
        } else {
            Self::Contiguous
        };
        let pays = || may_be_sparse(widest) && MatrixSizes::of(widest).suit_sparse(context, dense);
        if !is_streamed && can_be_sparse(widest[0]) && context.choose(Stage::Sparse, pays()) {
            return Self::Sparse;
        }
        dense
    }

    /// For `sets` of which some are CP models.
    fn of_models<'a>(
        context: Context,
        sets: impl Iterator<Item = &'a Components<'a>> + Clone,
    ) -> Self {
        let Some(first) = sets.clone().next() else { return Self::Contiguous };
        let compared = || first.parts("").enumerate().filter(|(_, part)| part.compared);
        let (mut sparse_modes, mut cells_saved, mut pairs) = (0, 0.0, 0.0);
        for (mode, _) in compared().take_while(|&(mode, _)| mode < SparseModes::MOST) {
            let matrices = sets.clone().map(|set| set.parts("").nth(mode).map(|part| part.matrix));
            let is_sparse = |matrix| matches!(matrix, Some(Numbers::Sparse(_)));
            if matrices.clone().any(is_sparse)
                && matrices.clone().flatten().all(can_be_sparse)
                && let Some(sizes) = two_widest(matrices).map(MatrixSizes::of)
                && context.choose(Stage::Sparse, sizes.suit_sparse(context, Self::Contiguous))
            {
                sparse_modes |= 1 << mode;
                cells_saved += sizes.cells(0) + sizes.cells(1);
                pairs = sizes.pairs();
            }
        }
        // The correlations of each mode are stored, and so is their product.
        let saves_memory = (compared().count() + 1) as f64 * pairs <= cells_saved;
        if sparse_modes != 0 && context.choose(Stage::ByMode, saves_memory) {
            return Self::ByMode(SparseModes(sparse_modes));
        }
        Self::Contiguous
    }
}

/// The two widest of these `matrices`, unless one is missing.
fn two_widest<'a>(
    mut matrices: impl Iterator<Item = Option<Numbers<'a>>>,
) -> Option<[Numbers<'a>; 2]> {
    let first = matrices.next()??;
    let (mut widest, mut second) = (first, None::<Numbers>);
    for matrix in matrices {
        let mut matrix = matrix?;
        if matrix.dim().1 > widest.dim().1 {
            matrix = std::mem::replace(&mut widest, matrix);
        }
        second = second.filter(|other| other.dim().1 >= matrix.dim().1).or(Some(matrix));
    }
    Some([widest, second.unwrap_or(widest)])
}

/// Whether it is worth the time to find out how many of the values are zeros.
fn may_be_sparse(sides: [Numbers; 2]) -> bool {
    let (rows, [n, k]) = (sides[0].dim().0 as f64, sides.map(|side| side.dim().1 as f64));
    sides.iter().any(|side| matches!(side, Numbers::Sparse(_)))
        || tuning::counting_zeros_pays(n.min(k), rows * n * k)
}

/// The sizes of two matrices, from which each storage's time is estimated, in nanoseconds on one core.
struct MatrixSizes {
    rows: f64,
    counts: [f64; 2],
    densities: [f64; 2],
    /// Whether the caller holds them as sparse matrices.
    is_sparse: [bool; 2],
}

impl MatrixSizes {
    fn of(sides: [Numbers; 2]) -> Self {
        Self {
            rows: sides[0].dim().0 as f64,
            counts: sides.map(|side| side.dim().1 as f64),
            densities: sides.map(density),
            is_sparse: sides.map(|side| matches!(side, Numbers::Sparse(_))),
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

    fn sparse_time(&self) -> f64 {
        let products = self.stored(0) * self.stored(1) / self.rows;
        tuning::sparse_nanoseconds(products, self.pairs(), self.stored(0) + self.stored(1))
    }

    /// Whether to keep only the non-zeros of both, rather than use the `dense` storage.
    fn suit_sparse(&self, context: Context, dense: Storage) -> bool {
        let (sparse_time, dense_time) = (self.sparse_time(), self.dense_time(context));
        // In bytes. Neither may take much more memory than the input does, unless multiplying the
        // zeros of a sparse matrix would take many times as long.
        let total = |of: &dyn Fn(usize) -> f64| of(0) + of(1);
        let budget = SMALL_COPY_BYTES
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
        let (dense, bands) = (1 - sparse, (self.rows / MIXED_BAND_HEIGHT as f64).ceil());
        // Each product loads a number of its matrix, so it takes as long as four do in the tile.
        let each = 4.0 / context.backend.rates().float64;
        let time = 2e4
            + self.stored(sparse) * (15.0 + each * self.counts[dense].max(32.0))
            + if self.is_sparse[sparse] { 0.0 } else { self.cells(sparse) }
            + 1.5 * self.cells(dense)
            + self.pairs() * (6.0 + 0.3 * bands);
        let common_time =
            if common == Storage::Sparse { self.sparse_time() } else { self.dense_time(context) };
        // The correlations are stored, twice for a moment. A copy of the dense side would be too.
        let has_room = 16.0 * self.pairs() <= SMALL_COPY_BYTES + 24.0 * self.stored(dense);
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
