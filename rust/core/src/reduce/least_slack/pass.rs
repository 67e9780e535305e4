//! What a pass is asked to do.

use super::shortlist::Shortlist;
use crate::assign::Ties;
use crate::error::Result;
use crate::product::reduction::Placement;
use crate::product::screen::precision::Precision;
use crate::product::side::Side;
use crate::runtime::memory::{collect, filled};
use crate::tuning;

/// A row or a column of a pass.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Member {
    /// Its number among the live components of its set.
    pub index: usize,
    pub dual: f64,
    /// Only lower slacks are listed.
    pub ceiling: f64,
}

impl Member {
    /// One that wants a list.
    pub fn listed(index: usize, dual: f64) -> Self {
        Self { index, dual, ceiling: f64::INFINITY }
    }

    /// One that is only there for the lists of the other side.
    pub fn unlisted(index: usize, dual: f64) -> Self {
        Self { index, dual, ceiling: f64::NEG_INFINITY }
    }

    pub fn wants_list(&self) -> bool {
        self.ceiling > f64::NEG_INFINITY
    }
}

#[derive(Clone)]
#[cfg_attr(feature = "distributed", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Pass {
    /// The rows and the columns, each in ascending order.
    pub sides: [Vec<Member>; 2],
    /// The most partners in a list.
    pub length: usize,
    /// The screen, or `None` for exact costs.
    pub precision: Option<Precision>,
    pub ties: Ties,
}

impl Pass {
    pub fn pairs(&self) -> f64 {
        self.sides[0].len() as f64 * self.sides[1].len() as f64
    }

    /// How many rows and columns want lists.
    pub fn lists(&self) -> usize {
        self.sides.iter().flatten().filter(|member| member.wants_list()).count()
    }

    /// An empty list for each row and for each column.
    pub fn empty_lists(&self) -> Result<Shortlists> {
        let of =
            |side: &[Member]| collect(side.iter().map(|member| Shortlist::under(member.ceiling)));
        Ok([of(&self.sides[0])?, of(&self.sides[1])?])
    }
}

/// The lists of a pass's rows and of its columns, in their order.
pub(crate) type Shortlists = [Vec<Shortlist>; 2];

/// The members of a pass, by their components' indices in the sets, which is how a block names them.
pub(super) struct Members {
    sides: [Vec<Member>; 2],
    length: usize,
}

impl Members {
    /// `components` are those of the pass's rows and of its columns.
    pub fn new(pass: &Pass, components: [&[usize]; 2]) -> Result<Self> {
        let by_component = |side: usize| -> Result<_> {
            let count = components[side].last().map_or(0, |last| last + 1);
            let mut members = filled(Member::unlisted(0, 0.0), count)?;
            components[side]
                .iter()
                .zip(&pass.sides[side])
                .for_each(|(&at, &member)| members[at] = member);
            Ok(members)
        };
        Ok(Self { sides: [by_component(0)?, by_component(1)?], length: pass.length })
    }

    #[inline(always)]
    pub fn get(&self, side: Side, component: usize) -> Member {
        self.sides[side as usize][component]
    }

    /// How many partners the lists of a block's rows keep so far, and those of its columns.
    pub fn lengths(&self, block: Placement) -> [usize; 2] {
        block.met.map(|share| tuning::length_so_far(self.length, share))
    }
}
