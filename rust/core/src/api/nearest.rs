//! Each component's most similar partner.

use super::index::find_bests;
use crate::error::Result;
use crate::input::Components;
use crate::matching::result::similarity_of;
use crate::product::similarity::Sign;
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::runtime::sum::sum_of;

/// The most similar component of the other set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Partner {
    /// Its index; the lowest, if several are tied.
    pub index: usize,
    /// The similarity to it.
    pub similarity: f64,
    /// One minus that, accurate near zero.
    pub gap: f64,
}

/// What [`nearest`] finds. A component has no partner if it, or the whole other set, is zero.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Nearest {
    /// For each component of `a`, its partner in `b`.
    pub a_to_b: Vec<Option<Partner>>,
    /// For each component of `b`, its partner in `a`.
    pub b_to_a: Vec<Option<Partner>>,
}

/// Each component's most similar partner in the other set. Partners may repeat.
///
/// ```
/// use corrindex::{Sign, nearest};
/// use ndarray::array;
///
/// let a = array![[1.0, 0.0], [0.0, 1.0]];
/// let b = array![[0.0, -2.0], [3.0, 0.0]];
/// let found = nearest(&a, &b, Sign::Ignored)?;
/// assert_eq!(found.a_to_b[0].map(|partner| (partner.index, partner.similarity)), Some((1, 1.0)));
/// # Ok::<(), corrindex::Error>(())
/// ```
///
/// # Errors
/// Those of [`corr_index`](crate::corr_index).
pub fn nearest<'a>(
    a: impl Into<Components<'a>>,
    b: impl Into<Components<'a>>,
    sign: Sign,
) -> Result<Nearest> {
    Context::new()?.nearest(a, b, sign)
}

impl Context<'_> {
    /// See [`nearest`].
    pub fn nearest<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        sign: Sign,
    ) -> Result<Nearest> {
        Nearest::of(&find_bests(self, &a.into(), &b.into(), sign)?)
    }
}

impl Nearest {
    /// The mean gap of the components that have a partner, or 1 if none has. Where signs were
    /// ignored, that is [`corr_index`](crate::corr_index).
    ///
    /// ```
    /// let (a, b) = (ndarray::Array2::<f64>::eye(2), ndarray::array![[1.0, 1.0], [0.0, 0.0]]);
    /// assert_eq!(corrindex::nearest(&a, &b, Default::default())?.mean_gap(), 0.25);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn mean_gap(&self) -> f64 {
        let gap = |best: &Option<Partner>| best.map_or(0.0, |partner| partner.gap);
        match self.a_to_b.iter().chain(&self.b_to_a).flatten().count() {
            0 => 1.0,
            live => (sum_of(&self.a_to_b, &gap) + sum_of(&self.b_to_a, &gap)) / live as f64,
        }
    }

    pub(crate) fn of(bests: &Bests) -> Result<Self> {
        let partner = |best: &Best| {
            best.is_some().then(|| Partner {
                index: best.partner,
                similarity: similarity_of(best.gap),
                gap: best.gap,
            })
        };
        let a_to_b = collect(bests.rows.iter().map(partner))?;
        Ok(Self { a_to_b, b_to_a: collect(bests.columns.iter().map(partner))? })
    }
}
