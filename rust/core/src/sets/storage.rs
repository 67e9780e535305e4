//! The choice of how the matrices of a call are held. It affects only time and memory.

use crate::input::{Components, Metric, Number, Numbers, with_view};
use crate::runtime::context::{Context, Stage};

/// Shorter columns are quicker to copy (`activations`).
const LEAST_LONG: usize = 8192;
/// The least rows of a band. In fewer, adding up the bands' products would take too long.
const LEAST_HEIGHT: usize = 2048;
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
}

impl Storage {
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
        if fits
            && !is_streamed
            && context.choose(Stage::Sparse, suits_sparse(context, [a, b], dense))
        {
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

/// Whether to keep only the non-zeros, rather than use the `dense` storage.
fn suits_sparse(context: Context, sides: [Numbers; 2], dense: Storage) -> bool {
    let (rows, [n, k]) = (sides[0].dim().0 as f64, sides.map(|own| own.dim().1 as f64));
    let is_sparse = sides.map(|own| matches!(own, Numbers::Sparse(_)));
    if is_sparse == [false; 2] && (k < 64.0 || rows * n * k < 2e7) {
        return false;
    }
    let (cells, densities) = ([rows * n, rows * k], sides.map(density));
    let stored = [0, 1].map(|side| cells[side] * densities[side]);

    // In nanoseconds (`sparse`, `sparse_codes`). Sparse columns tie so often that bytes seldom do.
    let products = stored[0] * stored[1] / rows;
    let sparse_time =
        2.0 * products + (0.4 * n * k).min(30.0 * products) + 12.0 * (stored[0] + stored[1]);
    let dense_time = rows * n * k / context.backend.rates().int16 + cells[0] + cells[1];

    // In bytes. Neither may take much more memory than the input does, unless multiplying the zeros
    // of a sparse matrix would take many times as long (`sparse_and_dense`).
    let total = |of: &dyn Fn(usize) -> f64| of(0) + of(1);
    let budget = SMALL_COPY
        + total(&|side| if is_sparse[side] { 48.0 * stored[side] } else { 2.0 * cells[side] });
    let expanded = total(&|side| if is_sparse[side] { 16.0 * cells[side] } else { 0.0 });
    dense == Storage::Contiguous && expanded > budget
        || sparse_time < dense_time && 24.0 * (stored[0] + stored[1]) <= budget
        || 4.0 * sparse_time < dense_time && is_sparse != [false; 2]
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
