//! Following components along a sequence of sets, such as windows, sessions or ranks.
//!
//! [`Context::track_listed`] is the place to start reading. Each step's `link` to the one before needs no
//! other step, so threads share the links. Only numbering the tracks and carrying their signs
//! forward go step by step, and those read no column.

mod aligned;
mod link;
#[cfg(test)]
mod tests;

pub use aligned::TrackColumns;
use link::{Link, link_all};
use ndarray::Array2;

use crate::align::Alignment;
use crate::align::chain::ChainedColumn;
use crate::error::{Error, Result};
use crate::input::Components;
use crate::matching::options::MatchOptions;
use crate::runtime::context::Context;
use crate::runtime::memory::{filled, filled_table, reserve};

/// What [`track`](crate::track) finds. A *track* is a chain of partners through consecutive steps.
/// Tracks are numbered as they start, and within a step in the order of its components.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tracks {
    /// For each step, its live components in the order of their tracks.
    pub members: Vec<Vec<Member>>,
    /// For each track, the most similar track in the step before its first, or under a distance the
    /// nearest. There is none if that step does not exist, or has no live component.
    pub parents: Vec<Option<usize>>,
    /// For each track, the similarity of its first component to its parent's, or zero. It tells a
    /// component that has split off from one that is new.
    pub parent_similarities: Vec<f64>,
    /// For each step, what puts its components in the order of its members, with their signs.
    alignments: Vec<Alignment>,
}

/// One step of one track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// The number of the track.
    pub track: usize,
    /// Which of the step's components it is.
    pub component: usize,
    /// The similarity to the track's component in the step before, or zero where the track starts.
    pub similarity: f64,
}

impl Context<'_> {
    /// [`track`](crate::track) for a list of steps, which is not copied.
    #[doc(hidden)]
    pub fn track_listed(self, steps: &[Components], options: &MatchOptions) -> Result<Tracks> {
        options.check_one_to_one()?;
        options.rule()?;
        let mut tracks = Tracks::default();
        reserve(&mut tracks.members, steps.len())?;
        reserve(&mut tracks.alignments, steps.len())?;
        for (step, link) in steps.iter().zip(link_all(self, steps, options)?) {
            tracks.push(step, link)?;
        }
        if tracks.count() == 0 { Err(Error::AllDead) } else { Ok(tracks) }
    }
}

impl Tracks {
    /// The number of tracks.
    ///
    /// ```
    /// let eye = ndarray::Array2::<f64>::eye(3);
    /// let tracks = corrindex::track([&eye], &Default::default())?;
    /// assert_eq!(tracks.count(), 3);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    pub fn count(&self) -> usize {
        self.parents.len()
    }

    /// For each step and each track, which of the step's components the track is. See
    /// [`track`](crate::track) for an example.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn partners(&self) -> Result<Array2<Option<usize>>> {
        self.table(None, |member| Some(member.component))
    }

    /// For each step and each track, the similarity to the track's component in the step before. It
    /// is zero where either is absent.
    ///
    /// ```
    /// let step = ndarray::array![[2.0]];
    /// let tracks = corrindex::track([&step, &step], &Default::default())?;
    /// assert_eq!(tracks.similarities()?, ndarray::array![[0.0], [1.0]]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If memory runs out.
    pub fn similarities(&self) -> Result<Array2<f64>> {
        self.table(0.0, |member| member.similarity)
    }

    fn table<T: Clone>(&self, absent: T, value: impl Fn(&Member) -> T) -> Result<Array2<T>> {
        let shape = (self.members.len(), self.count());
        let cells = filled_table(absent, shape.0, shape.1)?;
        let mut table = Array2::from_shape_vec(shape, cells).expect("the sizes agree");
        for (step, members) in self.members.iter().enumerate() {
            members.iter().for_each(|member| table[[step, member.track]] = value(member));
        }
        Ok(table)
    }

    /// Adds a `step`, which has this `link` to the latest one.
    fn push(&mut self, step: &Components, link: Link) -> Result<()> {
        let earlier = self.members.last().map_or(&[][..], Vec::as_slice);
        // The link's first columns face the components of the step before, and the new ones follow.
        let sources = link.alignment.sources();
        let first_new = sources.len() - link.parents.len();

        let mut members = Vec::new();
        let mut columns = Vec::new();
        reserve(&mut members, sources.len())?;
        reserve(&mut columns, sources.len())?;
        let mut track_of = filled(0, first_new)?;
        for (place, member) in earlier.iter().enumerate() {
            track_of[member.component] = member.track;
            if let Some(component) = sources[member.component] {
                let similarity = link.similarities[member.component];
                members.push(Member { track: member.track, component, similarity });
                columns.push(ChainedColumn { column: member.component, follows: Some(place) });
            }
        }

        reserve(&mut self.parents, link.parents.len())?;
        reserve(&mut self.parent_similarities, link.parents.len())?;
        for (column, parent) in (first_new..).zip(link.parents) {
            let component = sources[column].expect("a new component has a source");
            members.push(Member { track: self.parents.len(), component, similarity: 0.0 });
            columns.push(ChainedColumn { column, follows: None });
            self.parents.push(parent.map(|parent| track_of[parent.component]));
            self.parent_similarities.push(parent.map_or(0.0, |parent| parent.similarity));
        }

        let alignment = link.alignment.chained(step, self.alignments.last(), &columns)?;
        self.alignments.push(alignment);
        self.members.push(members);
        Ok(())
    }
}
