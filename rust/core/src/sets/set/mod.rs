//! Components ready to be compared.

mod pair;
mod weights;

pub(crate) use pair::{Comparison, SetPair, Subsets};
use serde::{Deserialize, Serialize};

use super::columns::Columns;
use super::long::LongColumns;
use super::magnitude::Magnitude;
use super::sparse::SparseColumns;
use super::storage::Storage;
use crate::error::{Error, Result};
use crate::input::{Components, Metric};
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, reserve, try_collect};

#[derive(Serialize, Deserialize)]
pub(crate) struct Set<'a> {
    /// The modes that are compared; a plain matrix has one. The first carries the signs or phases
    /// of any weights.
    pub modes: Vec<Columns<'a>>,
    /// The first of those as the caller gave it, if the weights have changed it.
    #[serde(skip)]
    first_mode_as_given: Option<Columns<'a>>,
    /// Skipped modes and weights, which count only towards a component's magnitude.
    others: Vec<Columns<'a>>,
    /// The components that take part, in ascending order: those that are not zero, or after
    /// [`keep_zeros`](Self::keep_zeros) all.
    pub live: Vec<usize>,
    pub complex: bool,
    /// Whether this is one matrix, neither centred nor ranked.
    is_plain: bool,
}

impl<'a> Set<'a> {
    /// With contiguous columns.
    pub fn new(
        context: Context,
        components: &Components<'a>,
        name: &'static str,
        complex: bool,
    ) -> Result<Self> {
        Self::stored_as(Storage::Contiguous, context, components, name, complex)
    }

    /// To be compared, sets must have one `storage`, or the two that [`Storage::of_pair`] gives.
    pub fn stored_as(
        storage: Storage,
        context: Context,
        components: &Components<'a>,
        name: &'static str,
        complex: bool,
    ) -> Result<Self> {
        let (mut modes, mut others) = (Vec::new(), Vec::new());
        for part in components.parts(name) {
            let complex = if part.compared { complex } else { part.matrix.is_complex() };
            let metric = if part.compared { components.metric } else { Metric::Cosine };
            let columns =
                Columns::new(context, part.matrix, (complex, metric), storage, part.place)?;
            let list = if part.compared { &mut modes } else { &mut others };
            reserve(list, 1)?;
            list.push(columns);
        }
        let is_live = |&at: &usize| modes.iter().chain(&others).all(|m| m.measures[at].scale > 0.0);
        let live = collect((0..components.count()).filter(is_live))?;
        if live.len() < components.count() {
            // So that a component that is dead in any array is packed as zeros.
            let dead = (0..components.count()).filter(|at| live.binary_search(at).is_err());
            dead.for_each(|at| modes[0].measures[at].scale = 0.0);
        }
        let weights = others.last().filter(|_| components.is_weighted());
        let first_mode_as_given = match weights {
            Some(weights) => weights::move_phases(weights, &mut modes[0])?,
            None => None,
        };
        Ok(Self {
            modes,
            first_mode_as_given,
            others,
            live,
            complex,
            is_plain: components.as_matrix().is_some() && components.metric == Metric::Cosine,
        })
    }

    /// With its zero components taking part, if it is to be matched `by_distance`.
    pub fn for_matching(mut self, by_distance: bool) -> Result<Self> {
        if by_distance {
            self.keep_zeros()?;
        }
        Ok(self)
    }

    pub fn of_columns(columns: Columns<'a>, complex: bool) -> Result<Self> {
        let live =
            collect((0..columns.measures.len()).filter(|&at| columns.measures[at].scale > 0.0))?;
        let (modes, others) = (vec![columns], Vec::new());
        Ok(Self { modes, first_mode_as_given: None, others, live, complex, is_plain: false })
    }

    pub fn is_long(&self) -> bool {
        self.modes[0].as_long().is_some()
    }

    pub fn is_sparse(&self) -> bool {
        self.modes[0].as_sparse().is_some()
    }

    pub fn long(&self) -> &LongColumns<'a> {
        self.modes[0].as_long().expect("the set is long")
    }

    pub fn sparse(&self) -> &SparseColumns {
        self.modes[0].as_sparse().expect("the set is sparse")
    }

    /// The same set, with a copy of any numbers that it has borrowed.
    pub fn into_owned(self) -> Result<Set<'static>> {
        let Self { modes, first_mode_as_given, others, live, complex, is_plain } = self;
        let owned = |modes: Vec<Columns>| try_collect(modes.into_iter().map(Columns::into_owned));
        let (modes, others) = (owned(modes)?, owned(others)?);
        let first_mode_as_given = first_mode_as_given.map(Columns::into_owned).transpose()?;
        Ok(Set { modes, first_mode_as_given, others, live, complex, is_plain })
    }

    /// Fails unless the two were prepared for one comparison.
    pub fn check_comparable(&self, other: &Set) -> Result<()> {
        let (own, others) = (self.modes.iter(), other.modes.iter());
        if self.complex == other.complex
            && own.map(|mode| mode.length).eq(others.map(|mode| mode.length))
        {
            return Ok(());
        }
        Err(Error::InvalidArgument(
            "the blocks must have the same rows, and both be real or complex".into(),
        ))
    }

    /// Lets the zero components take part. Under a distance they are points like any other.
    pub fn keep_zeros(&mut self) -> Result<()> {
        self.live = collect(0..self.count())?;
        Ok(())
    }

    /// Whether a component has no direction, and so no correlation with any other.
    #[inline]
    pub fn is_origin(&self, at: usize) -> bool {
        self.modes[0].measures[at].scale == 0.0
    }

    /// The number of components, dead ones included.
    pub fn count(&self) -> usize {
        self.modes[0].measures.len()
    }

    /// The real numbers in one component, over the compared modes.
    pub fn length(&self) -> usize {
        self.modes.iter().map(|mode| mode.length).sum()
    }

    /// Two components' keys differ by no more than the distance between them.
    pub fn key(&self, at: usize) -> f64 {
        self.modes.iter().map(|mode| mode.measures[at].key).sum::<f64>() / self.modes.len() as f64
    }

    /// A component's weight times the norms of all its modes.
    pub fn magnitude(&self, at: usize) -> Magnitude {
        if self.is_origin(at) {
            return Magnitude::ZERO;
        }
        let factors = self.modes.iter().chain(&self.others).map(|mode| mode.magnitude(at));
        factors.reduce(Magnitude::times).expect("there is a mode")
    }

    /// The columns, if a component is just one of them as the caller gave it.
    pub fn as_points(&self) -> Option<&Columns<'a>> {
        self.modes.first().filter(|_| self.is_plain)
    }

    /// Whether a component adds nothing to its model. A constant one is dead but not zero.
    pub fn is_zero(&self, at: usize) -> bool {
        self.modes.iter().chain(&self.others).any(|mode| mode.measures[at].norm == 0.0)
    }

    /// The modes that are compared, without the signs or phases of the weights.
    pub fn modes_as_given(&self) -> impl Iterator<Item = &Columns<'a>> {
        let first = self.first_mode_as_given.as_ref().unwrap_or(&self.modes[0]);
        std::iter::once(first).chain(&self.modes[1..])
    }

    /// The components that are dead, but not zero.
    pub fn constant(&self) -> impl Iterator<Item = usize> {
        self.dead().filter(|&at| !self.is_zero(at))
    }

    pub fn dead(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).filter(|&at| self.is_origin(at) && self.live.len() < self.count())
    }
}
