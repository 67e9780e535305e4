//! Fetching the next rows from memory while the tile works on the present ones.

use ndarray::{ArrayView2, Axis};

use crate::input::{Element, Matrix, with_view};
use crate::kernel::simd::prefetch;

const CACHE_LINE: usize = 64;

/// Starts to fetch the first few kilobytes of `values`. The CPU follows on by itself.
#[inline(always)]
pub(crate) fn fetch<T: bytemuck::Pod>(values: &[T]) {
    bytemuck::cast_slice::<T, u8>(values).iter().step_by(CACHE_LINE).take(64).for_each(prefetch);
}

/// Stretches of memory that will be read soon, last first.
#[derive(Default)]
pub(crate) struct Upcoming<'a> {
    runs: Vec<&'a [u8]>,
    lines_per_step: usize,
}

impl<'a> Upcoming<'a> {
    /// Spreads the fetching of `matrices` over this many calls of [`step`](Self::step).
    pub fn plan(&mut self, matrices: impl IntoIterator<Item = Matrix<'a>>, steps: usize) {
        self.runs.clear();
        for matrix in matrices {
            with_view!(matrix, |view| self.add(view));
        }
        self.runs.reverse();
        let lines: usize = self.runs.iter().map(|run| run.len().div_ceil(CACHE_LINE)).sum();
        self.lines_per_step = lines.div_ceil(steps);
    }

    fn add<T: Element>(&mut self, view: ArrayView2<'a, T>) {
        if let Some(values) = view.to_slice() {
            return self.runs.push(bytemuck::cast_slice(values));
        }
        let outer = Axis(usize::from(view.strides()[0] == 1));
        let runs =
            (0..view.len_of(outer)).map_while(|at| view.index_axis_move(outer, at).to_slice());
        self.runs.extend(runs.map(bytemuck::cast_slice::<T, u8>));
    }

    #[inline(always)]
    pub fn step(&mut self) {
        let mut budget = self.lines_per_step * CACHE_LINE;
        while budget > 0
            && let Some(run) = self.runs.pop()
        {
            let (now, later) = run.split_at(budget.min(run.len()));
            now.iter().step_by(CACHE_LINE).for_each(prefetch);
            budget -= now.len();
            self.runs.extend((!later.is_empty()).then_some(later));
        }
    }
}
