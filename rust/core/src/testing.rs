//! What the tests share: a probe into the choice of paths, random inputs, and the naive oracle.

use std::sync::Mutex;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use num_complex::Complex64;
use proptest::test_runner::{Config, RngSeed};

use crate::assign::Method;
use crate::input::Metric;
use crate::kernel::simd::Backend;
use crate::product::similarity::Sign;
use crate::runtime::context::{Context, Stage, lock};

/// Forces stages on or off, and records which ran.
#[derive(Default)]
pub(crate) struct Probe {
    forced: Vec<(Stage, bool)>,
    ran: Mutex<Vec<Stage>>,
}

impl Probe {
    pub fn forcing(on: &[Stage], off: &[Stage]) -> Self {
        let forced =
            on.iter().map(|&stage| (stage, true)).chain(off.iter().map(|&stage| (stage, false)));
        Self { forced: forced.collect(), ran: Mutex::default() }
    }

    pub fn context(&self, backend: Backend) -> Context<'_> {
        let mut context = Context::new().unwrap().with_backend(backend);
        context.probe = Some(self);
        context
    }

    pub fn forced(&self, stage: Stage) -> Option<bool> {
        self.forced.iter().find(|(forced, _)| *forced == stage).map(|&(_, on)| on)
    }

    pub fn note(&self, stage: Stage) {
        let mut ran = lock(&self.ran);
        if !ran.contains(&stage) {
            ran.push(stage);
        }
    }

    pub fn ran(&self, stage: Stage) -> bool {
        lock(&self.ran).contains(&stage)
    }
}

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Test inputs are complex; those with no imaginary parts can be passed as real.
pub(crate) type Input = Array2<Complex64>;

pub(crate) struct Generator {
    pub rng: fastrand::Rng,
    complex: bool,
}

/// Pairs of inputs, most of them built against some path.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Unrelated,
    NoisyCopy,
    AlmostExactCopy,
    HalfShared,
    CloseRunnerUp,
    SmallIntegers,
    Duplicates,
    HugeCoordinate,
    Collinear,
    BarelyDistinct,
    Clusters,
    TightClusters,
    Sparse,
    MixedScales,
    Collapsed,
    LastDigits,
    NestedGroups,
}

impl Kind {
    /// In these, rounding may choose between two partners.
    pub const NEAR_DUPLICATES: [Self; 2] = [Self::LastDigits, Self::NestedGroups];
    /// The others.
    pub const ALL: [Self; 15] = [
        Self::Unrelated,
        Self::NoisyCopy,
        Self::AlmostExactCopy,
        Self::HalfShared,
        Self::CloseRunnerUp,
        Self::SmallIntegers,
        Self::Duplicates,
        Self::HugeCoordinate,
        Self::Collinear,
        Self::BarelyDistinct,
        Self::Clusters,
        Self::TightClusters,
        Self::Sparse,
        Self::MixedScales,
        Self::Collapsed,
    ];
}

impl Generator {
    pub fn new(seed: u64, complex: bool) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), complex }
    }

    fn number(&mut self) -> Complex64 {
        let mut draw = || self.rng.f64() + self.rng.f64() - 1.0;
        Complex64::new(draw(), if self.complex { draw() } else { 0.0 })
    }

    pub fn noise(&mut self, length: usize, count: usize) -> Input {
        Array2::from_shape_simple_fn((length, count), || self.number())
    }

    /// `count` columns of `source`, in random order and rescaled, each plus noise of this size.
    pub fn copies(&mut self, source: &Input, count: usize, noise: f64) -> Input {
        let mut picks: Vec<_> = (0..count).map(|at| at % source.ncols()).collect();
        self.rng.shuffle(&mut picks);
        let noisy =
            source.select(Axis(1), &picks) + self.noise(source.nrows(), count).mapv(|x| x * noise);
        noisy * self.noise(1, count)
    }

    pub fn pair(&mut self, kind: Kind, length: usize, (n, k): (usize, usize)) -> (Input, Input) {
        let base = self.noise(length, n);
        let mut around = |centres: usize, noise| {
            let centres = self.noise(length, centres);
            (self.copies(&centres, n, noise), self.copies(&centres, k, noise))
        };
        match kind {
            Kind::CloseRunnerUp => around(n.div_ceil(3), 1e-3),
            Kind::AlmostExactCopy => around(n.div_ceil(2), 1e-10),
            Kind::Duplicates => around(n.div_ceil(4), 0.0),
            Kind::Collinear => around(1, 1e-5),
            Kind::BarelyDistinct => around(1, 1e-11),
            Kind::TightClusters => around(2, 1e-11),
            Kind::Collapsed => around(2, 1e-7),
            Kind::LastDigits => around(2, 1e-13),
            Kind::NestedGroups => {
                // They straddle the edge of the group that is magnified first.
                let centres = self.noise(length, 1);
                let centres = self.copies(&centres, 3, 3e-11);
                (self.copies(&centres, n, 1e-13), self.copies(&centres, k, 1e-13))
            }
            Kind::Clusters => around(3, 1e-3),
            Kind::Unrelated => (base, self.noise(length, k)),
            Kind::NoisyCopy => (self.copies(&base, n, 0.1), self.copies(&base, k, 0.1)),
            Kind::HalfShared => {
                let mut b = self.copies(&base, k, 0.1);
                b.columns_mut()
                    .into_iter()
                    .step_by(2)
                    .for_each(|mut c| c.map_inplace(|x| *x = self.number()));
                (base, b)
            }
            Kind::SmallIntegers | Kind::Sparse => {
                let size = if matches!(kind, Kind::Sparse) { 0.7 } else { 2.0 };
                let round =
                    |z: Complex64| Complex64::new((size * z.re).round(), (size * z.im).round());
                let (mut a, b) = (base.mapv(round), self.noise(length, k).mapv(round));
                a[[0, 0]] = Complex64::ONE;
                (a, b)
            }
            Kind::HugeCoordinate => {
                let (mut a, mut b) = (base, self.noise(length, k));
                for side in [&mut a, &mut b] {
                    side.row_mut(length / 2).iter_mut().step_by(2).for_each(|x| *x *= 1e4);
                }
                (a, b)
            }
            Kind::MixedScales => {
                let b = self.copies(&base, k, 0.1);
                let mut scale = |_| 10f64.powi(self.rng.i32(-300..300));
                (
                    base * Array1::from_shape_fn(n, &mut scale),
                    b * Array1::from_shape_fn(k, &mut scale),
                )
            }
        }
    }
}

/// The columns whose cosines are the correlations of `metric`, by its definition.
pub(crate) fn transformed(input: &Input, metric: Metric) -> Input {
    let mut out = input.clone();
    for (mut column, given) in out.columns_mut().into_iter().zip(input.columns()) {
        if metric == Metric::Spearman {
            column.map_inplace(|x| {
                *x = given
                    .iter()
                    .map(|y| f64::from(x.re.partial_cmp(&y.re).unwrap() as i8))
                    .sum::<f64>()
                    .into()
            });
        } else if metric == Metric::Pearson {
            column -= given[0];
            let mean = column.sum() / given.len() as f64;
            column -= mean;
        }
    }
    out
}

/// The definition, entry by entry. A dead component has no entries.
pub(crate) struct Oracle {
    pub correlations: Array2<Complex64>,
    /// One minus the similarity; infinite if either component is dead.
    pub gaps: Array2<f64>,
}

impl Oracle {
    pub fn new(a: &[Input], b: &[Input], sign: Sign) -> Self {
        let units = |modes: &[Input]| -> Vec<Option<Vec<_>>> {
            (0..modes[0].ncols())
                .map(|at| modes.iter().map(|m| unit(m.column(at))).collect())
                .collect()
        };
        let (a, b) = (units(a), units(b));
        let pairs = Array2::from_shape_fn((a.len(), b.len()), |(i, j)| match (&a[i], &b[j]) {
            (Some(a), Some(b)) => compare(a, b, sign),
            _ => (Complex64::ZERO, f64::INFINITY),
        });
        Self { correlations: pairs.mapv(|pair| pair.0), gaps: pairs.mapv(|pair| pair.1) }
    }

    /// How far a correct gap may be from this one.
    pub fn tolerance(gap: f64) -> f64 {
        (1e-30 + 1e-15 * gap.sqrt() + 2e-5 * gap).min(1e-13)
    }
}

/// By halves, as the columns can be long.
fn sum(values: &[Complex64]) -> Complex64 {
    match values {
        [only] => *only,
        _ => sum(&values[..values.len() / 2]) + sum(&values[values.len() / 2..]),
    }
}

fn dot(a: &[Complex64], b: &[Complex64]) -> Complex64 {
    sum(&a.iter().zip(b).map(|(x, y)| x.conj() * y).collect::<Vec<_>>())
}

fn unit(column: ArrayView1<Complex64>) -> Option<Vec<Complex64>> {
    let largest = column.iter().map(|x| x.norm()).fold(0.0, f64::max);
    let scaled: Vec<_> = column.iter().map(|x| x / largest).collect();
    let norm = dot(&scaled, &scaled).re.sqrt();
    (largest > 0.0).then(|| scaled.iter().map(|x| x / norm).collect())
}

fn compare(a: &[Vec<Complex64>], b: &[Vec<Complex64>], sign: Sign) -> (Complex64, f64) {
    let correlation: Complex64 = a.iter().zip(b).map(|(a, b)| dot(a, b)).product();
    let similarity = if sign == Sign::Kept { correlation.re } else { correlation.norm() };
    if similarity < 0.999 {
        return (correlation, 1.0 - similarity);
    }
    let half_squared_distance = |(a, b): (&Vec<Complex64>, &Vec<Complex64>)| {
        let phase = dot(a, b) / dot(a, b).norm();
        a.iter().zip(b).map(|(x, y)| (x * phase - y).norm_sqr()).sum::<f64>() / 2.0
    };
    let gap = a.iter().zip(b).map(half_squared_distance).fold(0.0, |g, h| g + h - g * h);
    let turn = 2.0 * correlation.norm() * (correlation.arg() / 2.0).sin().powi(2);
    (correlation, if sign == Sign::Kept { gap + turn } else { gap })
}

/// An input in the narrowest of the two `f64` types that holds it.
pub(crate) enum Owned {
    Real(Array2<f64>),
    Complex(Input),
}

impl Owned {
    pub fn new(input: &Input) -> Self {
        if input.iter().all(|x| x.im == 0.0) {
            Self::Real(input.mapv(|x| x.re))
        } else {
            Self::Complex(input.clone())
        }
    }

    pub fn all(modes: &[Input]) -> Vec<Self> {
        modes.iter().map(Self::new).collect()
    }

    pub fn components(modes: &[Self]) -> crate::Components<'_> {
        let mut matrices = modes.iter().map(|mode| match mode {
            Self::Real(array) => crate::Matrix::from(array),
            Self::Complex(array) => array.into(),
        });
        if modes.len() == 1 {
            matrices.next().unwrap().into()
        } else {
            crate::Components::cp(matrices)
        }
    }
}

/// The least total with which every row takes a column or pays `exit`, by trying every subset.
pub(crate) fn least_total(costs: ArrayView2<f64>, exit: f64) -> f64 {
    let mut totals = vec![f64::INFINITY; 1 << costs.ncols()];
    totals[0] = 0.0;
    for row in costs.rows() {
        for taken in (0..totals.len()).rev() {
            let columns = (0..row.len()).filter(|column| taken >> column & 1 == 1);
            let matched = columns.map(|column| totals[taken ^ 1 << column] + row[column]);
            totals[taken] = matched.fold(totals[taken] + exit, f64::min);
        }
    }
    totals.into_iter().fold(f64::INFINITY, f64::min)
}

/// The pairs of a greedy method, by its definition. Infinite costs are never taken.
pub(crate) fn greedy_pairs(costs: ArrayView2<f64>, method: Method) -> Vec<(usize, usize)> {
    let mut candidates: Vec<_> =
        costs.indexed_iter().filter(|(_, cost)| cost.is_finite()).collect();
    candidates.sort_by(|a, b| a.1.partial_cmp(b.1).unwrap());
    match method {
        Method::GreedyGlobal => {}
        Method::GreedyReverse => {
            candidates.sort_by_key(|((_, column), _)| std::cmp::Reverse(*column))
        }
        _ => candidates.sort_by_key(|((_, column), _)| *column),
    }
    let (mut rows, mut columns) = (vec![false; costs.nrows()], vec![false; costs.ncols()]);
    let mut pairs = Vec::new();
    for ((row, column), _) in candidates {
        if !columns[column] && (!rows[row] || method == Method::ColumnMax) {
            (rows[row], columns[column]) = (true, true);
            pairs.push((row, column));
        }
    }
    pairs.sort_unstable();
    pairs
}

pub(crate) const GREEDY_METHODS: [Method; 4] =
    [Method::Greedy, Method::GreedyReverse, Method::GreedyGlobal, Method::ColumnMax];
