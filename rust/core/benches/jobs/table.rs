//! Timing a job beside its baseline, and printing a row for it.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use corrindex::ndarray::{Array, Dimension};
use corrindex::{Backend, Context, num_threads};

/// The contestants take turns, and each is given its best round.
const ROUNDS: usize = 5;
/// A round repeats a quick call until it takes this long, so that the clock's own time is lost in it.
const LEAST_ROUND: Duration = Duration::from_millis(5);
/// Answers agree if they differ by no more than this share of the baseline's, or of one.
const TOLERANCE: f64 = 1e-9;

/// What a job or a baseline finds, as numbers that can be compared.
pub trait Answer {
    fn numbers(&self) -> Vec<f64>;
}

impl Answer for f64 {
    fn numbers(&self) -> Vec<f64> {
        vec![*self]
    }
}

impl Answer for usize {
    fn numbers(&self) -> Vec<f64> {
        vec![*self as f64]
    }
}

impl<A: Answer, B: Answer> Answer for (A, B) {
    fn numbers(&self) -> Vec<f64> {
        [self.0.numbers(), self.1.numbers()].concat()
    }
}

impl<A: Answer> Answer for Vec<A> {
    fn numbers(&self) -> Vec<f64> {
        self.iter().flat_map(A::numbers).collect()
    }
}

impl<A: Answer, D: Dimension> Answer for Array<A, D> {
    fn numbers(&self) -> Vec<f64> {
        self.iter().flat_map(A::numbers).collect()
    }
}

fn agree(found: &impl Answer, expected: &impl Answer) -> bool {
    let (found, expected) = (found.numbers(), expected.numbers());
    let is_close = |(x, y): (&f64, &f64)| (x - y).abs() <= TOLERANCE * y.abs().max(1.0);
    !found.is_empty() && found.len() == expected.len() && found.iter().zip(&expected).all(is_close)
}

/// The rows that have been asked for, and how they have gone.
pub struct Table {
    words: Vec<String>,
    /// Of each row so far, on one thread.
    speed_ups: Vec<f64>,
    disagreements: usize,
}

impl Table {
    /// For the jobs whose names contain any of the `words`, or for all if there is none.
    pub fn start(words: Vec<String>) -> Self {
        let backend = Backend::selected().expect("a back end is selected").name();
        let threads = num_threads();
        println!("The back end is {backend}. Each baseline runs on one thread.\n");
        print_row([
            "Job",
            "Size",
            "Baseline",
            "Its time",
            "1 thread",
            "Ratio",
            &format!("{threads} threads"),
            "Ratio",
        ]);
        Self { words, speed_ups: Vec::new(), disagreements: 0 }
    }

    /// Checks the `job` against the `baseline`, which is made with these `crates`, and times both.
    pub fn compare<Found: Answer, Expected: Answer>(
        &mut self,
        (name, size): (&str, &str),
        job: impl Fn(Context) -> corrindex::Result<Found>,
        crates: &str,
        baseline: impl Fn() -> Expected,
    ) {
        if !self.words.is_empty() && !self.words.iter().any(|word| name.contains(word)) {
            return;
        }
        let on_all = Context::new().expect("a back end is selected");
        let on_one = on_all.with_threads(1);
        let run =
            |context| job(black_box(context)).unwrap_or_else(|error| panic!("{name}: {error}"));
        let expected = baseline();
        if !(agree(&run(on_one), &expected) && agree(&run(on_all), &expected)) {
            println!("{name}, {size}: THE ANSWERS DISAGREE");
            self.disagreements += 1;
            return;
        }

        let (mut of_baseline, mut of_one, mut of_all) = (f64::MAX, f64::MAX, f64::MAX);
        for _ in 0..ROUNDS {
            of_baseline = of_baseline.min(seconds_per_call(&baseline));
            of_one = of_one.min(seconds_per_call(|| run(on_one)));
            of_all = of_all.min(seconds_per_call(|| run(on_all)));
        }
        let time = |seconds| format!("{:.1?}", Duration::from_secs_f64(seconds));
        let ratio = |seconds: f64| format!("{:.2}x", of_baseline / seconds);
        print_row([
            name,
            size,
            crates,
            &time(of_baseline),
            &time(of_one),
            &ratio(of_one),
            &time(of_all),
            &ratio(of_all),
        ]);
        self.speed_ups.push(of_baseline / of_one);
    }

    pub fn finish(self) -> ExitCode {
        if self.disagreements > 0 {
            println!("\nThe answers disagree in {} rows.", self.disagreements);
            return ExitCode::FAILURE;
        }
        if self.speed_ups.is_empty() {
            println!("\nNo job has such a name.");
            return ExitCode::FAILURE;
        }
        let logarithms = self.speed_ups.iter().map(|speed_up| speed_up.ln());
        let mean = (logarithms.sum::<f64>() / self.speed_ups.len() as f64).exp();
        println!(
            "\nAll the answers agree. On one thread, the geometric mean of the ratios is {mean:.1}x."
        );
        ExitCode::SUCCESS
    }
}

fn print_row(
    [job, size, crates, of_baseline, of_one, ratio_on_one, of_all, ratio_on_all]: [&str; 8],
) {
    print!("{job:<29}{size:<22}{crates:<22}{of_baseline:>9}");
    println!("{of_one:>10}{ratio_on_one:>9}{of_all:>11}{ratio_on_all:>9}");
}

fn seconds_per_call<T>(call: impl Fn() -> T) -> f64 {
    let mut repeats = 1;
    loop {
        let start = Instant::now();
        (0..repeats).for_each(|_| drop(black_box(black_box(&call)())));
        let elapsed = start.elapsed();
        if elapsed >= LEAST_ROUND {
            return elapsed.as_secs_f64() / f64::from(repeats);
        }
        repeats *= 4;
    }
}
