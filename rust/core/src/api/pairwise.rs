//! One measure over many pairs of runs, each of which is prepared once.

use super::index::index_of;
use crate::error::{Error, Result};
use crate::input::batch_pair::for_each_range;
use crate::input::{Components, check_shapes};
use crate::matching::{MatchOptions, match_sets};
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{filled, try_collect};
use crate::search::dense::Sweep;
use crate::search::plan::Goal;
use crate::search::{refine_all, search_sets};
use crate::sets::best::{Bests, Sign};
use crate::sets::packed::{Packed, product_nanoseconds};
use crate::sets::set::{Set, SetPair};
use crate::sets::storage::Storage;

/// Runs of up to this many live components are packed once, too.
const MOST_PACKED: usize = 128;

/// What [`Context::pairwise`] computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairwise {
    /// [`corr_index`](crate::corr_index).
    CorrIndex,
    /// The [`score`](crate::Match::score) of the optimal matching.
    Score,
}

impl Context<'_> {
    /// The `measure` of each of `pairs`, which are indices into `runs`.
    ///
    /// ```
    /// use corrindex::{Context, Pairwise};
    /// use ndarray::array;
    ///
    /// let runs = [array![[1.0], [0.0]], array![[-2.0], [0.0]], array![[0.0], [1.0]]];
    /// let runs = runs.each_ref().map(Into::into);
    /// assert_eq!(Context::new()?.pairwise(&runs, &[(0, 1), (0, 2)], Pairwise::Score)?, [1.0, 0.0]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`corr_index`](crate::corr_index), within an [`Error::InRuns`].
    pub fn pairwise(
        self,
        runs: &[Components],
        pairs: &[(usize, usize)],
        measure: Pairwise,
    ) -> Result<Vec<f64>> {
        if pairs.iter().any(|&(a, b)| a.max(b) >= runs.len()) {
            return Err(Error::InvalidArgument(format!(
                "a pair is not among the {} runs",
                runs.len()
            )));
        }
        let complex = runs.iter().any(Components::is_complex);
        let storage = Storage::of(self, runs.iter());
        let prepare = |(at, run): (usize, _)| {
            let prepared = check_shapes(&runs[0], run)
                .and_then(|()| Run::new(self.without_progress(), run, (storage, complex), measure));
            prepared.map_err(|error| error.in_runs(0, at))
        };
        let runs = try_collect(runs.iter().enumerate().map(prepare))?;
        let Some(widest) = runs.iter().map(|run| &run.set).max_by_key(|set| set.live.len()) else {
            return Ok(Vec::new());
        };
        let each = 1000.0
            + product_nanoseconds(self.backend, widest, widest.live.len(), widest.live.len());
        let mut values = filled(0.0, pairs.len())?;
        for_each_range(
            self,
            (pairs.len(), each),
            &mut values,
            |scratch, context, range, values| {
                for (&(a, b), value) in pairs[range].iter().zip(values) {
                    *value = compare(context, &runs, (a, b), measure, scratch)
                        .map_err(|error| error.in_runs(a, b))?;
                }
                Ok(())
            },
        )?;
        Ok(values)
    }
}

struct Run<'a> {
    set: Set<'a>,
    packed: Option<Packed>,
}

impl<'a> Run<'a> {
    fn new(
        context: Context,
        run: &Components<'a>,
        (storage, complex): (Storage, bool),
        measure: Pairwise,
    ) -> Result<Self> {
        let set = Set::stored_as(storage, context, run, "B", complex)?;
        let is_packed = measure == Pairwise::CorrIndex
            && storage == Storage::Contiguous
            && (1..=MOST_PACKED).contains(&set.live.len());
        let packed = is_packed.then(|| Packed::columns(context, &set, &set.live)).transpose()?;
        Ok(Self { set, packed })
    }
}

/// `loaded` is the run whose rows `sweep` holds.
fn compare(
    context: Context,
    runs: &[Run],
    (first, second): (usize, usize),
    measure: Pairwise,
    (sweep, loaded): &mut (Sweep, Option<usize>),
) -> Result<f64> {
    let (a, b) = (&runs[first].set, &runs[second].set);
    let sets = SetPair { rows: a, columns: b, sign: Sign::Ignored };
    match (&runs[first].packed, &runs[second].packed) {
        _ if a.live.is_empty() && b.live.is_empty() => Err(Error::AllDead),
        _ if measure == Pairwise::Score => {
            Ok(match_sets(context, a, b, &MatchOptions::default())?.score)
        }
        (Some(_), Some(columns)) => {
            context.note(Stage::PackedRuns);
            if loaded.replace(first) != Some(first) {
                sweep.load(context, a, &a.live)?;
            }
            let found = sweep.run(context, sets.sign, &a.live, (columns, &b.live))?;
            let mut bests = Bests::none(a.count(), b.count())?;
            bests.record((&a.live, &b.live), found);
            refine_all(context, sets, &mut bests)?;
            Ok(index_of(&bests))
        }
        _ => Ok(index_of(&search_sets(context, sets, Goal::Speed)?)),
    }
}
