//! A worker's part: prepared components, and the answers about them.

use std::fmt;

use super::messages::{Census, CostRequest, Request, decode, encode, encode_into, encoded_size};
use crate::error::Result;
use crate::input::Components;
use crate::matching::local::Local;
use crate::matching::source::{Source, WholeSource};
use crate::product::comparison::Comparison;
use crate::product::dense::pair::DensePair;
use crate::product::dense::set::DenseSet;
use crate::product::set::{Reading, Set};
use crate::reduce::cost::objective::Objective;
use crate::reduce::cost::rule::Criterion;
use crate::runtime::context::Context;
use crate::runtime::memory::collect;
use crate::search::{neighbors, search_within};

/// What all the blocks of both sets must agree on.
///
/// ```
/// use corrindex::distributed::{Arithmetic, Block, BlockOptions};
///
/// let options = BlockOptions::default().with_arithmetic(Arithmetic::Complex);
/// Block::new(corrindex::Context::new()?, &ndarray::array![[1.0]], "A", &options)?;
/// # Ok::<(), corrindex::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockOptions {
    /// Whether their correlations are complex.
    pub arithmetic: Arithmetic,
    /// What they will be matched for. Under a distance, zero is a point like any other.
    pub criterion: Criterion,
}

impl BlockOptions {
    /// Sets [`arithmetic`](Self::arithmetic).
    #[must_use]
    pub fn with_arithmetic(self, arithmetic: Arithmetic) -> Self {
        Self { arithmetic, ..self }
    }

    /// Sets [`criterion`](Self::criterion).
    #[must_use]
    pub fn with_criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }
}

/// Whether the correlations of two sets are real or complex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arithmetic {
    /// The compared modes and the weights of both sets are real.
    #[default]
    Real,
    /// One of them is complex, in either set.
    Complex,
}

/// Some components of one set: checked, measured and copied, ready for any number of tasks. See
/// [the module](super) for an example.
pub struct Block(DenseSet<'static>);

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block").field("count", &self.0.count()).finish_non_exhaustive()
    }
}

impl Block {
    /// Errors call the components by this `name`.
    ///
    /// # Errors
    /// If there are none, or a value is not finite.
    pub fn new<'a>(
        context: Context,
        components: impl Into<Components<'a>>,
        name: &'static str,
        options: &BlockOptions,
    ) -> Result<Self> {
        let components = components.into();
        components.check(name)?;
        let reading = Reading {
            name,
            complex: options.arithmetic == Arithmetic::Complex || components.is_complex(),
            zeros: options.criterion.zeros(),
        };
        DenseSet::new(context, &components, reading)?.into_owned().map(Self)
    }

    /// The bytes that [`write`](Self::write) needs, and about the memory that the block takes.
    pub fn size(&self) -> usize {
        encoded_size(&self.0)
    }

    /// Fills `out`, which must have the block's [`size`](Self::size), for another worker to
    /// [`read`](Self::read). This is no format to store: only the same version can read it.
    ///
    /// ```
    /// use corrindex::distributed::Block;
    ///
    /// let a = ndarray::Array2::<f32>::eye(3);
    /// let block = Block::new(corrindex::Context::new()?, &a, "A", &Default::default())?;
    /// let mut bytes = vec![0; block.size()];
    /// block.write(&mut bytes)?;
    /// assert_eq!(Block::read(&bytes)?.size(), bytes.len());
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `out` is too short.
    pub fn write(&self, out: &mut [u8]) -> Result<()> {
        encode_into(&self.0, out)
    }

    /// The block that was [written](Self::write) to `bytes`.
    ///
    /// # Errors
    /// If they are cut short, or come from another version.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        decode(bytes).map(Self)
    }

    /// The reply to the `request` of a [`Task`](super::Task) about this block and `b`.
    ///
    /// # Errors
    /// If the request comes from another version, or the blocks cannot be compared.
    pub fn answer(&self, context: Context, b: &Self, request: &[u8]) -> Result<Vec<u8>> {
        let (a, b) = (&self.0, &b.0);
        a.check_comparable(b)?;
        let is_live = !(a.live.is_empty() && b.live.is_empty());
        let comparison = Comparison::of_dense(a, b);
        let product = |sign, is_flipped: bool| {
            if is_flipped { comparison.product(sign).flipped() } else { comparison.product(sign) }
        };
        match decode(request)? {
            Request::Census => encode(&[census(a)?, census(b)?]),
            Request::Nearest { sign, limits: [rows, columns] } => {
                let sets = DensePair { rows: a, columns: b, sign };
                encode(
                    &is_live
                        .then(|| search_within(context, sets, [&rows, &columns]))
                        .transpose()?,
                )
            }
            Request::Neighbors { sign, is_flipped, query, limits } => {
                let product = product(sign, is_flipped);
                encode(&is_live.then(|| neighbors(context, product, query, &limits)).transpose()?)
            }
            Request::Costs { rule, longest, is_flipped, wanted } => {
                let objective =
                    Objective::new(product(rule.sign, is_flipped), rule, Some(longest))?;
                let source = Local::new(context, objective);
                match wanted {
                    CostRequest::Screens => encode(&source.screens()),
                    CostRequest::Listed(pass) => encode(&source.list(context, &pass)?),
                    CostRequest::Of(pairs) => encode(&source.costs(context, &pairs)?),
                    CostRequest::Reported(pairs) => encode(&source.reported(context, &pairs)?),
                    CostRequest::All => {
                        encode(&source.matrix(context)?.view().to_slice().unwrap_or_default())
                    }
                }
            }
        }
    }
}

fn census(set: &Set) -> Result<Census> {
    Ok(Census {
        live: collect(set.live.iter().copied())?,
        magnitudes: collect(set.live.iter().map(|&at| set.magnitude(at)))?,
        constant: collect(set.constant())?,
    })
}
