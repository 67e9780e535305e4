//! The paths of a call, by name.

/// A stage that tests can force or look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The product of few columns, read in place.
    Direct,
    /// The same, in bands of rows.
    Tall,
    /// The same, in two halves of the columns.
    Halves,
    /// A batch, with one item in each lane.
    Across,
    /// The whole `f64` product.
    Dense,
    /// The same, without the zeros of one side.
    SkippedZeros,
    /// Runs that are packed once for all their pairs.
    PackedRuns,
    /// Duplicates set aside.
    Duplicates,
    /// Nearly equal components, magnified.
    NearDuplicates,
    /// Small gaps recomputed from distances.
    NearZero,
    /// A sample that chooses the screen.
    Sample,
    /// The screen in bytes.
    Int8,
    /// The screen in 16-bit integers.
    Int16,
    /// A screen that keeps two intervals for each line.
    TopTwo,
    /// A screen that keeps shortlists.
    Candidates,
    /// A screen of only part of the length.
    Prefix,
    /// A second round, for lines that the pilot misjudged.
    Retry,
    /// A screen of each cluster alone.
    Clusters,
    /// An assignment in registers.
    Tiny,
    /// Augmenting paths over candidate lists.
    Lists,
    /// Lists of one column.
    ListsOfOne,
    /// A row listed again.
    Rescan,
    /// A restart from an auction's prices.
    WarmStart,
    /// A rectangle solved as a square.
    Padded,
    /// Augmenting paths over whole rows.
    DenseScan,
    /// An assignment solved again, as huge costs had hidden the others.
    Refined,
    /// A matching that stores its costs.
    Stored,
    /// A matching that computes them on demand.
    Unstored,
    /// Lists chosen by integer bounds.
    ScreenedLists,
    /// Lists chosen by exact costs.
    ExactLists,
}
