use ndarray::{Array2, Array3, Axis, array};
use num_complex::Complex64;
use proptest::prelude::*;

use super::*;
use crate::assign::Method;
use crate::product::similarity::Sign;
use crate::testing::{Generator, Input, Oracle, Owned, least_total, seeded};

const LENGTH: usize = 12;
const THRESHOLD: f64 = 0.6;

/// Steps of changing ranks. Each has noisy copies of some earlier components, and some new ones.
fn sequence(generator: &mut Generator, count: usize) -> Vec<Input> {
    let mut steps = vec![generator.noise(LENGTH, 3)];
    while steps.len() < count {
        let (kept, new) = (generator.rng.usize(1..5), generator.rng.usize(0..3));
        let copies = generator.copies(&steps[steps.len() - 1], kept, 0.01);
        steps.push(ndarray::concatenate![Axis(1), generator.noise(LENGTH, new), copies]);
    }
    steps
}

fn dense(parts: &[crate::OwnedMatrix<Complex64>]) -> Input {
    parts[0].as_dense().unwrap().clone()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn tracks_follow_their_definition(seed: u64, complex: bool, count in 1usize..7) {
        let inputs = sequence(&mut Generator::new(seed, complex), count);
        let owned = Owned::all(&inputs);
        let steps: Vec<_> = owned.chunks(1).map(Owned::components).collect();
        let context = Context::new().unwrap();
        let options = MatchOptions { threshold: Some(THRESHOLD), ..Default::default() };
        let tracks = context.track(&steps, &options).unwrap();
        let (partners, similarities) = (tracks.partners().unwrap(), tracks.similarities().unwrap());
        let aligned = tracks.aligned_parts(context, &steps, TrackColumns::All).unwrap();
        let present = tracks.aligned_parts(context, &steps, TrackColumns::Present).unwrap();
        let mut stack = Array3::from_elem((count, LENGTH, tracks.count()), Complex64::ONE);
        tracks.write_aligned(context, &steps, TrackColumns::All, stack.view_mut()).unwrap();
        prop_assert!(stack.outer_iter().zip(&aligned).all(|(step, parts)| step == dense(parts)));

        for at in 1..count {
            let gaps = Oracle::new(&inputs[at - 1..at], &inputs[at..=at], Sign::Ignored).gaps;
            let costs = gaps.mapv(|gap| if gap <= 1.0 - THRESHOLD { gap } else { f64::INFINITY });
            let best = costs.nrows() as f64 - least_total(costs.view(), 1.0);
            prop_assert!((similarities.row(at).sum() - best).abs() < 1e-12);

            let turned = Oracle::new(&[dense(&aligned[at - 1])], &[dense(&aligned[at])], Sign::Kept);
            for &Member { track, component, similarity } in &tracks.members[at] {
                if partners[[at - 1, track]].is_some() {
                    prop_assert!((turned.correlations[[track, track]] - similarity).norm() < 1e-12);
                } else {
                    let parent = partners[[at - 1, tracks.parents[track].unwrap()]].unwrap();
                    let least = gaps.column(component).fold(2.0, |least, gap| gap.min(least));
                    prop_assert!(gaps[[parent, component]] <= least + 1e-13);
                    prop_assert!((tracks.parent_similarities[track] + least - 1.0).abs() < 1e-13);
                }
            }
            let members: Vec<_> = tracks.members[at].iter().map(|member| member.track).collect();
            prop_assert_eq!(members.len(), inputs[at].ncols());
            prop_assert_eq!(dense(&present[at]), dense(&aligned[at]).select(Axis(1), &members));
        }
    }
}

#[test]
fn what_cannot_be_tracked_or_aligned_is_refused() {
    let (context, eye) = (Context::new().unwrap(), Array2::<f64>::eye(2));
    let fault = |steps: &[Components], options| context.track(steps, &options).unwrap_err();
    assert_eq!(fault(&[], Default::default()).to_string(), "there are no steps");
    let zeros = Array2::<f64>::zeros((2, 2));
    assert_eq!(fault(&[(&zeros).into(), (&zeros).into()], Default::default()), Error::AllDead);
    let column_max = MatchOptions { method: Method::ColumnMax, ..Default::default() };
    assert!(fault(&[(&eye).into()], column_max).to_string().contains("one-to-one"));

    let tracks = context.track([&eye], &Default::default()).unwrap();
    let (narrow, complex) = (array![[1.0], [0.0]], eye.mapv(Complex64::from));
    let others: [&[Components]; 4] =
        [&[], &[(&narrow).into()], &[Components::cp([&eye, &eye])], &[(&complex).into()]];
    for steps in others {
        assert!(tracks.aligned_parts::<f64>(context, steps, TrackColumns::All).is_err());
    }
    for shape in [(2, 2, 2), (1, 3, 2), (1, 2, 1)] {
        let mut stack = Array3::<f64>::zeros(shape);
        let steps = [(&eye).into()];
        assert!(
            tracks.write_aligned(context, &steps, TrackColumns::All, stack.view_mut()).is_err()
        );
    }
}
