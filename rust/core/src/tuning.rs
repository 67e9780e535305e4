//! The constants that tune the product, the search, the matching and the solver.
//!
//! Every path is exact, so a poor value here costs only time or memory. No choice depends on the
//! clock or on the number of threads. A name in backticks is the workload of `scripts/bench` on
//! which a change to that constant shows. This file imports nothing.

// ---- Choosing a storage ----

/// The most entries of a product that is computed in one read and kept whole, as it stays in a
/// core's cache (`middle_f32`).
pub const MOST_ENTRIES_IN_PLACE: usize = 1 << 16;
/// Shorter columns are quicker to copy than to read in bands (`activations`).
pub const LEAST_LONG_ROWS: usize = 8192;
/// The rows of a band in a product of sparse with dense columns. Each band visits all the sums, so
/// it should be tall (`codes_and_units`).
pub const MIXED_BAND_HEIGHT: usize = 8192;
/// A copy of this many bytes is always affordable.
pub const SMALL_COPY_BYTES: f64 = 256e6;
/// Runs of up to this many live components are packed once for all their pairs (`100_runs`).
pub const MOST_COMPONENTS_KEPT_PACKED: usize = 128;

/// The rows of a band of long columns, where both sets together have this many `columns`. In lower
/// bands, adding up their products would take too long (`activations`).
pub fn band_height(columns: usize) -> usize {
    ((1 << 21) / columns).next_multiple_of(64).clamp(2048, 1 << 15)
}

/// Whether a product of this many `multiplications` takes so long that it is worth finding out if
/// dense input is mostly zeros (`one_hot`).
pub fn counting_zeros_pays(fewer_components: f64, multiplications: f64) -> bool {
    fewer_components >= 64.0 && multiplications >= 2e7
}

/// One core's time for a sparse product. It is for the `products` of non-zeros, for visiting the
/// `pairs` or those of them that meet, and for indexing the `non_zeros` (`sparse_codes`).
pub fn sparse_nanoseconds(products: f64, pairs: f64, non_zeros: f64) -> f64 {
    2.0 * products + (0.4 * pairs).min(30.0 * products) + 12.0 * non_zeros
}

/// Whether a sparse component has so few `products` that listing the partners which they touch is
/// quicker than scanning a sum for each of the `partners` (`very_sparse`).
#[inline]
pub fn listing_sums_pays(products: usize, partners: usize) -> bool {
    products <= partners / 8
}

/// The most values of a sparse column whose squares are added up without vectors (`very_sparse`).
pub const MOST_VALUES_MEASURED_SINGLY: usize = 32;

/// The most panels of values among which a floor is found by comparing each with all. Beyond that,
/// quickselect is quicker (`very_sparse`).
pub const MOST_PANELS_TO_RANK_BY_COUNTING: usize = 12;

/// Sets with this many components are quicker to screen in 16 bits, even if their product would fit in
/// cache, provided that the components are long enough (`square_f32`).
pub const LEAST_COMPONENTS_TO_SCREEN: usize = 192;
/// The least length for that screen, if many pairs may then be needed in `f64` (`square_f32`).
pub const LEAST_LENGTH_TO_SCREEN: usize = 384;
/// The least length for that screen, if only best partners are wanted (`middle_f32`).
pub const LEAST_LENGTH_TO_SCREEN_BEST_PARTNERS: usize = 200;

/// Whether the items of a batch are so small that each should take one lane of a vector (`batch`).
pub fn batch_takes_lanes(length: usize, (rows, columns): (usize, usize)) -> bool {
    length.saturating_mul(rows.saturating_add(columns)) <= 1024 && length * rows * columns <= 4096
}

/// The most components of an item that is matched in one lane. Each one more doubles the work.
pub const MOST_COMPONENTS_MATCHED_IN_LANES: usize = 8;

/// Whether the items of a batch are so small that each should be matched in one lane of a vector
/// (`calls batches`). In larger ones the product takes most of the time, and an item that the
/// lanes leave in doubt would pay for it twice.
pub fn batch_matches_in_lanes(length: usize, (rows, columns): (usize, usize)) -> bool {
    rows.max(columns) <= MOST_COMPONENTS_MATCHED_IN_LANES && length <= 1024
}

/// Whether such items can be multiplied in the lanes too. Longer columns are added up in several
/// bands by a single call, and so would be rounded differently.
pub fn batch_multiplies_in_lanes(length: usize) -> bool {
    length <= steps_packed_in_place(2)
}

// ---- The product in place ----

/// The multiplications in one thread's job. It is fixed, so that rounding does not depend on the
/// threads (`tall`).
pub const MULTIPLICATIONS_PER_JOB: usize = 1 << 22;
/// The rows from which a column's mean is first estimated. With fewer, a second read would often
/// be needed (`pearson`).
pub const ROWS_FOR_ORIGIN: usize = 16;

/// The steps of length that are packed at a time, for this many `panels` of both matrices. They
/// should stay in the first-level cache, but the tile is slow on fewer than 64 (`tall`).
pub fn steps_packed_in_place(panels: usize) -> usize {
    (512 / panels).clamp(64, 128)
}

/// The same, for tall row-major matrices. The rows that stream in need room in that cache too. With
/// many panels, the tile takes most of the time, and needs its 64 steps (`tall`).
pub fn steps_packed_from_tall_rows(panels: usize) -> usize {
    if panels > 16 { 64 } else { (256 / panels).clamp(32, 128) }
}

/// The same, for other tall matrices. Shorter stretches of a column are slow to fetch (`tall`, in
/// column-major order).
pub const STEPS_PACKED_FROM_TALL_COLUMNS: usize = 128;

/// Whether threads share a product in place by halves of the first matrix (`paper`). Longer
/// components are better cut into bands, which reads the second matrix only once.
pub fn splits_in_halves(length: usize, components: usize, nanoseconds: f64) -> bool {
    nanoseconds > 30_000.0 && components >= 64 && length <= 4 * components
}

// ---- The packed product ----

/// The most length that one run of the tile covers (`large`).
pub const MOST_TILE_LENGTH: usize = 1024;
/// The vectors in a strip of rows, which fill about half of a core's second-level cache (`large`).
pub const STRIP_VECTORS: usize = 8192;
/// The most rows of a strip. A taller block of sums would leave the second-level cache (`wide`).
pub const MOST_STRIP_ROWS: usize = 128;
/// The panels of eight columns in a block.
pub const BLOCK_PANELS: usize = 24;
/// A product that takes less time than this is not cut into strips for threads (`100_runs`).
pub const LEAST_NANOSECONDS_TO_SHARE: f64 = 24_000.0;

/// How many columns of this `length` are packed at once. They take 16 MB, which is recycled.
pub fn packed_width(length: usize) -> usize {
    let block_width = 8 * BLOCK_PANELS;
    ((1 << 21) / length / block_width).max(1) * block_width
}

// ---- Long columns ----

/// The numbers of chosen pairs that a thread copies at once. They should stay in the last-level
/// cache (`activations`).
pub const NUMBERS_COPIED_AT_ONCE: usize = 1 << 19;
/// Identical columns are looked for if there are this many times as many close pairs as components
/// in them, as the search takes a read of its own (`identical`).
pub const CLOSE_PAIRS_PER_COMPONENT: usize = 8;
/// The share of its margin that the error of a screened correlation is unlikely to exceed. Bands
/// may differ so much in weight that only one counts (`activations`).
pub const LIKELY_ERROR_IN_BANDS: f32 = 0.1;

/// Whether a screen of long columns saves time. It must make up for quantising, and for one more
/// read. Rates are in multiplications per nanosecond (`activations`).
pub fn screening_bands_pays(fewer_components: usize, float_rate: f64, integer_rate: f64) -> bool {
    fewer_components as f64 * (1.0 / float_rate - 1.0 / integer_rate) > 5.0
}

/// The most candidates of long columns that are quicker to rescore than a finer product is, after a
/// screen in this many `bits` (`activations`).
pub fn most_long_candidates(components: usize, pairs: f64, bits: u32) -> f64 {
    2.0 * components as f64 + pairs / if bits == 8 { 16.0 } else { 6.0 }
}

// ---- The screen ----

/// The components of each side that are sampled (`large`).
pub const SAMPLE: usize = 32;
/// The words of a block's rows, which fill under half of a core's second-level cache (`unrelated`).
pub const SCREEN_BLOCK_WORDS: usize = 96 * 1024;
/// The columns of a block, which stream past its rows (`unrelated`).
pub const SCREEN_BLOCK_WIDTH: usize = 1536;
/// Only the top two are kept for up to this many pairs. Beyond that, candidate lists are faster,
/// because their cutoffs rise enough to skip most tiles (`square_f32`, `wide`).
pub const MOST_PAIRS_FOR_TOP_TWO: usize = 1 << 23;
/// In longer components, too many runners-up are within the margin of the best (`square_f32`).
pub const MOST_LENGTH_FOR_TOP_TWO: usize = 1024;
/// Once 8 bits have been sampled, 16 are tried only if they should take less than this share of
/// their time (`square_f32`).
pub const FINER_SCREEN_MUST_BEAT: f64 = 0.85;
/// Quantising a component takes as long as rescoring this many pairs of a cluster (`bert_words`).
pub const RESCORINGS_PER_QUANTISING: usize = 4;
/// How many times as fast the tile is by Winograd's identity, on a CPU that suits it (`gpt2`).
pub const WINOGRAD_GAIN: f64 = 1.4;
/// In shorter columns, 16-bit sums take as long to start as Winograd's identity saves (`curve`).
pub const LEAST_LENGTH_FOR_WINOGRAD: usize = 48;
/// A prefix is used only if it leaves less than this share of the work (`half_shared`).
pub const PREFIX_MUST_BEAT: f64 = 0.8;
/// Where more than one in this many pairs reach a cutoff, a quick test rules out too few tiles to
/// be worth its time (`gpt2`).
pub const PAIRS_PER_HIT_FOR_TILE_TEST: usize = 400;
/// The vectors of intervals that are taken apart at a time. With more, cutoffs would rise late (`gpt2`).
pub const VECTORS_SET_ASIDE: usize = 96;
/// The lists that share a lock and an allocation, either of which would cost more than listing a
/// candidate (`half_shared`).
pub const LISTS_PER_GROUP: usize = 256;
/// A group of lists has room for this many candidates at first (`gpt2`).
pub const FIRST_ROOM_OF_GROUP: usize = 8 * LISTS_PER_GROUP;
/// About how long it takes to sort the candidates of one group into their lists.
pub const NANOSECONDS_TO_SORT_GROUP: f64 = 5_000.0;
/// Passing a value down a sorted list this short is quicker than one mispredicted branch (`gpt2`).
pub const MOST_WITHOUT_BRANCHES: usize = 32;

/// The most candidates that a list keeps, for this many `wanted` partners out of `others`. Beyond
/// that, a finer product is cheaper than rescoring (`gpt2`).
pub fn list_capacity(wanted: usize, others: usize) -> usize {
    (others / 32).clamp(24, 128).saturating_add((wanted - 1).saturating_mul(6))
}

/// The share of a margin in bytes that an error is very unlikely to exceed. A margin allows for
/// rounding errors that all point one way. After a rotation they point anywhere, and this is over
/// five standard deviations of their sum (`gpt2`).
pub fn likely_error_in_bytes(length: usize) -> f32 {
    (4.0 / (length as f32).sqrt()).min(1.0)
}

// ---- The search ----

/// So many neighbors take 9 GB at the very worst. Beyond that, a sample predicts the result's size.
pub const MOST_PAIRS_UNCHECKED: usize = 1 << 26;
/// Fewer near duplicates are quickly compared pair by pair (`last_digits`).
pub const LEAST_NEAR_DUPLICATES: usize = 12;
/// A smaller cluster does not overflow the candidate lists (`clustered`).
pub const LEAST_CLUSTER: usize = 32;
/// Each cluster costs one more product with every component (`clustered`).
pub const MOST_CLUSTERS: usize = 256;
/// Screening a component costs about as much as comparing this many pairs one by one (`collapsed`).
pub const MOST_PAIR_BY_PAIR: usize = 4;
/// The components of each side from which those comparisons are counted (`collapsed`).
pub const UNRANKED_SAMPLE: usize = 4;

/// Whether looking for clusters among this many `open` components can be quicker than the `f64`
/// product (`clustered`).
pub fn clusters_pay(open: usize, length: usize) -> bool {
    open >= 16 * LEAST_CLUSTER && length >= 64
}

// ---- Matching ----

/// The most costs that are stored just because that is quicker. They take 268 MB.
pub const MOST_STORED_COSTS: usize = 1 << 25;
/// The most costs of sparse sets that are stored. Their passes skip most pairs (`one_hot`).
pub const MOST_STORED_SPARSE_COSTS: usize = 1 << 22;
/// With fewer components on a side, storing the costs is quicker than passes over all the rows
/// (`gpt2_by_size`, `activations`).
pub const LEAST_COMPONENTS_FOR_PASSES: usize = 1024;
/// In shorter components, a search for clear partners saves too little (`short_by_size`).
pub const LEAST_LENGTH_FOR_MINIMA: usize = 128;
/// In shorter components, the work on each 8-bit sum takes longer than the sum (`short_by_size`).
pub const LEAST_LENGTH_FOR_BYTES: usize = 48;
/// Longer lists cost more to compute than a finer pass does (`bumps`).
pub const LONGEST_LIST: usize = 256;
/// Shortlists this long come with very many components, and have to save memory (`dictionary`).
pub const LONG_SHORTLIST: usize = 40;
/// The most distant partners that a shortlist keeps (`bumps`).
pub const MOST_DISTANT_PARTNERS: usize = 8;
/// The pairs whose exact costs are computed together, which bounds their memory (`dictionary`).
pub const PAIRS_COMPARED_AT_ONCE: usize = 1 << 19;
/// With this many components on both sides, quantised sets are not kept from one pass to the next.
/// Making them again costs nothing beside the pass, and their memory is needed (`dictionary`).
pub const LEAST_COMPONENTS_TO_FREE_SCREEN: usize = 1 << 16;

/// A screen serves a matching if it tells the best partners of this share of a sample (`gpt2`).
pub const LEAST_SHARE_TELLING: f64 = 0.75;
/// A matching looks for best partners first if this share of a sample have a clear one (`large_f32`).
pub const LEAST_SHARE_CLEAR: f64 = 0.875;
/// The rows that are sampled before a small matching looks for best partners. They fill one panel of
/// the product (`everyday`).
pub const SMALL_SAMPLE: usize = 8;

/// Whether a screened search for best partners takes so much less time than storing the costs that
/// it is worth a sample to find out whether they are clear (`everyday`).
pub fn best_partners_beat_storing(fewer_components: usize, length: usize) -> bool {
    fewer_components >= 256 && length >= 192
}

/// The fewest components on a side for which screened passes beat storing the costs. Storing takes
/// time for each pair, and passes mostly for each component (`gpt2_by_size`). Short components have
/// many near ties, and so need more rounds (`short_by_size`).
pub fn least_components_for_screened_passes(length: usize) -> usize {
    let least = if length < LEAST_LENGTH_FOR_BYTES { 5000 } else { 2_400_000 / (length + 800) };
    least.max(LEAST_COMPONENTS_FOR_PASSES)
}

/// The partners in a first list. A pass grows with the square of the components, and the lists only
/// in step with them (`dictionary`).
pub fn first_list_length(columns: usize) -> usize {
    (columns.isqrt() / 3).clamp(12, LONG_SHORTLIST)
}

/// How many partners a list of this `length` keeps while it has been offered only a random `share`
/// of them. Hardly more than these will be in it at the end, and the others would take most of the
/// time (`gpt2`).
pub fn length_so_far(length: usize, share: f64) -> usize {
    let expected = share * length as f64;
    length.min((expected + 1.5 * expected.sqrt()) as usize + 3)
}

// ---- Chance ----

/// One core's time for setting up a draw, however small.
const NANOSECONDS_PER_DRAW: f64 = 5000.0;

/// One core's time for shuffling the rows of a set and matching it again, given the time of the
/// product alone (`chance`).
pub fn rows_draw_nanoseconds(product_nanoseconds: f64) -> f64 {
    NANOSECONDS_PER_DRAW + 4.0 * product_nanoseconds
}

/// One core's time for shuffling this many `costs` and solving for them (`chance`).
pub fn similarities_draw_nanoseconds(costs: usize) -> f64 {
    NANOSECONDS_PER_DRAW + 8.0 * costs as f64
}

// ---- Residuals ----

/// The rows of `W @ H` that a thread computes at a time, a multiple of 8 (`everyday`).
pub const RESIDUAL_BLOCK_ROWS: usize = 32;
/// Its columns, a multiple of 8. The block and that of the data should stay in the second-level
/// cache (`everyday`).
pub const RESIDUAL_BLOCK_COLUMNS: usize = 504;
/// The products that the tile adds up in one run for a residual, which keeps its operands in cache.
pub const RESIDUAL_STEPS_AT_ONCE: usize = 256;
/// Data with shorter rows are read down their columns, however they are stored, as each row has a
/// fixed cost.
pub const LEAST_RESIDUAL_ROW_LENGTH: usize = 24;
/// The stored entries of a sparse matrix that a thread measures at a time (`everyday`).
pub const STORED_ENTRIES_PER_JOB: usize = 2048;
/// The rows of a factor whose products a thread adds up at a time.
pub const FACTOR_ROWS_PER_JOB: usize = 1024;
/// The terms of a residual that are kept before they are added up.
pub const MOST_WAITING_TERMS: usize = 4096;

/// Whether visiting the `stored` entries of a sparse matrix beats multiplying out a model of this
/// `rank`. It also has to multiply each factor with itself (`everyday`).
pub fn stored_entries_beat_tiles(stored: usize, rows: usize, columns: usize, rank: usize) -> bool {
    let [stored, rows, columns, rank] = [stored, rows, columns, rank].map(|count| count as f64);
    6.0 * stored + (rows + columns) * rank < rows * columns
}

// ---- Tracks ----

/// About how long one core takes to match two steps whose components have this `length` (`tracks`).
pub fn link_nanoseconds(length: f64, counts: [usize; 2]) -> f64 {
    let [earlier, later] = counts.map(|count| count as f64 + 8.0);
    1500.0 + earlier * later * (2.0 + length / 40.0)
}

/// About how long one core takes to write an aligned step of this many `values` (`tracks`).
pub fn aligning_nanoseconds(values: f64) -> f64 {
    300.0 + values
}

// ---- Aligning ----

/// The values that a thread aligns at a time. They should stay in its second-level cache (`everyday`).
pub const ALIGNED_VALUES_PER_JOB: usize = 1 << 15;
/// The fewest rows in such a job, if each column lies in one piece (`calls results`).
pub const LEAST_ALIGNED_COLUMN_RUN: usize = 1024;
/// Zeroing a whole matrix writes this many values in the time that one takes in a single column
/// (`sessions`).
pub const VALUES_FILLED_AT_ONCE: usize = 8;

// ---- Assignment ----

/// About how long one core takes to solve an easy matrix with this many `entries` (`8x8`, `ragged`).
pub fn assignment_nanoseconds(entries: f64) -> f64 {
    300.0 + entries
}

/// Up to this many columns, a table over all their subsets, for eight matrices of a batch at once,
/// is quicker than searching (`8x8`).
pub const MOST_COLUMNS_SOLVED_IN_LANES: usize = 10;

/// Whether a tiny matrix in which so many of the `rows` are `free`, having lost their cheapest
/// columns, is worth the general solver's choice of a start (`medium` against `product`).
pub fn tiny_needs_better_start(free: usize, (rows, columns): (usize, usize)) -> bool {
    columns > 64 && free > 24 && 2 * free > rows
}

/// The times that each free row of a tiny matrix may bid (`losses`).
pub const TINY_ROUNDS_OF_BIDS: usize = 4;
/// A round in which fewer than one bid in this many succeeds is the last (`losses`).
pub const TINY_BIDS_PER_SUCCESS: usize = 4;
/// With fewer free rows in a tiny matrix, searches are as quick as bids (`uniform_10`).
pub const LEAST_TINY_BIDDERS: usize = 4;

/// Whether a tiny square in which so many `rows` are still `free` after their first bids starts again
/// from its columns' minima (`rankings`, `medium`). Those would break up a plateau, so where there
/// may be one it takes more (`gated`).
pub fn tiny_reduces_columns(free: usize, rows: usize, may_have_plateau: bool) -> bool {
    free > if may_have_plateau { rows / 2 } else { 4 + rows / 6 }
}

/// Whether bids over whole rows are given up, as so many are `stuck` in ties. A search then does better,
/// as it looks for a free column among the tied ones (`ten_levels`).
pub fn bids_are_stuck(stuck: usize, bids: usize) -> bool {
    2 * stuck > bids + 8
}

/// The bids over whole rows that are allowed for each free row (`limit_300` against `bumps`).
pub const ROW_BIDS_PER_FREE_ROW: usize = 4;

/// Gathering this many of the `rows` of a matrix that lies by columns takes about as long as
/// copying all of them (`detector_900x30`).
pub fn most_rows_gathered(rows: usize) -> usize {
    6 + rows / 8
}

/// The pairs of costs, or the rows, that are looked at to choose a start.
pub const SOLVER_PROBES: usize = 48;
/// With fewer columns, testing the columns' minima as prices costs more than it saves on average
/// (`heavy_tails`).
pub const LEAST_COLUMNS_TO_PROBE_PRICES: usize = 192;
/// A smaller problem is solved from any start in less time than a sample takes (`product`).
pub const LEAST_ROWS_TO_SAMPLE: usize = 48;

/// Scanning a row of fewer columns costs no more than following a list (`medium`).
pub const LEAST_COLUMNS_TO_LIST: usize = 512;
/// From a sample's prices, searches are short but lists soon go stale, so rows must be longer for
/// lists to pay (`product` against `colours`).
pub const LEAST_COLUMNS_TO_LIST_SAMPLED: usize = 1536;
/// Among fewer rows, no search comes to a row often enough to repay its list (`detector_900x30`).
pub const LEAST_ROWS_TO_LIST: usize = 32;

/// Whether so few rows are `free` that they are first sought without lists (`cosine_4000`).
pub fn few_rows_are_free(free: usize, rows: usize) -> bool {
    16 * free <= rows
}

/// Those searches go on for as long as they scan this many rows each.
pub const SCANS_OF_SHORT_SEARCH: usize = 4;
/// They may scan this many more in all.
pub const SPARE_SCANS: usize = 32;

/// About how long a search over lists takes, for the edges that it follows and those it queues.
pub fn following_nanoseconds(edges: usize, queued: usize) -> f64 {
    2.0 * edges as f64 + 15.0 * queued as f64
}

/// The nanoseconds that lists may lose against whole rows, which take this long `scanning`, before
/// they are given up. Renewed lists often repay their cost in later searches (`reshaped`, `product`).
pub fn list_allowance(rows: usize, scanning: f64) -> f64 {
    2.0 * rows as f64 * scanning
}

/// Among ties, lists that do not finish within this share of the usual patience are of little use
/// (`tardiness`).
pub const PATIENCE_AMONG_TIES: f64 = 0.25;
/// The rows that are left over from under a plateau are offered this many free columns each. Searches
/// are quicker for those that the costs above it still keep free (`tardiness`).
pub const OFFERS_ON_PLATEAU: usize = 4;
/// With this share of the costs under the exit, they are capped before any search (`losses`).
pub const LOOSE_SHARE_UNDER_EXIT: f64 = 0.6;
/// Starting again on capped costs takes about this many times the patience (`losses`).
pub const SPELLS_OF_RESTART: usize = 6;
/// With fewer free rows than this, going on is quicker than starting again.
pub const LEAST_ROWS_TO_RESTART: usize = 21;
/// The phases of the auction from which a dense problem starts again (`unrelated`).
pub const PHASES_OF_RESTART: i32 = 4;

/// The last rows take most of a phase's bids and change the prices little, so this many stay free.
pub fn rows_left_by_auction(rows: usize) -> usize {
    rows / 256
}

/// Whether rows of zeros may make a rectangle square. The added rows all want the same columns, so a
/// search through them takes their number squared.
pub fn padding_pays(rows: usize, columns: usize) -> bool {
    (1..=(rows / 4).min(1024)).contains(&(columns - rows))
}

/// Whether so many rows of a graph are `free` that an auction goes before any search (`gpt2`).
pub fn auction_goes_first(free: usize, rows: usize) -> bool {
    10 * free > rows
}

/// Each auction on a graph ends with bids that are 64 times finer. After this many they would be
/// lost in the rounding of the prices.
pub const MOST_AUCTIONS: u32 = 7;
/// How often those auctions' phases may run out of bids before the searches take over for good.
pub const MOST_OVERRUNS: usize = 16;

// ---- A consensus ----

/// The values in a band of rows that is summed or sorted over all runs, and so should stay in a
/// core's cache (`consensus`).
pub const COMBINED_VALUES_PER_BAND: usize = 1 << 13;
/// A run with at most this many values is measured by plain loops, as a product takes longer to set
/// up (`consensus`).
pub const MOST_VALUES_MEASURED_DIRECTLY: usize = 128;
/// The most values in totals that are kept as plain vectors while runs move. They, their copy and
/// one run should stay in the first-level cache (`consensus_growth`).
pub const MOST_VALUES_IN_SMALL_TOTALS: usize = 2048;
/// The most rounds in which all complex runs are turned at once, before they are taken one by one.
pub const MOST_ROUNDS_OF_TURNING: usize = 6;
/// A sparse matrix is worked on as a dense one if it stores at least this share of its values
/// (`consensus_sparse`).
pub const LEAST_DENSITY_TO_EXPAND: f64 = 0.1;
/// The most pairs for which a run's gains are stored. A wider run is matched by passes.
pub const MOST_STORED_GAINS: usize = 1 << 20;
