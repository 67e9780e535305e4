//! Chooses the rank of a non-negative matrix factorization by how well fits from several seeds agree.
//!
//! The data are mixtures of four spectra. At a higher rank the spare components fit noise, and do so
//! differently from each seed.

use corrindex::ndarray::Array2;
use corrindex::{Consensus, ConsensusOptions, MatchOptions, consensus, corr_index, track};
use fastrand::Rng;

const CHANNELS: usize = 40;
const MIXTURES: usize = 30;
const TRUE_RANK: usize = 4;
const SEEDS: u64 = 6;
const SWEEPS: usize = 40;
/// A rank is trusted if no component has a lower silhouette than this.
const LEAST_SILHOUETTE: f64 = 0.95;

/// One peak in each column.
fn true_spectra() -> Array2<f64> {
    Array2::from_shape_fn((CHANNELS, TRUE_RANK), |(channel, spectrum)| {
        let centre = (spectrum as f64 + 0.5) * (CHANNELS / TRUE_RANK) as f64;
        (-((channel as f64 - centre) / 3.0).powi(2)).exp()
    })
}

fn uniform(rng: &mut Rng, shape: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || rng.f64())
}

/// The `W` of `data ≈ W H`, by Lee and Seung's multiplicative updates.
fn fit(data: &Array2<f64>, rank: usize, seed: u64) -> Array2<f64> {
    let rng = &mut Rng::with_seed(seed);
    let mut w = uniform(rng, (data.nrows(), rank));
    let mut h = uniform(rng, (rank, data.ncols()));
    for _ in 0..SWEEPS {
        h *= &(w.t().dot(data) / w.t().dot(&w).dot(&h));
        w *= &(data.dot(&h.t()) / w.dot(&h.dot(&h.t())));
    }
    w
}

fn main() -> corrindex::Result<()> {
    let (spectra, rng) = (true_spectra(), &mut Rng::with_seed(0));
    let amounts = uniform(rng, (TRUE_RANK, MIXTURES)).powi(3);
    let data = spectra.dot(&amounts) + 0.02 * uniform(rng, (CHANNELS, MIXTURES));

    let ranks = 2..=6;
    let mut means = Vec::new();
    let mut chosen = None;
    for rank in ranks.clone() {
        let runs: Vec<_> = (0..SEEDS).map(|seed| fit(&data, rank, seed)).collect();
        let found: Consensus = consensus(&runs, &ConsensusOptions::default())?;
        println!("Rank {rank}: silhouettes {:.2?}", found.silhouette);
        if found.silhouette.iter().all(|&silhouette| silhouette >= LEAST_SILHOUETTE) {
            chosen = Some(found.mean.clone());
        }
        means.push(found.mean);
    }

    let chosen = chosen.expect("some rank is stable");
    println!("The highest stable rank is {}", chosen.ncols());
    println!("Its CorrIndex against the true spectra is {:.4}", corr_index(&spectra, &chosen)?);
    assert_eq!(chosen.ncols(), TRUE_RANK);

    // Each further rank starts one track, whose parent is the component that it is most like.
    let tracks = track(&means, &MatchOptions::default())?;
    for (rank, members) in ranks.zip(&tracks.members).skip(1) {
        let newest = members.last().expect("every fit has components").track;
        if let Some(parent) = tracks.parents[newest] {
            let similarity = tracks.parent_similarities[newest];
            println!("At rank {rank}, track {newest} splits from track {parent} ({similarity:.2})");
        }
    }
    Ok(())
}
