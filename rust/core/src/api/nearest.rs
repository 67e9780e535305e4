//! Each component's most similar partner.

use super::index::find_bests;
use crate::error::Result;
use crate::input::Components;
use crate::product::similarity::Sign;
use crate::reduce::best::{Best, Bests};
use crate::runtime::context::Context;
use crate::runtime::memory::collect;

/// The most similar component of the other set.
#[derive(Clone, Copy, Debug, PartialEq)]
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
pub struct Nearest {
    /// For each component of `a`, its partner in `b`.
    pub a_to_b: Vec<Option<Partner>>,
    /// For each component of `b`, its partner in `a`.
    pub b_to_a: Vec<Option<Partner>>,
}

/// Each component's most similar partner in the other set. Partners may repeat.
///
/// ```
/// use corrindex::{Partner, Sign, nearest};
/// use ndarray::array;
///
/// let a = array![[1.0, 0.0], [0.0, 1.0]];
/// let b = array![[0.0, -2.0], [3.0, 0.0]];
/// let found = nearest(&a, &b, Sign::Ignored)?;
/// assert_eq!(found.a_to_b[0], Some(Partner { index: 1, similarity: 1.0, gap: 0.0 }));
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
    pub(crate) fn of(bests: &Bests) -> Result<Self> {
        let partner = |best: &Best| {
            best.is_some().then(|| Partner {
                index: best.partner,
                similarity: (1.0 - best.gap).max(-1.0),
                gap: best.gap,
            })
        };
        let a_to_b = collect(bests.rows.iter().map(partner))?;
        Ok(Self { a_to_b, b_to_a: collect(bests.columns.iter().map(partner))? })
    }
}
