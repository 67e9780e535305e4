//! AVX-512, with or without VNNI's integer dot products.

use std::arch::asm;
use std::arch::x86_64::*;
use std::sync::LazyLock;

use super::{DOUBLES, Doubles, RowBytes, Simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx512<const VNNI: bool>(());

impl<const VNNI: bool> Avx512<VNNI> {
    pub fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && (!VNNI || is_x86_feature_detected!("avx512vnni"));
        found.then_some(Self(()))
    }
}

/// Whether this CPU has vector units that can add but cannot multiply. AMD's have two such beside
/// their two multipliers, while on Intel's the additions would take the multipliers' turns.
pub(super) fn has_spare_adders() -> bool {
    static IS_AMD: LazyLock<bool> = LazyLock::new(|| {
        #[allow(unused_unsafe, reason = "newer compilers know that this is safe")]
        // SAFETY: every x86-64 CPU has the `cpuid` instruction.
        let vendor = unsafe { __cpuid(0) };
        bytemuck::bytes_of(&[vendor.ebx, vendor.edx, vendor.ecx]) == b"AuthenticAMD"
    });
    *IS_AMD
}

vector!(F64: [f64; 8] in [__m512d; 1]);
vector!(F32: [f32; 16] in [__m512; 1]);
vector!(I32: [i32; 16] in [__m512i; 1]);

floats! {
    F64,
    operators: {
        Add::add => _mm512_add_pd,
        Sub::sub => _mm512_sub_pd,
        Mul::mul => _mm512_mul_pd,
        Div::div => _mm512_div_pd,
    },
    methods: {
        mul_add(a, b, c) => _mm512_fmadd_pd(a, b, c),
        max(a, b) => _mm512_max_pd(a, b),
        min(a, b) => _mm512_min_pd(a, b),
        abs(a) => _mm512_abs_pd(a),
        sqrt(a) => _mm512_sqrt_pd(a),
        if_less(a, b, x, y) => _mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(a, b), y, x),
    },
    at_least(a, b) => _mm512_cmp_pd_mask::<_CMP_GE_OQ>(a, b).into(),
}

floats! {
    F32,
    operators: {
        Add::add => _mm512_add_ps,
        Sub::sub => _mm512_sub_ps,
        Mul::mul => _mm512_mul_ps,
        Div::div => _mm512_div_ps,
    },
    methods: {
        mul_add(a, b, c) => _mm512_fmadd_ps(a, b, c),
        max(a, b) => _mm512_max_ps(a, b),
        min(a, b) => _mm512_min_ps(a, b),
        abs(a) => _mm512_abs_ps(a),
        sqrt(a) => _mm512_sqrt_ps(a),
        if_less(a, b, x, y) => _mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b), y, x),
    },
    at_least(a, b) => _mm512_cmp_ps_mask::<_CMP_GE_OQ>(a, b).into(),
}

/// `_mm512_dpwssd_epi32`, which the compiler would split in two where one sum takes two in a row.
/// That shortens a chain that other sums hide anyway, and takes the adders that Winograd's tile needs.
#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
fn vpdpwssd(mut sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
    // SAFETY: the instruction touches only its operands, and this function requires `avx512vnni`.
    unsafe {
        asm!(
            "vpdpwssd {sum}, {a}, {b}",
            sum = inout(zmm_reg) sum,
            a = in(zmm_reg) a,
            b = in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

// SAFETY: `detect` is the only constructor, and checks every feature used here.
unsafe impl<const VNNI: bool> Simd for Avx512<VNNI> {
    const WIDE_TILE: bool = true;
    const ROW_BYTES: RowBytes = RowBytes::unsigned(VNNI);
    const SUITS_WINOGRAD: bool = VNNI;

    type F64 = F64;
    type F32 = F32;
    type I32 = I32;

    #[inline(always)]
    fn vectorize<T>(self, job: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn with_vnni<T>(job: impl FnOnce() -> T) -> T {
            job()
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn without_vnni<T>(job: impl FnOnce() -> T) -> T {
            job()
        }
        // SAFETY: `self` exists, so `detect` found these features.
        unsafe { if VNNI { with_vnni(job) } else { without_vnni(job) } }
    }

    #[inline(always)]
    fn transpose(self, square: [Doubles; DOUBLES]) -> [Doubles; DOUBLES] {
        let mut rows: [__m512d; DOUBLES] = bytemuck::cast(square);
        // SAFETY: `self` exists, so the CPU has AVX-512F.
        unsafe {
            for at in [0, 2, 4, 6] {
                let (a, b) = (rows[at], rows[at + 1]);
                (rows[at], rows[at + 1]) = (_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b));
            }
            for (low, high) in [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)] {
                let (a, b) = (rows[low], rows[high]);
                rows[low] = _mm512_shuffle_f64x2::<0b10_00_10_00>(a, b);
                rows[high] = _mm512_shuffle_f64x2::<0b11_01_11_01>(a, b);
            }
        }
        bytemuck::cast(rows)
    }

    // Left to itself, the compiler widens some lanes one by one if a transposition follows.
    #[inline(always)]
    fn widen_singles(self, values: [f32; DOUBLES]) -> Doubles {
        // SAFETY: `self` exists, so the CPU has AVX-512F.
        bytemuck::cast(unsafe { _mm512_cvtps_pd(bytemuck::cast(values)) })
    }

    #[inline(always)]
    fn largest_single(self, values: F32) -> f32 {
        // SAFETY: `self` exists, so the CPU has AVX-512F.
        unsafe { _mm512_reduce_max_ps(values.0[0]) }
    }

    #[inline(always)]
    fn add_i8(self, a: I32, b: I32) -> I32 {
        each_register!(|a, b| _mm512_add_epi8(a, b))
    }

    #[inline(always)]
    fn add_i16(self, a: I32, b: I32) -> I32 {
        each_register!(|a, b| _mm512_add_epi16(a, b))
    }

    #[inline(always)]
    fn add_i32(self, a: I32, b: I32) -> I32 {
        each_register!(|a, b| _mm512_add_epi32(a, b))
    }

    #[inline(always)]
    fn dot_i16(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| if VNNI {
            vpdpwssd(sum, row, column)
        } else {
            _mm512_add_epi32(sum, _mm512_madd_epi16(row, column))
        })
    }

    #[inline(always)]
    fn dot_i8(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| if VNNI {
            _mm512_dpbusd_epi32(sum, row, column)
        } else {
            _mm512_add_epi16(sum, _mm512_maddubs_epi16(row, column))
        })
    }
}
