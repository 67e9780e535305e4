//! The integer product, keeping only each component's two highest intervals.
//!
//! This takes no branch and no list. It is enough wherever the margin is narrow beside the lead
//! of the best partner, as it mostly is in 16 bits.

use std::array::from_fn;
use std::sync::Mutex;

use super::candidates::{Candidate, rescore};
use crate::error::Result;
use crate::kernel::simd::{Floats, SINGLES, Simd, Singles, Vector, dispatch};
use crate::kernel::tile::Sink;
use crate::runtime::context::{Context, Stage, lock, spans};
use crate::runtime::memory::{Buffer, collect, filled};
use crate::search::screen::blocks::block_shape;
use crate::search::screen::bound::{Form, intervals};
use crate::search::screen::pair::QuantisedPair;
use crate::search::screen::quantise::{Quantised, Role, Window};
use crate::sets::best::{Best, Bests};

/// The tops of a component's two highest intervals, and where the higher is among the other components.
#[derive(Clone, Copy)]
struct Leader {
    first: f32,
    second: f32,
    place: usize,
}

impl Leader {
    const NONE: Self = Self { first: f32::NEG_INFINITY, second: f32::NEG_INFINITY, place: 0 };

    /// The order of joining matters only if the two tops are equal, which settles nothing.
    fn join(&mut self, other: Self) {
        self.second = self.second.max(other.second).max(self.first.min(other.first));
        if other.first > self.first {
            (self.first, self.place) = (other.first, other.place);
        }
    }
}

impl QuantisedPair<'_> {
    /// Writes into `bests` the best partner of each open component that has only one possible one.
    pub fn settle_leaders(&self, context: Context, bests: &mut Bests) -> Result<()> {
        let [of_rows, of_columns] =
            find(context.phase(0.0, 0.9), self.form(), &self.rows, &self.columns)?;
        self.rescore_leaders(context.phase(0.9, 0.95), Role::Rows, &of_rows, &[], &mut bests.rows)?;
        self.rescore_leaders(
            context.phase(0.95, 1.0),
            Role::Columns,
            &of_columns,
            &bests.rows,
            &mut bests.columns,
        )
    }

    fn rescore_leaders(
        &self,
        context: Context,
        role: Role,
        leaders: &[Leader],
        known: &[Best],
        bests: &mut [Best],
    ) -> Result<()> {
        let (sets, partners) = (self.seen_from(role), &self.operand(role.other()).components);
        let components = self.operand(role).components.iter().copied().zip(leaders);
        let leaders = collect(components.filter(|&(component, _)| !bests[component].is_some()))?;
        let outcomes = context.map(
            &leaders,
            sets.gap_nanoseconds(),
            |(): &mut (), &(component, leader)| {
                let candidate =
                    Candidate { partner: partners[leader.place] as u32, upper: leader.first };
                let cutoff = leader.second.next_up();
                Ok(rescore(context.backend, sets, component, (&[candidate], cutoff), known))
            },
        )?;
        for ((component, _), outcome) in leaders.into_iter().zip(outcomes) {
            if outcome.is_settled() {
                bests[component] = outcome.best;
            }
        }
        Ok(())
    }
}

/// The leaders of all the rows, and of all the columns.
fn find(
    context: Context,
    form: Form,
    rows: &Quantised,
    columns: &Quantised,
) -> Result<[Vec<Leader>; 2]> {
    context.note(Stage::TopTwo);
    let counts = (rows.components.len(), columns.components.len());
    let (context, (height, width)) = block_shape(context, rows, counts, None);
    let found = Mutex::new([filled(Leader::NONE, counts.0)?, filled(Leader::NONE, counts.1)?]);
    let (strips, bands) = (spans(counts.0, height), spans(counts.1, width));
    context.for_each(0..strips.len() * bands.len(), |memory: &mut Buffer<Lanes>, at| {
        let strip = strips.clone().nth(at / bands.len()).expect("it is in range");
        let band = bands.clone().nth(at % bands.len()).expect("it is in range");
        let (left, right) = (rows.window(strip.clone(), None), columns.window(band.clone(), None));
        let lanes = memory.reuse(strip.len() + right.panels())?;
        lanes.fill([[f32::NEG_INFINITY; SINGLES]; 3]);
        let (of_rows, of_columns) = lanes.split_at_mut(strip.len());
        let mut race = Race { form, left, right, width: band.len(), of_rows, of_columns };
        dispatch!(context.backend, |simd| left.multiply(simd, right, &mut race));

        let [rows, columns] = &mut *lock(&found);
        dispatch!(context.backend, |simd| {
            for (leader, lanes) in rows[strip.clone()].iter_mut().zip(&*race.of_rows) {
                leader.join(across_lanes(simd, lanes, band.start));
            }
        });
        for (at, leader) in columns[band].iter_mut().enumerate() {
            let [first, second, place] =
                race.of_columns[at / SINGLES].each_ref().map(|x| x[at % SINGLES]);
            leader.join(Leader { first, second, place: strip.start + place as usize });
        }
        Ok(())
    })?;
    Ok(std::mem::take(&mut *lock(&found)))
}

/// The fields of a [`Leader`] for each lane. A place is a float, so that vectors can select it.
type Lanes = [Singles; 3];

#[inline(always)]
fn enter<S: Simd>(
    [first, second, places]: [S::F32; 3],
    upper: S::F32,
    place: S::F32,
) -> [S::F32; 3] {
    [first.max(upper), second.max(first.min(upper)), first.if_less(upper, place, places)]
}

/// A row's leader, from those of its lanes, whose places are panels of a band.
#[inline(always)]
fn across_lanes<S: Simd>(simd: S, &[mut firsts, seconds, panels]: &Lanes, band: usize) -> Leader {
    let first = highest(firsts);
    let lane = simd.singles(firsts).at_least(simd.single(first)).trailing_zeros() as usize;
    firsts = from_fn(|at| if at == lane { seconds[at] } else { firsts[at] });
    Leader { first, second: highest(firsts), place: band + panels[lane] as usize * SINGLES + lane }
}

#[inline(always)]
fn highest(mut lanes: Singles) -> f32 {
    for half in [8, 4, 2, 1] {
        for at in 0..half {
            lanes[at] = if lanes[at] > lanes[at + half] { lanes[at] } else { lanes[at + half] };
        }
    }
    lanes[0]
}

/// The leaders within one block.
struct Race<'a> {
    form: Form,
    left: Window<'a>,
    right: Window<'a>,
    /// The columns, without spare lanes.
    width: usize,
    /// For each row, with a lane for each lane of the column panels.
    of_rows: &'a mut [Lanes],
    /// For each column panel.
    of_columns: &'a mut [Lanes],
}

impl Race<'_> {
    #[inline(always)]
    fn offer<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        form: Form,
        (lane, panel): (usize, usize),
        sums: [S::I32; ROWS],
    ) {
        let (lanes, first) = (form.lanes(), lane % SINGLES / ROWS * ROWS);
        let (row_terms, column_terms) = (self.left.terms(lane / SINGLES), self.right.terms(panel));
        // A spare lane repeats the last column, and would pass for its runner-up.
        let (used, infinity) = (simd.single((self.width - panel * SINGLES) as f32), f32::INFINITY);
        let numbers = simd.singles(from_fn(|lane| lane as f32));
        let cap = numbers.if_less(used, simd.single(infinity), simd.single(-infinity));

        let (panel_place, mut place) =
            (simd.single(panel as f32), simd.single((lane / lanes) as f32));
        let mut column = load(simd, &self.of_columns[panel]);
        for at in 0..ROWS / lanes {
            if let Some(row) = self.of_rows.get_mut(lane / lanes + at) {
                let terms = (row_terms, first + at * lanes);
                let pairs = intervals(simd, form, terms, column_terms, &sums[at * lanes..]);
                let upper = pairs.centre + pairs.margin;
                *row = store::<S>(enter::<S>(load(simd, row), upper.min(cap), panel_place));
                (column, place) = (enter::<S>(column, upper, place), place + simd.single(1.0));
            }
        }
        self.of_columns[panel] = store::<S>(column);
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, &[a, b, c]: &Lanes) -> [S::F32; 3] {
    [simd.singles(a), simd.singles(b), simd.singles(c)]
}

#[inline(always)]
fn store<S: Simd>([a, b, c]: [S::F32; 3]) -> Lanes {
    [a.lanes(), b.lanes(), c.lanes()]
}

impl<S: Simd> Sink<S, S::I32> for Race<'_> {
    #[inline(always)]
    fn take<const ROWS: usize>(&mut self, simd: S, row: usize, panel: usize, sums: [S::I32; ROWS]) {
        // One arm each, so that the intervals are compiled for a known form.
        match self.form {
            Form::RealPart => self.offer(simd, Form::RealPart, (row, panel), sums),
            Form::Absolute => self.offer(simd, Form::Absolute, (row, panel), sums),
            Form::Modulus => self.offer(simd, Form::Modulus, (row, panel), sums),
        }
    }
}
