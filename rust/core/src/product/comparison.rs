//! Reading the sets of a call, in the storage that suits them.

use super::by_mode::{ByModeProduct, ByModeSet};
use super::dense::DenseProduct;
use super::dense::set::DenseSet;
use super::in_place::InPlaceProduct;
use super::in_place::matrices::{ReadOnce, read_once};
use super::long::LongProduct;
use super::long::set::LongSet;
use super::multiply::Held;
use super::set::{Reading, Set, Zeros};
use super::sparse::SparseProduct;
use super::sparse::set::SparseSet;
use super::storage::{
    Question, Storage, band_height, band_height_if_long, is_small_product, multiplies_in_place,
};
use crate::error::{Error, Result};
use crate::input::{Components, Metric, Numbers, check_shapes};
use crate::runtime::context::Context;
use crate::runtime::memory::try_collect;
use crate::tuning::MOST_COMPONENTS_KEPT_PACKED;

/// Two sets that have been read and are ready to be multiplied. It owns what a
/// [`Product`](super::Product) looks at.
pub(crate) struct Comparison<'a>(pub(super) Multiplier<'a>);

/// One variant for each way to multiply.
#[allow(clippy::large_enum_variant, reason = "a call has one, and a box would slow a tiny call")]
pub(super) enum Multiplier<'a> {
    InPlace(InPlaceProduct<'a>),
    Dense(DenseProduct<'a>),
    Long(LongProduct<'a>),
    Sparse(SparseProduct<'a>),
    ByMode(ByModeProduct<'a>),
}

impl<'a> Comparison<'a> {
    /// Reads two sets, whose shapes must have been checked. They may both be all dead.
    pub fn new(
        context: Context,
        a: &'a Components<'a>,
        b: &'a Components<'a>,
        zeros: Zeros,
    ) -> Result<Self> {
        if let Some(comparison) = Self::in_one_read(context, a, b, zeros)? {
            return Ok(comparison);
        }
        Self::measured(context, a, b, zeros)
    }

    /// Like [`new`](Self::new), if nothing but each component's best partner will be asked for.
    pub fn for_best_partners(
        context: Context,
        a: &'a Components<'a>,
        b: &'a Components<'a>,
    ) -> Result<Self> {
        let (counts, complex) = ((a.count(), b.count()), a.is_complex() || b.is_complex());
        // A centred copy takes as long as the screen would save, and CP models are never screened.
        if let (Some(matrix), Metric::Cosine) = (a.as_matrix(), a.metric)
            && !is_small_product(context, matrix.dim().0, counts, complex, Question::BestPartners)
        {
            return Self::measured(context, a, b, Zeros::Dead);
        }
        Self::new(context, a, b, Zeros::Dead)
    }

    /// The sets are only measured now. They are multiplied when a reduction asks.
    fn measured(
        context: Context,
        a: &Components<'a>,
        b: &Components<'a>,
        zeros: Zeros,
    ) -> Result<Self> {
        let storages = Storage::of_pair(context, a, b);
        Self::stored_as(storages, context, [a, b], Reading::of_pair(a, b, zeros))
    }

    /// Like [`new`](Self::new), for matrices whose [centres](super::Product::centres) are needed.
    pub fn keeping_centres(
        context: Context,
        a: &Components<'a>,
        b: &Components<'a>,
    ) -> Result<Self> {
        let storages = match Storage::of_pair(context, a, b) {
            keeps @ [Storage::Long(_) | Storage::LongSparse(_) | Storage::Sparse, _] => keeps,
            _ => [Storage::Long(band_height(context, a.count() + b.count())); 2],
        };
        Self::stored_as(storages, context, [a, b], Reading::of_pair(a, b, Zeros::Dead))
    }

    /// For the blocks of a cluster, which are read once and then sent between workers.
    pub fn of_dense(a: &'a DenseSet<'a>, b: &'a DenseSet<'a>) -> Self {
        Self(Multiplier::Dense(DenseProduct::new([Held::Shared(a), Held::Shared(b)])))
    }

    /// The comparison of a few dense columns, which needs only one read. It is `None` for any other
    /// sets, and if a column turns out to need more care.
    pub fn in_one_read(
        context: Context,
        a: &'a Components<'a>,
        b: &'a Components<'a>,
        zeros: Zeros,
    ) -> Result<Option<Self>> {
        if !multiplies_in_place(context, a, b) {
            return Ok(None);
        }
        let (context, sets, readings) =
            (context.phase(0.0, 0.9), [a, b], Reading::of_pair(a, b, zeros));
        let Some(height) = band_height_if_long(context, a, b) else {
            let product = InPlaceProduct::new(context, sets, readings)?;
            return Ok(product.map(|product| Self(Multiplier::InPlace(product))));
        };
        // Long columns are not copied even if some pairs are close. Those are compared in bands.
        let Some(found) = read_matrices_once(context, sets, readings[0].complex)? else {
            return Ok(None);
        };
        let ReadOnce { correlations, measures: [of_a, of_b], centres: [centres_a, centres_b] } =
            found;
        let sets = [
            LongSet::measured(context, a, readings[0], height, of_a, centres_a)?,
            LongSet::measured(context, b, readings[1], height, of_b, centres_b)?,
        ];
        Ok(Some(Self(Multiplier::Long(LongProduct::new(
            sets.map(Held::Owned),
            Some(correlations),
        )))))
    }

    fn stored_as(
        storages: [Storage; 2],
        context: Context,
        [a, b]: [&Components<'a>; 2],
        readings: [Reading; 2],
    ) -> Result<Self> {
        let first = Prepared::new(context.phase(0.0, 0.05), storages[0], a, readings[0])?;
        let second = Prepared::new(context.phase(0.05, 0.1), storages[1], b, readings[1])?;
        Ok(Self(match (first, second) {
            (Prepared::Dense(a), Prepared::Dense(b)) => {
                Multiplier::Dense(DenseProduct::new([a, b].map(Held::Owned)))
            }
            (Prepared::Long(a), Prepared::Long(b)) => {
                Multiplier::Long(LongProduct::new([a, b].map(Held::Owned), None))
            }
            (Prepared::Sparse(a), Prepared::Sparse(b)) => {
                Multiplier::Sparse(SparseProduct::new([a, b].map(Held::Owned)))
            }
            (Prepared::ByMode(a), Prepared::ByMode(b)) => {
                Multiplier::ByMode(ByModeProduct::new([a, b].map(Held::Owned)))
            }
            // This names every storage, so that a new one does not compile without its arm.
            (
                Prepared::Dense(_) | Prepared::Long(_) | Prepared::Sparse(_) | Prepared::ByMode(_),
                _,
            ) => {
                unreachable!("the storages of a pair are chosen together")
            }
        }))
    }
}

/// [`read_once`], if both sets are dense matrices.
fn read_matrices_once(
    context: Context,
    [a, b]: [&Components; 2],
    complex: bool,
) -> Result<Option<ReadOnce>> {
    match (a.as_matrix(), b.as_matrix()) {
        (Some(Numbers::Dense(first)), Some(Numbers::Dense(second))) => {
            read_once(context, [first, second], complex, a.metric)
        }
        _ => Ok(None),
    }
}

/// One set in some [`Storage`].
enum Prepared<'a> {
    Dense(DenseSet<'a>),
    Long(LongSet<'a>),
    Sparse(SparseSet),
    ByMode(ByModeSet<'a>),
}

impl<'a> Prepared<'a> {
    fn new(
        context: Context,
        storage: Storage,
        set: &Components<'a>,
        reading: Reading,
    ) -> Result<Self> {
        match storage {
            Storage::Contiguous => DenseSet::new(context, set, reading).map(Self::Dense),
            Storage::Long(height) => LongSet::new(context, set, reading, height).map(Self::Long),
            Storage::LongSparse(height) => {
                LongSet::with_non_zeros(context, set, reading, height).map(Self::Long)
            }
            Storage::Sparse => SparseSet::new(context, set, reading).map(Self::Sparse),
            Storage::ByMode(modes) => {
                ByModeSet::new(context, set, reading, modes).map(Self::ByMode)
            }
        }
    }
}

/// Reads sets in one storage, so that any two of them can be compared.
#[derive(Clone, Copy)]
pub(crate) struct Preparer {
    storage: Storage,
    complex: bool,
    zeros: Zeros,
}

impl Preparer {
    /// For these `sets`, whose shapes must have been checked, and any others of their form.
    pub fn for_sets(context: Context, sets: &[Components], zeros: Zeros) -> Self {
        let complex = sets.iter().any(Components::is_complex);
        Self { storage: Storage::of(context, sets.iter()), complex, zeros }
    }

    /// Reads a `set`, which errors call by its `name`.
    pub fn prepare<'a>(
        self,
        context: Context,
        set: &Components<'a>,
        name: &'static str,
    ) -> Result<PreparedSet<'a>> {
        let reading = Reading { name, complex: self.complex, zeros: self.zeros };
        let stored = Prepared::new(context, self.storage, set, reading)?;
        Ok(PreparedSet { components: set.clone(), stored })
    }
}

/// A set that a [`Preparer`] has read. It dereferences to the [`Set`] that describes it.
pub(crate) struct PreparedSet<'a> {
    components: Components<'a>,
    stored: Prepared<'a>,
}

impl PreparedSet<'_> {
    /// The same set, after any work that would otherwise be done again in each product.
    pub fn for_many_products(mut self, context: Context) -> Result<Self> {
        if let Prepared::Dense(set) = &mut self.stored
            && (1..=MOST_COMPONENTS_KEPT_PACKED).contains(&set.live.len())
        {
            set.keep_packed(context)?;
        }
        Ok(self)
    }

    /// The comparison with another set from the same [`Preparer`].
    pub fn compare<'s>(
        &'s self,
        context: Context,
        other: &'s PreparedSet,
    ) -> Result<Comparison<'s>> {
        let matrices = [&self.components, &other.components];
        if let (Prepared::Long(a), Prepared::Long(b)) = (&self.stored, &other.stored)
            && multiplies_in_place(context, matrices[0], matrices[1])
        {
            let stored = read_matrices_once(context, matrices, a.complex)?;
            let stored = stored.map(|found| found.correlations);
            let product = LongProduct::new([a, b].map(Held::Shared), stored);
            return Ok(Comparison(Multiplier::Long(product)));
        }
        Ok(self.compare_chosen_pairs(other))
    }

    /// Like [`compare`](Self::compare), but nothing is multiplied until it is asked for.
    pub fn compare_chosen_pairs<'s>(&'s self, other: &'s PreparedSet) -> Comparison<'s> {
        Comparison(match (&self.stored, &other.stored) {
            (Prepared::Dense(a), Prepared::Dense(b)) => return Comparison::of_dense(a, b),
            (Prepared::Long(a), Prepared::Long(b)) => {
                Multiplier::Long(LongProduct::new([a, b].map(Held::Shared), None))
            }
            (Prepared::Sparse(a), Prepared::Sparse(b)) => {
                Multiplier::Sparse(SparseProduct::new([a, b].map(Held::Shared)))
            }
            (Prepared::ByMode(a), Prepared::ByMode(b)) => {
                Multiplier::ByMode(ByModeProduct::new([a, b].map(Held::Shared)))
            }
            (
                Prepared::Dense(_) | Prepared::Long(_) | Prepared::Sparse(_) | Prepared::ByMode(_),
                _,
            ) => {
                unreachable!("the sets of one preparer have one storage")
            }
        })
    }
}

impl std::ops::Deref for PreparedSet<'_> {
    type Target = Set;

    fn deref(&self) -> &Set {
        match &self.stored {
            Prepared::Dense(set) => set,
            Prepared::Long(set) => set,
            Prepared::Sparse(set) => set,
            Prepared::ByMode(set) => set,
        }
    }
}

/// Sets that are each read once, for any number of comparisons among them.
pub(crate) struct PreparedSets<'a>(Vec<PreparedSet<'a>>);

impl<'a> PreparedSets<'a> {
    /// One set, to be compared with itself. Its shape must have been checked.
    pub fn one(context: Context, set: &'a Components<'a>) -> Result<Self> {
        let preparer = Preparer::for_sets(context, std::slice::from_ref(set), Zeros::Dead);
        Ok(Self(vec![preparer.prepare(context, set, "A")?]))
    }

    /// Checks and reads many `runs`. An error says which run it is about.
    pub fn runs(context: Context, runs: &'a [Components<'a>], zeros: Zeros) -> Result<Self> {
        for (at, run) in runs.iter().enumerate() {
            check_shapes(&runs[0], run).map_err(|error| error.in_runs(0, at))?;
        }
        let preparer = Preparer::for_sets(context, runs, zeros);
        let prepare = |run: &Components<'a>| {
            preparer.prepare(context.without_progress(), run, "B")?.for_many_products(context)
        };
        let blame = |at: usize| move |error: Error| error.in_runs(0, at);
        try_collect(runs.iter().enumerate().map(|(at, run)| prepare(run).map_err(blame(at))))
            .map(Self)
    }

    pub fn sets(&self) -> impl Iterator<Item = &Set> {
        self.0.iter().map(|set| &**set)
    }

    /// The comparison of the sets at two places.
    pub fn compare(&self, context: Context, first: usize, second: usize) -> Result<Comparison<'_>> {
        self.0[first].compare(context, &self.0[second])
    }
}
