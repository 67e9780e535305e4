//! The jobs on CP models, factorizations and mixing matrices.

use corrindex::ndarray::{Array2, Axis};
use corrindex::{
    Components, Context, FactorMatchOptions, Factorization, MixingIndex, ResidualOptions,
};
use fastrand::Rng;

use crate::baseline::{self, BOTH, NDARRAY, cosines, frobenius_norm};
use crate::data::{noise, noisy_copy_in, shuffled_order};
use crate::table::Table;

const MODES: usize = 3;

pub fn run(table: &mut Table) {
    for shape in [(30, 5), (500, 500)] {
        cp_models(table, shape);
    }
    for (length, rank) in [(50, 5), (2000, 30)] {
        factorizations(table, length, rank);
    }
    for count in [8, 1000] {
        let matrix = &noise(&mut Rng::with_seed(0), (count, count));
        let job = |context: Context| context.mixing_index(matrix, MixingIndex::Amari);
        let size = &format!("{count} x {count}");
        table.compare(("mixing_index", size), job, NDARRAY, || baseline::amari_index(matrix));
    }
}

/// The modes of a CP model, and those of a noisy copy of it.
fn two_models(modes: usize, shape: (usize, usize)) -> (Vec<Array2<f64>>, Vec<Array2<f64>>) {
    let rng = &mut Rng::with_seed(0);
    let truth = Vec::from_iter((0..modes).map(|_| noise(rng, shape)));
    let order = shuffled_order(rng, shape.1);
    let estimate = truth.iter().map(|mode| noisy_copy_in(rng, mode, &order)).collect();
    (truth, estimate)
}

fn cp_cosines(a: &[Array2<f64>], b: &[Array2<f64>]) -> Array2<f64> {
    let of_modes = a.iter().zip(b).map(|(a, b)| cosines(a, b));
    of_modes.reduce(|product, of_mode| product * of_mode).expect("there are modes")
}

fn cp_models(table: &mut Table, shape: (usize, usize)) {
    let (a, b) = &two_models(MODES, shape);
    let size = &format!("{MODES} modes of {} x {}", shape.0, shape.1);

    let options = FactorMatchOptions::default();
    let job = |context: Context| {
        context
            .factor_match(Components::cp(a), Components::cp(b), &options)
            .map(|found| found.score)
    };
    table.compare(("factor_match", size), job, BOTH, || baseline::score(&cp_cosines(a, b)));

    let job = |context: Context| context.degeneracy(Components::cp(a));
    table.compare(("degeneracy", size), job, NDARRAY, || {
        let of_modes =
            a.iter().map(|mode| baseline::unit_columns(mode)).map(|unit| unit.t().dot(&unit));
        let product =
            of_modes.reduce(|product, of_mode| product * of_mode).expect("there are modes");
        product.fold(1.0, |least: f64, &cosine| least.min(cosine))
    });
}

fn factorizations(table: &mut Table, length: usize, rank: usize) {
    // The second mode of each model is the transpose of its H.
    let (truth, estimate) = &two_models(2, (length, rank));
    let product = |model: &[Array2<f64>]| model[0].dot(&model[1].t());
    let data = &(product(truth) + noise(&mut Rng::with_seed(1), (length, length)));
    let [wanted, found] =
        [truth, estimate].map(|model| Factorization::new(&model[0], model[1].t()));
    let size = &format!("{length} x {length}, rank {rank}");

    let job = |context: Context| context.residual_error(data, found, &ResidualOptions::default());
    table.compare(("residual_error", size), job, NDARRAY, || {
        frobenius_norm(&(product(estimate) - data))
    });

    let job = |context: Context| {
        let errors = context.factorization_errors(data, found, wanted)?;
        Ok(vec![errors.residual, errors.clean_residual, errors.w_error, errors.h_error])
    };
    table.compare(("factorization_errors", size), job, BOTH, || {
        let partners = baseline::partners(&cp_cosines(truth, estimate));
        let [w, h] = [0, 1].map(|mode| estimate[mode].select(Axis(1), &partners));
        let signs = (&truth[0] * &w).sum_axis(Axis(0)).signum();
        let factors = signs * baseline::norms(&truth[0]) / baseline::norms(&w);
        let fitted = product(estimate);
        let differences = [
            &fitted - data,
            product(truth) - &fitted,
            w * &factors - &truth[0],
            h / &factors - &truth[1],
        ];
        Vec::from_iter(differences.iter().map(|difference| frobenius_norm(difference)))
    });
}
