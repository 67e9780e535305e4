//! A set of long columns.

use super::columns::LongColumns;
use super::measure::{Measured, measure};
use crate::error::Result;
use crate::input::{Components, Part};
use crate::kernel::pack::Packing;
use crate::product::centring::Centre;
use crate::product::measure::Measure;
use crate::product::reader::Reader;
use crate::product::set::{Reading, Set};
use crate::product::sparse::columns::SparseColumns;
use crate::product::sparse::read::read_non_zeros;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::{collect, filled};

/// One matrix, under the cosine or Pearson's metric. It dereferences to the [`Set`] that describes it.
pub(in crate::product) struct LongSet<'a> {
    set: Set,
    pub(super) columns: LongColumns<'a>,
    /// Band by band, the norm of each centred column. A set that lacks them cannot be screened.
    pub(super) band_norms: Vec<f64>,
    /// The non-zeros, if these are sparse columns that face dense ones.
    pub(super) non_zeros: Option<SparseColumns>,
}

impl<'a> LongSet<'a> {
    /// Measures the columns in one read, in bands of this `height`.
    pub fn new(
        context: Context,
        matrix: &Components<'a>,
        reading: Reading,
        height: usize,
    ) -> Result<Self> {
        context.note(Stage::Long);
        let part = only_part(matrix, reading);
        let mut columns = uncentred(&part, reading, height)?;
        let Measured { measures, band_norms } =
            measure(context, &mut columns, matrix.metric, part.place)?;
        let set = Set::new(context, matrix, reading, measures)?;
        Ok(Self { set, columns, band_norms, non_zeros: None })
    }

    /// For real columns that are mostly zeros, and that face dense ones.
    pub fn with_non_zeros(
        context: Context,
        matrix: &Components<'a>,
        reading: Reading,
        height: usize,
    ) -> Result<Self> {
        let part = only_part(matrix, reading);
        let reader = Reader::new(context, &part, reading.complex, matrix.metric)?;
        let (mut non_zeros, measures) = read_non_zeros(&reader, part.matrix, matrix.metric)?;
        let centres = std::mem::take(&mut non_zeros.centres);
        let set = Self::measured(context, matrix, reading, height, measures, centres)?;
        Ok(Self { non_zeros: Some(non_zeros), ..set })
    }

    /// For columns that have been read already. They have no `centres` if they are not centred.
    pub fn measured(
        context: Context,
        matrix: &Components<'a>,
        reading: Reading,
        height: usize,
        measures: Vec<Measure>,
        centres: Vec<Centre>,
    ) -> Result<Self> {
        context.note(Stage::Long);
        let mut columns = uncentred(&only_part(matrix, reading), reading, height)?;
        if !centres.is_empty() {
            columns.centres = centres;
        }
        let set = Set::new(context, matrix, reading, measures)?;
        Ok(Self { set, columns, band_norms: Vec::new(), non_zeros: None })
    }

    /// One over the norm of each centred column, or zero for a dead one.
    pub(super) fn scales(&self) -> Result<Vec<f64>> {
        collect(self.measures(0).iter().map(|measure| measure.scale))
    }
}

impl std::ops::Deref for LongSet<'_> {
    type Target = Set;

    fn deref(&self) -> &Set {
        &self.set
    }
}

fn only_part<'a>(matrix: &Components<'a>, reading: Reading) -> Part<'a> {
    matrix.parts(reading.name).next().expect("the shapes have been checked")
}

fn uncentred<'a>(part: &Part<'a>, reading: Reading, height: usize) -> Result<LongColumns<'a>> {
    Ok(LongColumns {
        numbers: part.matrix,
        layout: Packing::of_product(reading.complex).1,
        height,
        centres: filled(Centre::default(), part.matrix.dim().1)?,
    })
}
