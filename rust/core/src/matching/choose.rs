//! Choosing the pairs: from a stored matrix of costs if that is quicker, and else by passes.

use ndarray::ArrayView2;

use super::allowances::{Allowances, cost_of_no_partner};
use super::effort::Effort;
use super::options::MatchOptions;
use super::outliers::{far_size, match_ordinary_points_again};
use super::source::{Source, WholeSource};
use super::{greedy, pricing};
use crate::assign::{Duals, Method, Solution, Table, solve, solve_floats};
use crate::error::Result;
use crate::product::multiply::PassesPay;
use crate::runtime::context::{Context, Stage};
use crate::runtime::memory::collect;
use crate::tuning::MOST_STORED_COSTS;

#[derive(Default)]
pub(crate) struct Chosen {
    /// Rows and columns of the source.
    pub pairs: Vec<(usize, usize)>,
    pub duals: Option<Duals>,
}

impl Chosen {
    fn of(solution: Solution) -> Result<Self> {
        Ok(Self { pairs: solution.pairs(false)?, duals: solution.duals })
    }
}

pub(super) fn choose_pairs(
    context: Context,
    source: &dyn WholeSource,
    options: &MatchOptions,
) -> Result<Chosen> {
    let (rule, (rows, columns)) = (options.rule()?, source.shape());
    if rows == 0 || columns == 0 {
        return Ok(Chosen::default());
    }
    let sizes = if rule.is_distance() { source.sizes()? } else { Default::default() };
    let far_size = far_size(&sizes)?.filter(|_| options.method == Method::Optimal);

    let needs_matrix = options.method == Method::Auction || options.solver.is_some();
    let uses_best_partners = options.method == Method::Optimal && rule.ignores_magnitudes();
    let passes_pay = match source.advice().passes {
        _ if rows.saturating_mul(columns) > MOST_STORED_COSTS => PassesPay::Always,
        // Passes match far points in two steps, where a stored matrix takes one.
        _ if far_size.is_some() => PassesPay::Never,
        PassesPay::WithBestPartnersAlone if !uses_best_partners => PassesPay::Never,
        advised => advised,
    };
    let effort =
        if needs_matrix { None } else { effort_if_passes_pay(context, source, passes_pay)? };
    let Some(effort) = effort else {
        context.note(Stage::Stored);
        let costs = source.matrix(context.phase(0.0, 0.5))?;
        return choose_in_matrix(context.phase(0.5, 1.0), costs.view(), options);
    };

    context.note(Stage::Passes);
    let allowances = Allowances::new(rule, &sizes[0], 1.0);
    if options.method != Method::Optimal {
        return Chosen::of(Solution::of(greedy::solve(context, source, options.method, effort)?));
    }
    let Some(far_size) = far_size else {
        return Chosen::of(pricing::solve(context, source, allowances, effort)?.into_solution()?);
    };
    let state = pricing::solve(context.phase(0.0, 0.5), source, allowances, effort)?;
    let mut choices = state.into_solution()?.choices;
    match_ordinary_points_again(
        context.phase(0.5, 1.0),
        source,
        rule,
        &sizes,
        far_size,
        &mut choices,
    )?;
    Chosen::of(Solution::of(choices))
}

/// How to make the passes of a matching, or `None` if it is quicker to store the costs.
fn effort_if_passes_pay(
    context: Context,
    source: &dyn Source,
    passes_pay: PassesPay,
) -> Result<Option<Effort>> {
    if !context.choose(Stage::Passes, passes_pay != PassesPay::Never) {
        return Ok(None);
    }
    if passes_pay == PassesPay::WithBestPartnersAlone {
        return Effort::if_partners_are_clear(context, source);
    }
    let effort = Effort::new(context, source)?;
    let pays = match passes_pay {
        PassesPay::Never | PassesPay::WithBestPartnersAlone => false,
        PassesPay::WithClearPartners => effort.starts_with_minima,
        PassesPay::WithCoarsestScreen => {
            effort.starts_with_minima || effort.precision == source.screens().first().copied()
        }
        PassesPay::Always => true,
    };
    Ok(context.choose(Stage::Passes, pays).then_some(effort))
}

/// Solves a whole matrix of `costs`, which the `options` have made.
pub(crate) fn choose_in_matrix(
    context: Context,
    costs: ArrayView2<f64>,
    options: &MatchOptions,
) -> Result<Chosen> {
    let exit = cost_of_no_partner(options.rule()?, costs.nrows(), 1.0);
    if let Some(solver) = options.solver {
        let capped = collect(costs.iter().map(|cost| cost.min(exit)))?;
        let mut pairs =
            solver(ArrayView2::from_shape(costs.dim(), &capped).expect("the sizes agree"))?;
        pairs.retain(|&pair| costs.get(pair).is_some_and(|&cost| cost <= exit));
        return Ok(Chosen { pairs, duals: None });
    }
    let table = Table::new(context, costs, 1.0, false)?;
    // Similarities are at most 1, so only a distance can be large enough to hide the others.
    if options.method == Method::Optimal && options.criterion.is_distance() {
        Chosen::of(solve_floats(context, &table, exit, table.smallest())?)
    } else {
        Chosen::of(solve(context, &table, options.method, exit)?)
    }
}
