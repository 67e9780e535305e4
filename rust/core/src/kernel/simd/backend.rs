//! The run-time choice of an instruction set.

use std::sync::LazyLock;

#[cfg(target_arch = "x86_64")]
use super::avx2::Avx2;
#[cfg(target_arch = "x86_64")]
use super::avx512::{Avx512, has_spare_adders};
#[cfg(target_arch = "aarch64")]
use super::neon::Neon;
use super::portable::Portable;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(Avx512<true>),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512<false>),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(Avx2<true>),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2<false>),
    #[cfg(target_arch = "aarch64")]
    NeonDot(Neon<true>),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon<false>),
    Portable(Portable),
}

/// Evaluates `$body`, compiled for the back end, with `$simd` bound to its token.
macro_rules! dispatch {
    ($backend:expr, |$simd:ident| $body:expr) => {
        $crate::kernel::simd::dispatch!(@arms $backend, $simd, $body,
            #[cfg(target_arch = "x86_64")] Avx512Vnni,
            #[cfg(target_arch = "x86_64")] Avx512,
            #[cfg(target_arch = "x86_64")] AvxVnni,
            #[cfg(target_arch = "x86_64")] Avx2,
            #[cfg(target_arch = "aarch64")] NeonDot,
            #[cfg(target_arch = "aarch64")] Neon,
            Portable)
    };
    (@arms $backend:expr, $simd:ident, $body:expr, $($(#[$only:meta])? $token:ident),*) => {
        match $backend.token() {
            $($(#[$only])? $crate::kernel::simd::Token::$token($simd) => {
                $crate::kernel::simd::Simd::vectorize($simd, #[inline(always)] || $body)
            })*
        }
    };
}
pub(crate) use dispatch;

/// An instruction set that this CPU has.
///
/// ```
/// use corrindex::Backend;
///
/// assert_eq!(Backend::available().last().unwrap().name(), "portable");
/// assert!(Backend::named("abacus").is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Token);

impl Backend {
    /// Every back end that this CPU can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let tokens = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Token::Avx512Vnni),
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Token::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Token::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Token::Avx2),
            #[cfg(target_arch = "aarch64")]
            Neon::detect().map(Token::NeonDot),
            #[cfg(target_arch = "aarch64")]
            Neon::detect().map(Token::Neon),
            Some(Token::Portable(Portable)),
        ];
        tokens.into_iter().flatten().map(Self)
    }

    /// The back end with this [`name`](Self::name). On a CPU without byte dot products,
    /// `"avx512"` and `"neon"` give the variant that does without them.
    ///
    /// # Errors
    /// [`Error::UnknownBackend`] if this CPU has no such back end.
    pub fn named(name: &str) -> Result<Self> {
        let fits = |known: &str| known == name || known.strip_suffix("-nodot") == Some(name);
        Self::available().find(|backend| fits(backend.name())).ok_or_else(|| {
            let available = Self::available().map(Self::name).collect::<Vec<_>>().join(", ");
            Error::UnknownBackend { name: name.into(), available }
        })
    }

    /// The back end that `CORRINDEX_SIMD` names at first use, or else the fastest.
    ///
    /// # Errors
    /// [`Error::UnknownBackend`] if the variable names one that this CPU does not have.
    pub fn selected() -> Result<Self> {
        static SELECTED: LazyLock<Result<Backend>> =
            LazyLock::new(|| match std::env::var("CORRINDEX_SIMD") {
                Ok(name) if !name.is_empty() => Backend::named(&name),
                _ => Ok(Backend::available().next().expect("portable is always there")),
            });
        SELECTED.clone()
    }

    /// One of `avx512`, `avx512-nodot`, `avx-vnni`, `avx2`, `neon`, `neon-nodot` and `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512Vnni(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512-nodot",
            #[cfg(target_arch = "x86_64")]
            Token::AvxVnni(_) => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Token::NeonDot(_) => "neon",
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => "neon-nodot",
            Token::Portable(_) => "portable",
        }
    }

    /// Roughly how fast the tile multiplies. Only the choice between exact paths depends on it.
    pub(crate) fn rates(self) -> Rates {
        let (float64, int16, int8) = match self.name() {
            "avx512" => (40.0, 160.0, 320.0),
            "avx512-nodot" => (40.0, 120.0, 240.0),
            "avx-vnni" => (20.0, 80.0, 160.0),
            "avx2" => (20.0, 60.0, 125.0),
            "neon" => (16.0, 16.0, 120.0),
            "neon-nodot" => (8.0, 8.0, 16.0),
            _ => (6.0, 6.0, 6.0),
        };
        Rates { float64, int16, int8 }
    }

    /// Whether this CPU gains by trading integer multiplications for additions.
    pub(crate) fn suits_winograd(self) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Token::Avx512Vnni(_) => has_spare_adders(),
            _ => false,
        }
    }

    pub(crate) fn token(self) -> Token {
        self.0
    }
}

/// Multiplications per nanosecond on one core.
pub(crate) struct Rates {
    pub float64: f64,
    pub int16: f64,
    pub int8: f64,
}
