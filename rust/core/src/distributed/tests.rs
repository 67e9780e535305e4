//! A cluster whose workers are a loop, against the oracle.

use ndarray::s;
use proptest::prelude::*;

use super::*;
use crate::kernel::simd::Backend;
use crate::matching::tests::check_certificate;
use crate::runtime::context::Context;
use crate::runtime::context::Stage::{self, *};
use crate::testing::{Generator, Input, Kind, Oracle, Owned, Probe, seeded};
use crate::{MatchOptions, NeighborOptions, Partner, Sign};

const CHOICES: &[Stage] = &[Sample, Within, Int8, Int16, Minima, ListsOfOne];
const PATHS: [&[Stage]; 4] =
    [&[], &[Sample, Within, Int8, Minima], &[Within, Int16], &[Sample, Int8, ListsOfOne]];

struct Loop<'a> {
    context: Context<'a>,
    blocks: [Vec<Block>; 2],
}

impl Workers for Loop<'_> {
    fn run(&self, tasks: Vec<Task>) -> Result<Vec<Vec<u8>>> {
        let [a, b] = &self.blocks;
        tasks.iter().map(|task| a[task.a].answer(self.context, &b[task.b], &task.request)).collect()
    }
}

/// Calls `job` on `sets` in blocks of this `width`, each of which has travelled as bytes.
fn on_cluster<T>(
    context: Context,
    sets: [&Input; 2],
    (width, strip): (usize, usize),
    job: impl FnOnce(&Cluster) -> T,
) -> T {
    let layouts = sets.map(|set| Layout {
        edges: (0..set.ncols()).step_by(width).chain([set.ncols()]).collect(),
        strip,
    });
    let complex = sets.iter().any(|set| set.iter().any(|z| z.im != 0.0));
    let arithmetic = if complex { Arithmetic::Complex } else { Arithmetic::Real };
    let blocks = [0, 1].map(|side| {
        let block = |at| {
            let columns =
                [Owned::new(&sets[side].slice(s![.., layouts[side].span(at)]).to_owned())];
            let options = BlockOptions::default().with_arithmetic(arithmetic);
            let block =
                Block::new(context, Owned::components(&columns), "a block", &options).unwrap();
            let mut bytes = vec![0; block.size()];
            block.write(&mut bytes).unwrap();
            Block::read(&bytes).unwrap()
        };
        (0..layouts[side].blocks()).map(block).collect()
    });
    let [a, b] = layouts;
    job(&Cluster::new(&Loop { context, blocks }, Sides { a, b }, 2).unwrap())
}

fn check_partners(found: &[Option<Partner>], gaps: ndarray::ArrayView2<f64>) {
    for (partner, gaps) in found.iter().zip(gaps.rows()) {
        let least = gaps.fold(f64::INFINITY, |least, &gap| least.min(gap));
        assert_eq!(partner.is_some(), least.is_finite());
        if let Some(Partner { index, gap, .. }) = *partner {
            assert!((gap - least).abs().max(gaps[index] - least) <= Oracle::tolerance(least));
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_path_gives_the_answers_of_the_oracle(
        seed: u64,
        kind in prop::sample::select(&Kind::ALL),
        length in 1..40usize,
        counts in (1..60usize, 1..60usize),
        cut in (7..40usize, 1..4usize),
        complex: bool,
        sign in prop::sample::select(&[Sign::Ignored, Sign::Kept]),
    ) {
        let (a, b) = Generator::new(seed, complex).pair(kind, length, counts);
        let gaps = Oracle::new(std::slice::from_ref(&a), std::slice::from_ref(&b), sign).gaps;
        for (backend, path) in Backend::available().flat_map(|backend| PATHS.map(|path| (backend, path))) {
            let probe = Probe::forcing(path, CHOICES);
            let context = probe.context(backend);
            on_cluster(context, [&a, &b], cut, |cluster| {
                let nearest = cluster.nearest(context, sign).unwrap();
                check_partners(&nearest.a_to_b, gaps.view());
                check_partners(&nearest.b_to_a, gaps.t());

                let options = MatchOptions { sign, ..Default::default() };
                check_certificate(&cluster.match_components(context, &options).unwrap(), &gaps);

                let options = NeighborOptions { k: Some(3), sign, ..Default::default() };
                let mut found = cluster.neighbors(context, &options).unwrap().into_iter();
                for (row, of_row) in gaps.rows().into_iter().enumerate() {
                    let mut least = of_row.to_vec();
                    least.sort_by(f64::total_cmp);
                    for gap in least.into_iter().take(3).filter(|gap| gap.is_finite()) {
                        let pair = found.next().unwrap();
                        assert!(pair.a == row && (of_row[pair.b] - gap).abs() < 1e-13);
                    }
                }
                assert_eq!(found.next(), None);
            });
        }
    }
}

#[test]
fn later_blocks_are_pruned_and_components_unlike_the_sample_are_searched_again() {
    let generator = &mut Generator::new(1, false);
    let (mut a, b) = generator.pair(Kind::NoisyCopy, 256, (200, 200));
    a.slice_mut(s![.., ..3]).assign(&generator.noise(256, 3));
    let gaps = Oracle::new(std::slice::from_ref(&a), std::slice::from_ref(&b), Sign::Ignored).gaps;
    for backend in Backend::available() {
        let probe = Probe::forcing(&[Sample, Within], &[]);
        let context = probe.context(backend);
        let found =
            on_cluster(context, [&a, &b], (50, 4), |all| all.nearest(context, Sign::Ignored));
        check_partners(&found.unwrap().a_to_b, gaps.view());
        for stage in [Sample, Within, Prefix, Retry] {
            assert!(probe.ran(stage), "{stage:?}");
        }
    }
}

#[test]
fn a_message_that_is_cut_short_or_of_another_version_is_refused() {
    let (context, a) = (Context::new().unwrap(), ndarray::Array2::<f64>::eye(3));
    let block = Block::new(context, &a, "A", &BlockOptions::default()).unwrap();
    let mut bytes = vec![0; block.size()];
    block.write(&mut bytes).unwrap();
    assert!((0..bytes.len()).all(|length| Block::read(&bytes[..length]).is_err()));
    bytes[1] += 1;
    assert!(Block::read(&bytes).err().unwrap().to_string().contains("one version"));
}
