//! Holds an estimate of some sources against the true ones.
//!
//! The estimate is what a method such as ICA might return: noisy, in another order, with other signs
//! and scales, and with one source missed and one made up.

use std::f64::consts::TAU;

use corrindex::ndarray::{Array2, array};
use corrindex::{
    AlignOptions, ChanceOptions, Flip, MatchOptions, align, chance, corr_index, match_components,
};

const SAMPLES: usize = 500;
const SOURCES: usize = 6;

/// Waves of different frequencies, one in each column.
fn true_sources() -> Array2<f64> {
    Array2::from_shape_fn((SAMPLES, SOURCES), |(sample, source)| {
        (TAU * (2 * source + 3) as f64 * sample as f64 / SAMPLES as f64).sin()
    })
}

/// Source 4 is missed, and the last column is only noise.
fn estimate_of(truth: &Array2<f64>) -> Array2<f64> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut estimate = Array2::from_shape_simple_fn(truth.dim(), || rng.f64() - 0.5);
    let sources_and_gains = [(2, -3.0), (0, 2.0), (5, 8.0), (1, -1.5), (3, 4.0)];
    for (column, (source, gain)) in sources_and_gains.into_iter().enumerate() {
        estimate.column_mut(column).scaled_add(gain, &truth.column(source));
    }
    estimate
}

fn main() -> corrindex::Result<()> {
    let truth = true_sources();
    let estimate = estimate_of(&truth);
    println!(
        "CorrIndex: {:.3}, where 0 is the same and 1 is orthogonal",
        corr_index(&truth, &estimate)?
    );

    // Under a threshold, a component that has no good partner stays unmatched.
    let matching = MatchOptions::default().with_threshold(0.8);
    let found = match_components(&truth, &estimate, &matching)?;
    for pair in &found.pairs {
        println!(
            "Source {} is column {}, with a correlation of {:+.3}",
            pair.a, pair.b, pair.correlation.re
        );
    }
    println!("Missed: {:?}. Made up: {:?}.", found.unmatched.a, found.unmatched.b);
    assert_eq!((&found.unmatched.a[..], &found.unmatched.b[..]), (&[4][..], &[5][..]));

    let test = chance(&truth, &estimate, &ChanceOptions::default())?;
    println!(
        "The score is {:.3}, and by chance {:.3}: p = {}",
        test.observed.score, test.expected, test.p_value
    );

    // Each source now faces its estimate, or zeros. The column that was made up comes last.
    let options = AlignOptions::default().with_matching(matching);
    let aligned: Array2<f64> = align(&truth, &estimate, &options)?;
    for pair in &found.pairs {
        let error = &aligned.column(pair.a) - &truth.column(pair.a);
        let root_mean_square = (error.dot(&error) / SAMPLES as f64).sqrt();
        println!("Once aligned, source {} has an error of {root_mean_square:.3}", pair.a);
    }

    // Whatever else the method found for each column can be put in the same order.
    let variances = array![0.30, 0.25, 0.20, 0.15, 0.08, 0.02];
    println!("Explained variances, by source: {}", found.apply(&variances, Flip::Never)?);
    Ok(())
}
