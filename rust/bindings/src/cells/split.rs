//! Splitting a text into cells. The threads take it in pieces of whole lines.

use std::ops::Range;

use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};
use memchr::{memchr, memchr_iter};
use memmap2::MmapMut;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::number::parse_number;
use super::{BYTES_PER_JOB, Cells, Row, Source, as_text};
use crate::call;

/// Some whole lines of the text, and what has been found in them.
struct Piece<'a> {
    text: &'a [u8],
    first_line: u64,
    /// Its place in the text, and its share of [`Cells::unquoted`].
    bytes: Range<usize>,
    /// Its share of [`Cells::ends`].
    ends: Range<usize>,
    rows: Vec<Row>,
    /// Whether its last row runs on to the end, with no line feed outside quotes.
    is_unfinished: bool,
    /// The first line on which a quoted cell seems to have swallowed rows.
    stray_quote: Option<u64>,
}

/// What the pieces share, and [`Cells`] then keeps.
struct Room {
    unquoted: MmapMut,
    ends: MmapMut,
}

/// Splits `text`, whose lines end in `\n`. A space as the `separator` stands for any number of them.
pub fn split(py: Python, text: PyBackedStr, separator: u8) -> PyResult<Cells> {
    let mut pieces = cut(&text, separator, BYTES_PER_JOB)?;
    let mut room = fill(py, &mut pieces, separator)?;
    if pieces.iter().rev().skip(1).any(|piece| piece.is_unfinished) {
        // A cut went through a quoted cell of several lines, so the next piece was misread.
        drop(room);
        pieces = cut(&text, separator, text.len())?;
        room = fill(py, &mut pieces, separator)?;
    }
    if let Some(line) = pieces.iter().find_map(|piece| piece.stray_quote) {
        return Err(PyValueError::new_err(format!("line {line} has a stray quote")));
    }
    let count = pieces.iter().map(|piece| piece.rows.len()).sum();
    let mut rows = Vec::new();
    rows.try_reserve_exact(count).map_err(out_of_memory)?;
    rows.extend(pieces.into_iter().flat_map(|piece| piece.rows));
    Ok(Cells { text, unquoted: room.unquoted, ends: room.ends, rows })
}

/// Cuts `text` into pieces of at least `size` bytes, and gives each the room that it may need.
fn cut(text: &str, separator: u8, size: usize) -> PyResult<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    let (mut start, mut first_end, mut first_line) = (0, 0, 1);
    while start < text.len() {
        let least = text.len().min(start + size);
        // The parser would drop a byte-order mark that came first in a piece.
        let stop = memchr_iter(b'\n', &text.as_bytes()[least..])
            .map(|at| least + at + 1)
            .find(|&stop| !text[stop..].starts_with('\u{feff}'))
            .unwrap_or(text.len());
        let piece = &text.as_bytes()[start..stop];
        let line_feeds = memchr_iter(b'\n', piece).count();
        let most_cells = memchr_iter(separator, piece).count() + line_feeds + 1;
        let mut rows = Vec::new();
        rows.try_reserve_exact(line_feeds + 1).map_err(out_of_memory)?;
        pieces.push(Piece {
            text: piece,
            first_line,
            bytes: start..stop,
            ends: first_end..first_end + most_cells,
            rows,
            is_unfinished: false,
            stray_quote: None,
        });
        start = stop;
        first_end += most_cells;
        first_line += line_feeds as u64;
    }
    Ok(pieces)
}

/// Parses every piece into its share of a new [`Room`]. The rows stay with the pieces.
fn fill(py: Python, pieces: &mut [Piece], separator: u8) -> PyResult<Room> {
    let (size, most_cells) = pieces.last().map_or((0, 0), |last| (last.bytes.end, last.ends.end));
    let mut unquoted = zeros::<u8>(size)?;
    let mut ends = zeros::<usize>(most_cells)?;
    prefer_huge_pages(&ends);
    // With no quotes, each piece touches only one row's worth of its share.
    if pieces.iter().any(|piece| memchr(b'"', piece.text).is_some()) {
        prefer_huge_pages(&unquoted);
    }
    let mut free_bytes: &mut [u8] = &mut unquoted;
    let mut free_ends: &mut [usize] = bytemuck::cast_slice_mut(&mut ends);
    let jobs = pieces.iter_mut().map(|piece| {
        let bytes = free_bytes.split_off_mut(..piece.bytes.len());
        let ends = free_ends.split_off_mut(..piece.ends.len());
        (piece, bytes.zip(ends).expect("the shares add up to the whole"))
    });
    call::run(py, size, |context| {
        context.for_each(jobs, |(): &mut (), (piece, (bytes, ends))| {
            piece.parse(separator, bytes, ends);
            Ok(())
        })
    })?;
    Ok(Room { unquoted, ends })
}

impl Piece<'_> {
    /// Finds the rows, and writes straight into this piece's shares of `unquoted` and `ends`.
    fn parse(&mut self, separator: u8, unquoted: &mut [u8], ends: &mut [usize]) {
        let mut parser =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        parser.set_line(self.first_line);
        let (mut position, mut unquoted_used, mut ends_used) = (0, 0, 0);
        while position < self.text.len() {
            let rest = &self.text[position..];
            let empty_lines = rest.iter().take_while(|&&byte| byte == b'\n').count();
            let line = parser.line() + empty_lines as u64;
            let (output, ends) = (&mut unquoted[unquoted_used..], &mut ends[ends_used..]);
            let (result, read, written, mut count) = parser.read_record(rest, output, ends);
            if result != ReadRecordResult::Record {
                // An empty input tells the parser to finish any row that it has begun.
                let (result, _, _, more) = parser.read_record(&[], &mut [], &mut ends[count..]);
                self.is_unfinished = result == ReadRecordResult::Record;
                count += more;
            }
            let (as_written, ends) = (&rest[empty_lines..read], &mut ends[..count]);
            let (source, bytes, first_byte);
            // The parser has dropped nothing but one separator or line feed for each cell.
            if as_written.len() == written + count && result == ReadRecordResult::Record {
                ends.iter_mut().enumerate().for_each(|(separators, end)| *end += separators);
                (source, bytes, first_byte) = (Source::Text, as_written, position + empty_lines);
            } else {
                (source, bytes, first_byte) = (Source::Unquoted, &output[..written], unquoted_used);
                if self.stray_quote.is_none() && has_swallowed_rows(bytes, ends, separator) {
                    self.stray_quote = Some(line);
                }
                unquoted_used += written;
            }
            let width = drop_blanks(source, bytes, ends, separator);
            if width > 0 {
                let first_byte = self.bytes.start + first_byte;
                let first_end = self.ends.start + ends_used;
                self.rows.push(Row { source, first_byte, first_end, width, line });
            }
            position += read;
            ends_used += width;
        }
    }
}

/// Returns how many cells a row has up to its last that is not blank. Between spaces, no blank
/// cell counts, and the `ends` of the others move up.
fn drop_blanks(source: Source, bytes: &[u8], ends: &mut [usize], separator: u8) -> usize {
    let is_filled = |cell: &[u8]| {
        cell.first().is_some_and(|first| first.is_ascii_graphic() || !as_text(cell).is_empty())
    };
    if separator != b' ' {
        let last = (0..ends.len()).rfind(|&at| is_filled(source.cell(bytes, ends, at)));
        return last.map_or(0, |last| last + 1);
    }
    let (mut start, mut width) = (0, 0);
    for at in 0..ends.len() {
        let end = ends[at];
        if is_filled(&bytes[start..end]) {
            ends[width] = end;
            width += 1;
        }
        start = end + source.gap();
    }
    width
}

/// Whether a quoted cell of this row seems to have swallowed rows of numbers.
fn has_swallowed_rows(bytes: &[u8], ends: &[usize], separator: u8) -> bool {
    let is_row = |line: &str| {
        let mut cells = line.split(char::from(separator)).skip(1);
        cells.any(|cell| [false, true].into_iter().any(|comma| !parse_number(cell, comma).is_nan()))
    };
    let holds_rows =
        |cell: &[u8]| cell.contains(&b'\n') && String::from_utf8_lossy(cell).lines().any(is_row);
    memchr(b'\n', bytes).is_some()
        && (0..ends.len()).any(|at| holds_rows(Source::Unquoted.cell(bytes, ends, at)))
}

/// Room for `count` values, which takes no memory until it is written.
fn zeros<T>(count: usize) -> PyResult<MmapMut> {
    MmapMut::map_anon(count.max(1) * size_of::<T>()).map_err(out_of_memory)
}

/// Faulting in small pages would take longer than filling them.
fn prefer_huge_pages(_map: &MmapMut) {
    #[cfg(target_os = "linux")]
    let _ = _map.advise(memmap2::Advice::HugePage);
}

pub fn out_of_memory(error: impl ToString) -> PyErr {
    PyMemoryError::new_err(error.to_string())
}
