//! A text table as cells, for the command. Python would need a second for every two million.

use corrindex::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::collected;

/// Besides the mark that is not the decimal one, these set thousands apart.
const GROUPING: [char; 5] = [' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];

/// The rows that hold anything, each up to its last cell that is not empty.
#[pyclass(frozen)]
#[derive(Default)]
pub struct Cells {
    /// Every cell, one after the other.
    text: String,
    /// Where in `text` each cell ends.
    ends: Vec<usize>,
    /// Where in `ends` each row starts.
    starts: Vec<usize>,
    /// Each row's number of cells.
    #[pyo3(get)]
    widths: Vec<usize>,
    /// The line on which each row starts, counted from 1.
    #[pyo3(get)]
    lines: Vec<u64>,
}

#[pymethods]
impl Cells {
    /// Lines must end in `\n`. A space as the `separator` stands for any number of them.
    #[new]
    fn new(py: Python, text: &str, separator: u8) -> PyResult<Self> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator);
        let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), Default::default());
        let mut cells = Self::default();
        cells.text.try_reserve(text.len()).map_err(out_of_memory)?;
        while reader.read_record(&mut record).map_err(|e| PyValueError::new_err(e.to_string()))? {
            py.check_signals()?;
            // A record's position is before the empty lines that lead up to it.
            let position = record.position().expect("the reader sets it");
            let skipped = text.as_bytes()[position.byte() as usize..].iter();
            let line = position.line() + skipped.take_while(|&&byte| byte == b'\n').count() as u64;
            if reader.position().line() > line + 1
                && record.iter().any(|cell| holds_rows(cell, separator))
            {
                return Err(PyValueError::new_err(format!("line {line} has a stray quote")));
            }
            cells.add_row(&record, line, separator).map_err(out_of_memory)?;
        }
        Ok(cells)
    }

    /// The cells of each of `rows` in `columns`. Past a row's end they are empty.
    fn texts(&self, rows: Vec<usize>, columns: Vec<usize>) -> PyResult<Vec<&str>> {
        collected(
            (0..rows.len() * columns.len())
                .map(|at| self.cell(rows[at / columns.len()], columns[at % columns.len()])),
        )
    }

    /// The same cells as numbers, with NaN for any that is none.
    fn numbers<'py>(
        &self,
        py: Python<'py>,
        rows: Vec<usize>,
        columns: Vec<usize>,
        decimal_comma: bool,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let mut values = Vec::new();
        values.try_reserve(rows.len().saturating_mul(columns.len())).map_err(out_of_memory)?;
        for &row in &rows {
            py.check_signals()?;
            values
                .extend(columns.iter().map(|&at| parse_number(self.cell(row, at), decimal_comma)));
        }
        let values = Array2::from_shape_vec((rows.len(), columns.len()), values);
        Ok(values.expect("the sizes agree").into_pyarray(py))
    }
}

impl Cells {
    fn add_row(
        &mut self,
        record: &csv::StringRecord,
        line: u64,
        separator: u8,
    ) -> Result<(), std::collections::TryReserveError> {
        self.ends.try_reserve(record.len())?;
        let (start, mut width) = (self.ends.len(), 0);
        for cell in record.iter().map(str::trim) {
            if !cell.is_empty() || separator != b' ' {
                self.text.push_str(cell);
                self.ends.push(self.text.len());
                width = if cell.is_empty() { width } else { self.ends.len() - start };
            }
        }
        self.ends.truncate(start + width);
        if width > 0 {
            self.starts
                .try_reserve(1)
                .and(self.widths.try_reserve(1))
                .and(self.lines.try_reserve(1))?;
            self.starts.push(start);
            self.widths.push(width);
            self.lines.push(line);
        }
        Ok(())
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        if self.widths.get(row).is_none_or(|&width| column >= width) {
            return "";
        }
        let at = self.starts[row] + column;
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }
}

/// Whether a quoted cell seems to have swallowed rows of numbers.
fn holds_rows(cell: &str, separator: u8) -> bool {
    let is_row = |line: &str| {
        line.split(char::from(separator)).skip(1).any(|cell| {
            [false, true].into_iter().any(|comma| !parse_number(cell.trim(), comma).is_nan())
        })
    };
    cell.contains('\n') && cell.lines().any(is_row)
}

fn out_of_memory(error: std::collections::TryReserveError) -> PyErr {
    PyMemoryError::new_err(error.to_string())
}

/// The finite real number in `cell`, correctly rounded, or else NaN.
#[pyfunction]
pub fn parse_number(cell: &str, decimal_comma: bool) -> f64 {
    let (decimal, other) = if decimal_comma { (',', '.') } else { ('.', ',') };
    let plain = (!decimal_comma).then(|| cell.parse().ok()).flatten();
    let value: Option<f64> =
        plain.or_else(|| in_plain_notation(cell, decimal, other)?.parse().ok());
    value.filter(|value| value.is_finite()).unwrap_or(f64::NAN)
}

/// `cell` with a decimal point, no marks between thousands and an ASCII minus sign. `None` if such
/// marks are not where they belong.
fn in_plain_notation(cell: &str, decimal: char, other: char) -> Option<String> {
    let is_mark = |letter: char| letter == other || GROUPING.contains(&letter);
    let unsigned = cell.trim_start_matches(['+', '-', '\u{2212}']);
    let (whole, rest) =
        unsigned.split_at(unsigned.find([decimal, 'e', 'E']).unwrap_or(unsigned.len()));
    if whole.contains(is_mark) {
        let mut groups = whole.split(is_mark);
        let first = groups.next()?;
        let is_grouped = (1..=3).contains(&first.len()) && !first.starts_with('0');
        (is_grouped && groups.all(|group| group.len() == 3)).then_some(())?;
    }
    (!rest.contains(is_mark)).then_some(())?;
    let mut plain = String::with_capacity(cell.len());
    plain.extend(cell.chars().filter(|&letter| !is_mark(letter)).map(|letter| match letter {
        '\u{2212}' => '-',
        _ if letter == decimal => '.',
        _ => letter,
    }));
    Some(plain)
}
