//! The paths of a call, by name.

macro_rules! stages {
    ($($name:ident: $description:literal,)*) => {
        /// A stage that tests can force or look for, and that a user can have printed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Stage {
            $($name,)*
        }

        impl Stage {
            pub(super) fn description(self) -> &'static str {
                match self {
                    $(Self::$name => $description,)*
                }
            }
        }
    };
}

stages! {
    InPlace: "the float64 product, in one read of the matrices where they lie",
    Stretches: "in stretches of rows, which the threads share",
    Recentred: "a second read, as a column's mean was far from its first estimate",
    Halves: "in two halves of the first matrix",
    Across: "a batch, with one item in each vector lane",
    Packed: "the float64 product of packed columns",
    Sparse: "only the products of non-zeros",
    Touched: "sums only for the partners that share a row with a component",
    Floor: "only the partners above a floor, which enough of them reach",
    FirstTied: "only the first of the partners that are tied at the floor",
    Mixed: "one side's non-zeros times the other's dense rows",
    ByMode: "each mode multiplied on its own, as some are sparse",
    Long: "long columns, which stay where they lie",
    ShortBands: "bands of a few rows",
    Identical: "identical long columns compared once",
    PackedRuns: "runs packed once for all their pairs",
    Duplicates: "duplicates set aside",
    NearDuplicates: "near duplicates magnified, and searched apart",
    NearZero: "small gaps recomputed from distances",
    Resolution: "searching again, as the product cannot rank the closest partners",
    Sample: "a sample chooses the screen",
    Int7: "the 7-bit screen, by Winograd's identity",
    Int8: "the 8-bit screen",
    Int16: "the 16-bit screen",
    TopTwo: "a scan for each component's two highest intervals",
    Candidates: "a scan for candidate lists",
    Within: "a scan for partners within the limits that other blocks have set",
    Triangle: "each pair of one set only once",
    Prefix: "multiplying only a prefix of the length",
    Retry: "a second scan, for components unlike the sample",
    LongerLists: "a scan with longer lists, for the few components that had too many candidates",
    Clusters: "each cluster screened alone",
    Tiny: "an assignment in registers",
    ShortSearches: "short augmenting paths for the few rows that lost their cheapest columns",
    RowBids: "bids over whole rows",
    Copied: "a copy of the costs, row by row",
    Lists: "augmenting paths over short lists",
    ListsOfOne: "lists of one column",
    Rescan: "rows listed again",
    Dummies: "rows or columns of one value set aside",
    Plateau: "only the costs under a plateau",
    FewestChoicesFirst: "starting again, with the rows that have the fewest cheapest columns",
    Crowded: "most rows want the same few columns",
    SampledPrices: "starting prices from a sample",
    Tied: "starting prices of zero, which keep the many ties",
    Restart: "a restart from an auction's prices",
    Capped: "costs capped at the limit, which allows any start",
    Padded: "a rectangle solved as a square",
    DenseScan: "augmenting paths over whole rows",
    Refined: "solving again, as huge costs hid the others",
    Stored: "a matching that stores its costs",
    Passes: "a matching by passes, which stores only candidates",
    Minima: "each component's best partner first",
    WithoutOutliers: "matching the ordinary points again, as far ones hid their costs",
    FromColumns: "augmenting paths from the columns that lost their rows",
    TinyRuns: "tiny runs measured by plain loops",
    LeftOut: "a run compared with the centres of the others",
    SmallTotals: "small totals kept as plain vectors",
    Pivots: "runs matched with a few pivots, to find distinct solutions",
    MedoidCandidates: "the most central runs matched with all the others",
    MatchedWithMean: "every run matched with the mean, until no pair changes",
    StoredEntries: "a residual from the stored entries of a sparse matrix",
    TwofoldSums: "sums in twice the precision, as the fit is close",
}
