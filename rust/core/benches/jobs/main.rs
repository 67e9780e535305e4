//! Times every job at a small and a large size, beside what a Rust user would write with `ndarray`,
//! `pathfinding` and `nalgebra`. It fails if any answers disagree.
//!
//! `cargo bench -- WORD` runs only the jobs whose names contain the word.

mod assignment;
mod baseline;
mod batches;
mod data;
mod many_runs;
mod models;
mod table;
mod two_sets;

use std::process::ExitCode;

use table::Table;

fn main() -> ExitCode {
    // Cargo passes flags of its own.
    let words = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let mut table = Table::start(words);
    two_sets::run(&mut table);
    many_runs::run(&mut table);
    models::run(&mut table);
    assignment::run(&mut table);
    batches::run(&mut table);
    table.finish()
}
