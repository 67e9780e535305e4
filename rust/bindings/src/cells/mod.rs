//! A text table as cells, for the command. Python would need a second for every two million.

mod number;
mod split;

use memmap2::MmapMut;
pub use number::parse_number;
use numpy::{PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::collected;
use crate::call;

/// How much a thread takes at a time: a huge page, so that two seldom fault in the same one.
const BYTES_PER_JOB: usize = 2 << 20;

/// The rows that hold anything, each up to its last cell that is not empty.
#[pyclass(frozen)]
pub struct Cells {
    text: PyBackedStr,
    /// The cells of the rows that have quotes, one after the other and without them.
    unquoted: MmapMut,
    /// Where each cell ends, as a `usize` that counts from its row's first byte.
    ends: MmapMut,
    rows: Vec<Row>,
}

/// Where a row is in [`Cells`], and in the text.
#[derive(Clone, Copy, Default)]
struct Row {
    source: Source,
    first_byte: usize,
    first_end: usize,
    /// Its number of cells.
    width: usize,
    /// The line on which it starts, from 1.
    line: u64,
}

/// Where a row's cells are read.
#[derive(Clone, Copy, Default)]
enum Source {
    /// In the text itself, with a separator between them. A copy would take longer than parsing.
    #[default]
    Text,
    /// In [`Cells::unquoted`], with nothing between them.
    Unquoted,
}

#[pymethods]
impl Cells {
    /// Lines must end in `\n`. A space as the `separator` stands for any number of them.
    #[new]
    fn new(py: Python, text: PyBackedStr, separator: u8) -> PyResult<Self> {
        split::split(py, text, separator)
    }

    /// Each row's number of cells.
    #[getter]
    fn widths(&self) -> PyResult<Vec<usize>> {
        collected(self.rows.iter().map(|row| row.width))
    }

    /// The line on which each row starts.
    #[getter]
    fn lines(&self) -> PyResult<Vec<u64>> {
        collected(self.rows.iter().map(|row| row.line))
    }

    /// The cells of each of `rows` in `columns`. Past a row's end they are empty.
    fn texts(&self, rows: Vec<usize>, columns: Vec<usize>) -> PyResult<Vec<&str>> {
        let mut texts = Vec::new();
        let count = rows.len().saturating_mul(columns.len());
        texts.try_reserve(count).map_err(split::out_of_memory)?;
        for row in rows {
            texts.extend(columns.iter().copied().map(self.row(row)).map(as_text));
        }
        Ok(texts)
    }

    /// The same cells as numbers, with NaN for any that is none.
    fn numbers<'py>(
        &self,
        py: Python<'py>,
        rows: Vec<usize>,
        columns: Vec<usize>,
        decimal_comma: bool,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let array = py.import("numpy")?.call_method1("empty", ((rows.len(), columns.len()),))?;
        let array = array.cast_into::<PyArray2<f64>>()?;
        let mut borrowed = array.try_readwrite()?;
        let values = borrowed.as_slice_mut()?;
        let (size, width) = (values.len(), columns.len().max(1));
        let rows_per_job = BYTES_PER_JOB.div_ceil(width * size_of::<f64>());
        let jobs = rows.chunks(rows_per_job).zip(values.chunks_mut(rows_per_job * width));
        call::run(py, size, |context| {
            context.for_each(jobs, |(): &mut (), (rows, values)| {
                for (&row, values) in rows.iter().zip(values.chunks_mut(width)) {
                    let cell = self.row(row);
                    for (&column, value) in columns.iter().zip(values) {
                        *value = number::parse_bytes(cell(column), decimal_comma);
                    }
                }
                Ok(())
            })
        })?;
        Ok(array)
    }
}

impl Cells {
    /// The cells of a row, by column.
    fn row<'a>(&'a self, row: usize) -> impl Fn(usize) -> &'a [u8] {
        let row = self.rows.get(row).copied().unwrap_or_default();
        let ends = &bytemuck::cast_slice(&self.ends)[row.first_end..][..row.width];
        let bytes = match row.source {
            Source::Text => &self.text.as_bytes()[row.first_byte..],
            Source::Unquoted => &self.unquoted[row.first_byte..],
        };
        move |column| row.source.cell(bytes, ends, column)
    }
}

impl Source {
    /// One cell of the row that has these `bytes` and `ends`, with any spaces around it.
    #[inline]
    fn cell<'a>(self, bytes: &'a [u8], ends: &[usize], column: usize) -> &'a [u8] {
        let Some(&end) = ends.get(column) else { return &[] };
        let start = if column == 0 { 0 } else { ends[column - 1] + self.gap() };
        &bytes[start..end]
    }

    /// How many bytes lie between two cells.
    fn gap(self) -> usize {
        match self {
            Self::Text => 1,
            Self::Unquoted => 0,
        }
    }
}

/// A cell without the spaces around it.
fn as_text(cell: &[u8]) -> &str {
    str::from_utf8(cell).expect("a string was split at ASCII marks").trim()
}
