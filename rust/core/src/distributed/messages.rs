//! What a cluster asks of two blocks, and how that travels. Components are numbered within their
//! blocks here.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::product::magnitude::Magnitude;
use crate::product::similarity::Sign;
use crate::reduce::cost::rule::Rule;
use crate::reduce::least_slack::pass::Pass;
use crate::reduce::partners::Query;
use crate::runtime::memory::filled;

/// Each names the type of its reply.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// `[Census; 2]`.
    Census,
    /// `Option<Bests>`, or `None` if both blocks are all dead. A partner is wanted only if its gap
    /// is within the component's limit.
    Nearest { sign: Sign, limits: [Vec<f64>; 2] },
    /// `Option<Vec<Vec<Ranked>>>`, likewise: for the first block or, if `is_flipped`, the second.
    Neighbors { sign: Sign, is_flipped: bool, query: Query, limits: Vec<f64> },
    /// The rows are the first block's live components or, if `is_flipped`, the second's.
    Costs { rule: Rule, longest: Magnitude, is_flipped: bool, wanted: CostRequest },
}

/// The methods of a [`WholeSource`](crate::matching::source::WholeSource).
#[derive(Serialize, Deserialize)]
pub(super) enum CostRequest {
    /// `Vec<Precision>`.
    Screens,
    /// `Shortlists`.
    Listed(Pass),
    /// `Vec<f64>`.
    Of(Vec<(usize, usize)>),
    /// `Vec<Reported>`.
    Reported(Vec<(usize, usize)>),
    /// `Vec<f64>`, row by row.
    All,
}

/// What a matching must know of a block, or of a whole set, before it starts.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Census {
    pub live: Vec<usize>,
    /// Those of the live components.
    pub magnitudes: Vec<Magnitude>,
    /// The components that are dead but not zero.
    pub constant: Vec<usize>,
}

/// Heads every message, as their form may change from one version to the next.
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn encoded_size(message: &impl Serialize) -> usize {
    let counter = postcard::ser_flavors::Size::default();
    postcard::serialize_with_flavor(&(VERSION, message), counter).expect("counting cannot fail")
}

/// `out` must have the [`encoded_size`].
pub(super) fn encode_into(message: &impl Serialize, out: &mut [u8]) -> Result<()> {
    let written = postcard::to_slice(&(VERSION, message), out);
    written.map(drop).map_err(|error| Error::InvalidArgument(format!("cannot encode: {error}")))
}

pub(super) fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = filled(0, encoded_size(message))?;
    encode_into(message, &mut bytes).map(|()| bytes)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let damaged = |error| Error::InvalidArgument(format!("cannot read a message: {error}"));
    let (version, rest) = postcard::take_from_bytes::<&str>(bytes).map_err(damaged)?;
    if version != VERSION {
        return Err(Error::InvalidArgument(format!(
            "the caller and its workers must have one version, but have {version} and {VERSION}"
        )));
    }
    postcard::from_bytes(rest).map_err(damaged)
}
