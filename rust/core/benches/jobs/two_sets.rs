//! The jobs on two matrices.

use corrindex::ndarray::{Array2, ArrayRef2, Axis};
use corrindex::{
    AlignOptions, ChanceOptions, ChunkedCorrelation, Context, Correlations, MatchOptions, Metric,
    Neighbor, NeighborOptions, Null, Partner, Sign,
};
use fastrand::Rng;
use nalgebra::DMatrix;

use crate::baseline::{self, BOTH, NDARRAY, cosines};
use crate::data::{noise, noisy_copy, shuffled_order};
use crate::table::Table;

const NEIGHBORS: usize = 5;
const CHUNKS: usize = 4;

/// Two sets, and their size as it is printed.
struct Sets {
    a: Array2<f64>,
    b: Array2<f64>,
    size: String,
}

impl Sets {
    /// The second is a noisy copy of the first.
    fn related(shape: (usize, usize)) -> Self {
        let rng = &mut Rng::with_seed(0);
        let a = noise(rng, shape);
        Self { b: noisy_copy(rng, &a), a, size: format!("{} x {}", shape.0, shape.1) }
    }

    /// No partner stands out, which is the harder case for a search and for a solver.
    fn unrelated(shape: (usize, usize)) -> Self {
        let rng = &mut Rng::with_seed(0);
        let size = format!("{} x {}, unrelated", shape.0, shape.1);
        Self { a: noise(rng, shape), b: noise(rng, shape), size }
    }
}

pub fn run(table: &mut Table) {
    for sets in [Sets::related((50, 8)), Sets::related((256, 2000))] {
        correlations(table, &sets);
        searches(table, &sets);
        matchings(table, &sets);
    }
    matchings(table, &Sets::unrelated((256, 1000)));
    for sets in [Sets::related((50, 8)), Sets::related((2000, 100))] {
        rotation(table, &sets);
        chance(table, &sets);
    }
}

fn correlations(table: &mut Table, Sets { a, b, size }: &Sets) {
    let job = |context: Context| context.correlation::<f64>(a, b);
    table.compare(("correlation", size), job, NDARRAY, || cosines(a, b));

    let height = a.nrows().div_ceil(CHUNKS);
    let chunks = || a.axis_chunks_iter(Axis(0), height).zip(b.axis_chunks_iter(Axis(0), height));
    let job = |context: Context| {
        let mut sums = ChunkedCorrelation::new(Metric::Cosine)?;
        chunks().try_for_each(|(a, b)| sums.add(context, a, b))?;
        let Correlations::Real(matrix) = sums.finish()? else { unreachable!("the sets are real") };
        Ok(matrix)
    };
    table.compare(("ChunkedCorrelation", size), job, NDARRAY, || {
        let mut sums = Array2::zeros((a.ncols(), b.ncols()));
        for (a, b) in chunks() {
            corrindex::ndarray::linalg::general_mat_mul(1.0, &a.t(), &b, 1.0, &mut sums);
        }
        sums * baseline::norms(a).recip().insert_axis(Axis(1)) * baseline::norms(b).recip()
    });

    let given = cosines(a, b);
    let job = |context: Context| context.corr_index_from_correlation(&given);
    let size = &format!("{0} x {0}", given.nrows());
    table.compare(("corr_index_from_correlation", size), job, NDARRAY, || {
        baseline::index_of(&given)
    });
}

fn searches(table: &mut Table, Sets { a, b, size }: &Sets) {
    let job = |context: Context| context.corr_index(a, b);
    table.compare(("corr_index", size), job, NDARRAY, || baseline::index_of(&cosines(a, b)));

    let similarities = |partners: &[Option<Partner>]| {
        Vec::from_iter(partners.iter().flatten().map(|partner| partner.similarity))
    };
    let job = |context: Context| {
        let found = context.nearest(a, b, Sign::Ignored)?;
        Ok((similarities(&found.a_to_b), similarities(&found.b_to_a)))
    };
    table.compare(("nearest", size), job, NDARRAY, || baseline::peaks(&cosines(a, b)));

    let options = NeighborOptions::default().with_k(NEIGHBORS);
    let partners = |found: Vec<Neighbor>| Vec::from_iter(found.iter().map(|pair| pair.b));
    let best_of_rows = |cosines: &ArrayRef2<f64>| {
        Vec::from_iter(cosines.rows().into_iter().map(|row| baseline::top(&row, NEIGHBORS)))
    };
    let job = |context: Context| context.neighbors(a, b, &options).map(partners);
    table.compare(("neighbors", size), job, NDARRAY, || best_of_rows(&cosines(a, b)));

    let job = |context: Context| context.neighbors_within(a, &options).map(partners);
    table.compare(("neighbors_within", size), job, NDARRAY, || {
        let unit = baseline::unit_columns(a);
        let mut cosines = unit.t().dot(&unit);
        cosines.diag_mut().fill(0.0);
        best_of_rows(&cosines)
    });
}

fn matchings(table: &mut Table, Sets { a, b, size }: &Sets) {
    let job = |context: Context| {
        let found = context.match_components(a, b, &MatchOptions::default())?;
        Ok(Vec::from_iter(found.pairs.iter().map(|pair| pair.b)))
    };
    table.compare(("match_components", size), job, BOTH, || baseline::partners(&cosines(a, b)));

    let job = |context: Context| context.align::<Array2<f64>>(a, b, &AlignOptions::default());
    table.compare(("align", size), job, BOTH, || baseline::aligned(a, b));
}

fn rotation(table: &mut Table, Sets { a, b, size }: &Sets) {
    let job = |context: Context| context.orthogonal_procrustes(a, b);
    table.compare(("orthogonal_procrustes", size), job, "ndarray, nalgebra", || {
        let (product, count) = (b.t().dot(a), a.ncols());
        let svd = DMatrix::from_fn(count, count, |i, j| product[[i, j]]).svd_unordered(true, true);
        let rotation = svd.u.expect("it was asked for") * svd.v_t.expect("it was asked for");
        Array2::from_shape_fn((count, count), |entry| rotation[entry])
    });
}

/// The two sides draw different shuffles, so only the score and the p-value can be compared.
fn chance(table: &mut Table, Sets { a, b, size }: &Sets) {
    let options = ChanceOptions::default().with_null(Null::Rows);
    let job = |context: Context| {
        context.chance(a, b, &options).map(|found| (found.observed.score, found.p_value))
    };
    table.compare(("chance", size), job, BOTH, || {
        let (a, b) = (baseline::unit_columns(a), baseline::unit_columns(b));
        let score_of = |b: &Array2<f64>| baseline::score(&a.t().dot(b));
        let (observed, rng) = (score_of(&b), &mut Rng::with_seed(0));
        let draws = (0..options.draws).map(|_| b.select(Axis(0), &shuffled_order(rng, b.nrows())));
        let as_good = draws.filter(|shuffled| score_of(shuffled) >= observed).count();
        (observed, (1 + as_good) as f64 / (1 + options.draws) as f64)
    });
}
