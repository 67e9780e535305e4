//! The two steps of aligning, for a caller that has its own memory for the result.

use ndarray::ArrayViewMut2;

use crate::align::options::Scale;
use crate::align::{Alignment, Takes};
use crate::error::{Error, Result};
use crate::input::batch_pair::{BatchPair, Items, for_each_range};
use crate::input::{Batch, Components, Element, Metric, check_shapes};
use crate::matching::match_product;
use crate::matching::options::MatchOptions;
use crate::product::comparison::Comparison;
use crate::product::set::Zeros;
use crate::runtime::context::Context;
use crate::runtime::memory::{collect, filled};

impl Context<'_> {
    /// Matches two sets, and says how to give each component of `b` its partner's place, sign or
    /// phase and norm. See [`Alignment`] for an example.
    ///
    /// # Errors
    /// Those of [`match_components`](crate::match_components), and for [`ColumnMax`](crate::Method::ColumnMax).
    #[doc(hidden)]
    pub fn alignment<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &MatchOptions,
        scale: Scale,
    ) -> Result<Alignment> {
        options.check_one_to_one()?;
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        let comparison = Comparison::new(self, &a, &b, options.criterion.zeros())?;
        let product = comparison.product(options.sign).require_live()?;
        let sources = match_product(self.phase(0.02, 1.0), product, options)?.sources()?;
        Alignment::new(self, product, sources, &b, Takes::under(options, scale))
    }

    /// The [`alignment`](Self::alignment) of two sets in which each component faces its partner
    /// already, or zeros. They are the components from number `first` on of larger sets.
    ///
    /// ```
    /// let (context, a) = (corrindex::Context::new()?, ndarray::array![[1.0, 0.0], [0.0, 2.0]]);
    /// let (b, mut out) = (-3.0 * &a, ndarray::Array2::<f64>::zeros((2, 2)));
    /// let alignment = context.alignment_in_order(&a, &b, &Default::default(), Default::default(), 0)?;
    /// alignment.apply(context, 0, &b, out.view_mut())?;
    /// assert_eq!(out, a);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the shapes differ, or a value is not finite.
    #[doc(hidden)]
    pub fn alignment_in_order<'a>(
        self,
        a: impl Into<Components<'a>>,
        b: impl Into<Components<'a>>,
        options: &MatchOptions,
        scale: Scale,
        first: usize,
    ) -> Result<Alignment> {
        let (a, b) = (a.into(), b.into());
        check_shapes(&a, &b)?;
        if a.count() != b.count() {
            return Err(Error::InvalidArgument("A and B must have as many components".into()));
        }
        let comparison = Comparison::new(self, &a, &b, Zeros::Dead)?;
        let (product, sources) =
            (comparison.product(options.sign), collect((0..b.count()).map(Some))?);
        let mut alignment =
            Alignment::new(self, product, sources, &b, Takes::under(options, scale))?;
        alignment.first = first;
        Ok(alignment)
    }

    /// The [`alignment`](Self::alignment) of each pair of matrices in two stacks, in turn.
    ///
    /// ```
    /// let stack = ndarray::Array3::<f64>::ones((3, 4, 1));
    /// let all = corrindex::Context::new()?.alignment_batch(&stack, &stack, Default::default(), &Default::default(), Default::default())?;
    /// assert_eq!(all[2].sources(), [Some(0)]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[doc(hidden)]
    pub fn alignment_batch<'a>(
        self,
        a: impl Into<Batch<'a>>,
        b: impl Into<Batch<'a>>,
        metric: Metric,
        options: &MatchOptions,
        scale: Scale,
    ) -> Result<Vec<Alignment>> {
        let pairs = BatchPair::new(a.into(), b.into(), metric)?;
        let mut alignments = filled(Alignment::default(), pairs.count())?;
        pairs.for_each_item(self, &mut alignments, |context, [a, b], out| {
            context.alignment(a, b, options, scale).map(|alignment| out[0] = alignment)
        })?;
        Ok(alignments)
    }

    /// Applies each of `alignments` to its matrix of `b`. `out` takes the results in turn, row by
    /// row, all equally wide.
    ///
    /// ```
    /// let (context, b) = (corrindex::Context::new()?, ndarray::Array3::<f64>::ones((3, 1, 1)));
    /// let (all, mut out) = (context.alignment_batch(&-&b, &b, Default::default(), &Default::default(), Default::default())?, [0.0; 3]);
    /// context.apply_batch(&all, &b, &mut out)?;
    /// assert_eq!(out, [-1.0; 3]);
    /// # Ok::<(), corrindex::Error>(())
    /// ```
    #[doc(hidden)]
    pub fn apply_batch<'a, T: Element>(
        self,
        alignments: &[Alignment],
        b: impl Into<Batch<'a>>,
        out: &mut [T],
    ) -> Result<()> {
        let batch = b.into();
        let (stack, (rows, columns)) = batch.split_shape()?;
        if stack.iter().product::<usize>() != alignments.len()
            || !out.len().is_multiple_of(alignments.len() * rows)
        {
            return Err(Error::InvalidArgument(
                "the stack or the result does not fit the alignments".into(),
            ));
        }
        let work = Items {
            count: alignments.len(),
            nanoseconds_each: 300.0 + 2.0 * rows as f64 * columns as f64,
        };
        for_each_range(self, work, out, |(): &mut (), context, items, out| {
            let shares = out.chunks_mut(out.len() / items.len());
            items.clone().zip(batch.items(items)).zip(shares).try_for_each(
                |((item, matrix), out)| {
                    let out = ArrayViewMut2::from_shape((rows, out.len() / rows), out)
                        .expect("checked above");
                    alignments[item]
                        .apply(context, 0, matrix, out)
                        .map_err(|error| batch.blame(item, error))
                },
            )
        })
    }
}
