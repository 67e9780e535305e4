//! The signs or phases of a CP model's weights.
//!
//! They are part of a component's direction. Moving them into one mode, once, lets every search
//! and matching count them without knowing of weights.

use num_complex::Complex64;

use crate::error::Result;
use crate::input::{Number, with_view};
use crate::runtime::memory::collect;
use crate::sets::columns::Columns;

/// Multiplies each column of `mode` by the sign or phase of its weight. Returns the mode as it was,
/// or `None` if every weight is positive, which needs no copy.
pub(super) fn move_phases<'a>(
    weights: &Columns,
    mode: &mut Columns<'a>,
) -> Result<Option<Columns<'a>>> {
    let phase = |weight: Complex64| {
        if weight == Complex64::ZERO { Complex64::ONE } else { weight / weight.norm() }
    };
    let phases = with_view!(weights.as_matrix(), |row| {
        collect(row.iter().map(|weight| phase(weight.widen())))
    })?;
    if phases.iter().all(|&phase| phase == Complex64::ONE) {
        return Ok(None);
    }
    let turned = mode.turned(&phases)?;
    Ok(Some(std::mem::replace(mode, turned)))
}
