//! A text table as cells, for the command. Python would need a second for every two million.

use memmap2::MmapMut;
use numpy::{PyArray2, PyArrayMethods};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::collected;

/// Besides the mark that is not the decimal one, these set thousands apart.
const GROUPING: [char; 5] = [' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];

/// The rows that hold anything, each up to its last cell that is not empty.
#[pyclass(frozen)]
pub struct Cells {
    /// Every cell, one after the other.
    text: MmapMut,
    /// Where in `text` each cell starts, as a `usize`, and then where the last one ends.
    edges: MmapMut,
    /// For each row, the number of cells before it, its own number of cells, and its line from 1.
    rows: Vec<(usize, usize, u64)>,
}

#[pymethods]
impl Cells {
    /// Lines must end in `\n`. A space as the `separator` stands for any number of them.
    #[new]
    fn new(py: Python, text: &str, separator: u8) -> PyResult<Self> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator);
        let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), Default::default());
        let ends = text.bytes().filter(|&byte| byte == separator || byte == b'\n').count();
        let edges = zeros((ends + 2) * size_of::<usize>())?;
        let mut cells = Self { text: zeros(text.len())?, edges, rows: Vec::new() };
        while reader.read_record(&mut record).map_err(|e| PyValueError::new_err(e.to_string()))? {
            py.check_signals()?;
            // A record's position is before the empty lines that lead up to it.
            let position = record.position().expect("the reader sets it");
            let skipped = text.as_bytes()[position.byte() as usize..].iter();
            let line = position.line() + skipped.take_while(|&&byte| byte == b'\n').count() as u64;
            if record.as_slice().contains('\n')
                && record.iter().any(|cell| holds_rows(cell, separator))
            {
                return Err(PyValueError::new_err(format!("line {line} has a stray quote")));
            }
            cells.rows.try_reserve(1).map_err(out_of_memory)?;
            cells.add_row(&record, line, separator);
        }
        Ok(cells)
    }

    /// Each row's number of cells.
    #[getter]
    fn widths(&self) -> PyResult<Vec<usize>> {
        collected(self.rows.iter().map(|row| row.1))
    }

    /// The line on which each row starts.
    #[getter]
    fn lines(&self) -> PyResult<Vec<u64>> {
        collected(self.rows.iter().map(|row| row.2))
    }

    /// The cells of each of `rows` in `columns`. Past a row's end they are empty.
    fn texts(&self, rows: Vec<usize>, columns: Vec<usize>) -> PyResult<Vec<&str>> {
        let mut texts = Vec::new();
        texts.try_reserve(rows.len().saturating_mul(columns.len())).map_err(out_of_memory)?;
        for row in rows {
            texts.extend(columns.iter().copied().map(self.row(row)));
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
        let values = py.import("numpy")?.call_method1("empty", ((rows.len(), columns.len()),))?;
        let values = values.cast_into::<PyArray2<f64>>()?;
        for (&row, out) in rows.iter().zip(values.try_readwrite()?.as_array_mut().rows_mut()) {
            py.check_signals()?;
            let cell = self.row(row);
            for (&column, out) in columns.iter().zip(out) {
                *out = parse_number(cell(column), decimal_comma);
            }
        }
        Ok(values)
    }
}

impl Cells {
    fn add_row(&mut self, record: &csv::StringRecord, line: u64, separator: u8) {
        let edges: &mut [usize] = bytemuck::cast_slice_mut(&mut self.edges);
        let first = self.rows.last().map_or(0, |(first, width, _)| first + width);
        let (mut next, mut width) = (first, 0);
        for cell in
            record.iter().map(str::trim).filter(|cell| !cell.is_empty() || separator != b' ')
        {
            let (start, end) = (edges[next], edges[next] + cell.len());
            self.text[start..end].copy_from_slice(cell.as_bytes());
            next += 1;
            edges[next] = end;
            width = if cell.is_empty() { width } else { next - first };
        }
        if width > 0 {
            self.rows.push((first, width, line));
        }
    }

    /// The cells of a row, by column.
    fn row<'a>(&'a self, row: usize) -> impl Fn(usize) -> &'a str {
        let (first, width, _) = self.rows.get(row).copied().unwrap_or_default();
        let edges: &[usize] = &bytemuck::cast_slice(&self.edges)[first..=first + width];
        let text = str::from_utf8(&self.text[edges[0]..edges[width]]).expect("it was a string");
        move |at| {
            if at < width { &text[edges[at] - edges[0]..edges[at + 1] - edges[0]] } else { "" }
        }
    }
}

/// Faulting in small pages would take longer than filling them.
fn zeros(bytes: usize) -> PyResult<MmapMut> {
    let map = MmapMut::map_anon(bytes.max(1)).map_err(out_of_memory)?;
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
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

fn out_of_memory(error: impl ToString) -> PyErr {
    PyMemoryError::new_err(error.to_string())
}

/// The finite real number in `cell`, correctly rounded, or else NaN.
#[pyfunction]
pub fn parse_number(cell: &str, decimal_comma: bool) -> f64 {
    let (decimal, other) = if decimal_comma { (',', '.') } else { ('.', ',') };
    let plain = if decimal_comma { with_point(cell) } else { cell.parse().ok() };
    let value: Option<f64> =
        plain.or_else(|| in_plain_notation(cell, decimal, other)?.parse().ok());
    value.filter(|value| value.is_finite()).unwrap_or(f64::NAN)
}

/// The value of a short number that has a decimal comma and no other mark. Nothing is allocated.
fn with_point(cell: &str) -> Option<f64> {
    let mut bytes = [0; 32];
    let swapped = bytes.get_mut(..cell.len())?;
    for (out, byte) in swapped.iter_mut().zip(cell.bytes()) {
        *out = match byte {
            b',' => b'.',
            b'.' => b',',
            _ => byte,
        };
    }
    str::from_utf8(swapped).ok()?.parse().ok()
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
