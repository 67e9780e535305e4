//! The optimal matching of many small pairs of sets at once, one pair in each lane.
//!
//! A single call on such a pair spends most of its time setting up. Here the best assignment comes
//! from a table over all subsets of the larger set, which takes no branch. Short real columns are
//! multiplied in the lanes too, with the roundings of a single call, and any others by that call's
//! own product. An item is left to the single call unless its answer is beyond doubt, so the two
//! always agree.

use ndarray::Ix3;
use num_complex::Complex64;

use super::batch::Item;
use super::options::MatchOptions;
use super::result::similarity_of;
use crate::assign::{Method, Optima, Subsets};
use crate::error::Result;
use crate::input::{Components, Metric, View};
use crate::kernel::simd::{DOUBLES, Doubles, Floats, Simd, Vector, dispatch};
use crate::product::across::LaneProduct;
use crate::product::comparison::Comparison;
use crate::product::measure::SAFE_NORMS;
use crate::product::similarity::{Compared, RANKABLE_GAP, SMALL_GAP, Sign};
use crate::reduce::cost::rule::Criterion;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{Buffer, collect};
use crate::tuning::{MOST_COMPONENTS_MATCHED_IN_LANES as MOST, batch_multiplies_in_lanes};

/// Whether these `options` ask for nothing but the best total of similarities or distances.
pub(crate) fn suits_lanes(options: &MatchOptions) -> bool {
    options.method == Method::Optimal
        && options.solver.is_none()
        && options.threshold.is_none()
        && !options.weight_penalty.applies()
}

/// Matches the `items` of two stacks, except those that need more care: any with a column that is
/// dead or zero, a value out of range, a close pair or a near tie.
pub(crate) fn match_across<'a>(
    context: Context,
    (a, b): (View<'a, Ix3>, View<'a, Ix3>),
    metric: Metric,
    options: &MatchOptions,
    scratch: &mut Buffer<Doubles>,
    items: &mut [Item],
) -> Result<()> {
    context.note(Stage::Across);
    let (length, n, k) = (a.shape()[1], a.shape()[2], b.shape()[2]);
    let is_complex = a.is_complex() || b.is_complex();
    let mut lanes = if metric == Metric::Cosine && batch_multiplies_in_lanes(length) {
        LaneProduct::new((a, b), scratch)?
    } else {
        None
    };
    let mut subsets = Subsets::new(n.min(k), n.max(k))?;
    let all_pairs = collect((0..n * k).map(|at| (at / k, at % k)))?;
    // A distance is a root, which magnifies the rounding errors of a close pair.
    let least_margin = if options.criterion.is_distance() { SMALL_GAP } else { RANKABLE_GAP };
    let mut group = Group::new((n, k), options, is_complex);
    for (first, items) in (0..).step_by(DOUBLES).zip(items.chunks_mut(DOUBLES)) {
        let mut is_ordinary = 0;
        if let Some(lanes) = &mut lanes {
            is_ordinary = dispatch!(context.backend, |simd| group.correlate(simd, lanes, first));
        } else {
            for lane in 0..items.len() {
                let sets = [a, b].map(|stack| stack.item(first + lane));
                let sets = sets.map(|matrix| Components::from(matrix).with_metric(metric));
                let is_read = group.read_lane(context, &sets, &all_pairs, lane).is_some();
                is_ordinary |= u32::from(is_read) << lane;
            }
        }
        dispatch!(context.backend, |simd| group.find_costs(simd, &mut subsets));
        let Optima { columns, leads } = subsets.solve(context.backend);
        for (lane, item) in items.iter_mut().enumerate() {
            if is_ordinary >> lane & 1 == 1 && leads[lane] >= least_margin {
                group.describe(&columns[lane][..n.min(k)], lane, item);
            }
        }
    }
    Ok(())
}

/// Eight items, one in each lane. The components of the smaller set are its *rows*, and those of
/// the larger its *columns*.
struct Group {
    /// The numbers of components in the first set and in the second.
    counts: (usize, usize),
    sign: Sign,
    criterion: Criterion,
    is_complex: bool,
    /// The real parts of the correlations, and their imaginary parts.
    correlations: ByPair,
    imaginary_parts: ByPair,
    /// Those of the components of the first set, and of the second.
    norms: [[Doubles; MOST]; 2],
}

/// By the component of the first set, and then that of the second.
type ByPair = [[Doubles; MOST]; MOST];

impl Group {
    fn new(counts: (usize, usize), options: &MatchOptions, is_complex: bool) -> Self {
        let zeros = [[[0.0; DOUBLES]; MOST]; MOST];
        Self {
            counts,
            sign: options.sign,
            criterion: options.criterion,
            is_complex,
            correlations: zeros,
            imaginary_parts: zeros,
            norms: [[[0.0; DOUBLES]; MOST]; 2],
        }
    }

    /// The components of the first set and of the second that a `row` and a `column` stand for.
    /// As this is at most a swap, it also gives the row and the column of two components.
    #[inline(always)]
    fn pair(&self, row: usize, column: usize) -> (usize, usize) {
        if self.counts.0 <= self.counts.1 { (row, column) } else { (column, row) }
    }

    /// Fills all the lanes with the items from `first` on. Returns one bit for each whose norms are
    /// all in range.
    #[inline(always)]
    fn correlate<S: Simd>(&mut self, simd: S, lanes: &mut LaneProduct, first: usize) -> u32 {
        let is_in_range = lanes.correlate(simd, first, |i, j, correlation| {
            self.correlations[i][j] = correlation.lanes();
        });
        for (kept, norms) in self.norms.iter_mut().zip(lanes.norms()) {
            kept[..norms.len()].copy_from_slice(norms);
        }
        is_in_range
    }

    /// Fills one `lane` from the product of a single call. It gives `None` if the item needs more
    /// care. That includes any error, which the single call will meet again and report.
    fn read_lane(
        &mut self,
        context: Context,
        [a, b]: &[Components; 2],
        all_pairs: &[(usize, usize)],
        lane: usize,
    ) -> Option<()> {
        let comparison = Comparison::new(context, a, b, self.criterion.zeros()).ok()?;
        let product = comparison.product(self.sign);
        for (norms, set) in self.norms.iter_mut().zip([product.rows, product.columns]) {
            for (at, norm) in norms[..set.count()].iter_mut().enumerate() {
                norm[lane] = Some(set.magnitude(at).value()).filter(|x| SAFE_NORMS.contains(x))?;
            }
        }
        for (&(i, j), compared) in all_pairs.iter().zip(product.compare(context, all_pairs).ok()?) {
            if compared.is_close() {
                return None;
            }
            self.correlations[i][j][lane] = compared.correlation.re;
            self.imaginary_parts[i][j][lane] = compared.correlation.im;
        }
        Some(())
    }

    /// Gives `subsets` the costs of the correlations, of which none is larger than four in size. These
    /// only choose the pairs, so their roundings are free.
    #[inline(always)]
    fn find_costs<S: Simd>(&self, simd: S, subsets: &mut Subsets) {
        let ((n, k), zero, one) = (self.counts, simd.double(0.0), simd.double(1.0));
        let mut longest = zero;
        for &norm in self.norms[0][..n].iter().chain(&self.norms[1][..k]) {
            longest = longest.max(simd.doubles(norm));
        }
        let unit = one / longest;
        for i in 0..n {
            for j in 0..k {
                let real = simd.doubles(self.correlations[i][j]);
                let gain = if self.criterion.is_distance() {
                    let a = simd.doubles(self.norms[0][i]) * unit;
                    let b = simd.doubles(self.norms[1][j]) * unit;
                    let square = (a - b) * (a - b) + (a + a) * b * (one - real).max(zero);
                    let is_squared = self.criterion == Criterion::SquaredDistance;
                    zero - if is_squared { square } else { square.sqrt() }
                } else if self.sign == Sign::Kept {
                    real
                } else if self.is_complex {
                    let imaginary = simd.doubles(self.imaginary_parts[i][j]);
                    real.mul_add(real, imaginary * imaginary).sqrt()
                } else {
                    real.abs()
                };
                let (row, column) = self.pair(i, j);
                subsets.set_costs(row, column, (zero - gain).lanes());
            }
        }
    }

    fn correlation(&self, (a, b): (usize, usize), lane: usize) -> Complex64 {
        Complex64::new(self.correlations[a][b][lane], self.imaginary_parts[a][b][lane])
    }

    /// Writes the pairs of one `lane`, whose rows take these `columns`, unless one of them is close.
    fn describe(&self, columns: &[u8], lane: usize, item: &mut Item) {
        let (n, k) = self.counts;
        let mut partners = [None; MOST];
        for (row, &column) in columns.iter().enumerate() {
            let (a, b) = self.pair(row, column.into());
            if Compared::rough(self.correlation((a, b), lane)).is_close() {
                return;
            }
            partners[a] = Some(b);
        }
        let (mut total, mut is_taken) = (0.0, [false; MOST]);
        for (a, &partner) in partners[..n].iter().enumerate() {
            let Some(b) = partner else { continue };
            let correlation = self.correlation((a, b), lane);
            let gap = Compared::rough(correlation).gap_under(self.sign);
            let similarity = similarity_of(gap);
            item.set_pair((a, b), similarity, correlation);
            total += similarity;
            is_taken[b] = true;
        }
        item.finish(total / n.max(k) as f64, (0..k).filter(|&b| !is_taken[b]));
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, Axis};

    use super::*;
    use crate::kernel::simd::Backend;
    use crate::matching::batch::Matches;

    #[test]
    fn the_lanes_settle_ordinary_items_just_as_single_calls_do() {
        let rng = &mut fastrand::Rng::with_seed(0);
        let criteria = [Criterion::Similarity, Criterion::Distance, Criterion::SquaredDistance];
        for case in 0..120 {
            let (length, n, k) = ([9, 128, 129, 700][case % 4], rng.usize(1..=8), rng.usize(1..=8));
            let sign = if rng.bool() { Sign::Kept } else { Sign::Ignored };
            let options =
                MatchOptions { criterion: criteria[case % 3], sign, ..Default::default() };
            let is_centred = case % 3 == 0 && rng.bool();
            let metric = if is_centred { Metric::Pearson } else { Metric::Cosine };
            let real = Array3::from_shape_simple_fn((11, length, n), || rng.f64() - 0.5);
            let complex = real.mapv(|re| Complex64::new(re, rng.f64()));
            let second = Array3::from_shape_simple_fn((11, length, k), || rng.f32() - 0.5);
            let a: View<Ix3> = if case % 5 < 2 { (&complex).into() } else { (&real).into() };
            for backend in Backend::available() {
                let context = Context::new().unwrap().with_backend(backend);
                let [mut found, mut expected] =
                    [(); 2].map(|()| Matches::blank(&[11], (n, k)).unwrap());
                let (stacks, scratch) = ((a, (&second).into()), &mut Buffer::default());
                let items = &mut found.items((n, k)).unwrap();
                match_across(context, stacks, metric, &options, scratch, items).unwrap();
                assert!(items.iter().filter(|item| item.is_matched()).count() >= 10);
                for (at, item) in expected.items((n, k)).unwrap().iter_mut().enumerate() {
                    let [a, b] = [a.item(at), second.index_axis(Axis(0), at).into()]
                        .map(|matrix| Components::from(matrix).with_metric(metric));
                    let single = context.match_components(a, b, &options).unwrap();
                    item.copy_from(&single);
                    if !items[at].is_matched() {
                        items[at].copy_from(&single);
                    }
                }
                assert_eq!(found, expected, "case {case}");
            }
        }
    }
}
