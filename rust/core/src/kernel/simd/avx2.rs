//! AVX2 and FMA, with or without AVX-VNNI's integer dot products.

use std::arch::x86_64::*;

use super::{DOUBLES, Doubles, RowBytes, Simd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub fn detect() -> Option<Self> {
        let found = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && (!VNNI || is_x86_feature_detected!("avxvnni"));
        found.then_some(Self(()))
    }
}

vector!(F64: [f64; 8] in [__m256d; 2]);
vector!(F32: [f32; 16] in [__m256; 2]);
vector!(I32: [i32; 16] in [__m256i; 2]);

floats! {
    F64,
    operators: {
        Add::add => _mm256_add_pd,
        Sub::sub => _mm256_sub_pd,
        Mul::mul => _mm256_mul_pd,
        Div::div => _mm256_div_pd,
    },
    methods: {
        mul_add(a, b, c) => _mm256_fmadd_pd(a, b, c),
        max(a, b) => _mm256_max_pd(a, b),
        min(a, b) => _mm256_min_pd(a, b),
        abs(a) => _mm256_andnot_pd(_mm256_set1_pd(-0.0), a),
        sqrt(a) => _mm256_sqrt_pd(a),
        if_less(a, b, x, y) => _mm256_blendv_pd(y, x, _mm256_cmp_pd::<_CMP_LT_OQ>(a, b)),
    },
    at_least(a, b) => _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_GE_OQ>(a, b)) as u32,
}

floats! {
    F32,
    operators: {
        Add::add => _mm256_add_ps,
        Sub::sub => _mm256_sub_ps,
        Mul::mul => _mm256_mul_ps,
        Div::div => _mm256_div_ps,
    },
    methods: {
        mul_add(a, b, c) => _mm256_fmadd_ps(a, b, c),
        max(a, b) => _mm256_max_ps(a, b),
        min(a, b) => _mm256_min_ps(a, b),
        abs(a) => _mm256_andnot_ps(_mm256_set1_ps(-0.0), a),
        sqrt(a) => _mm256_sqrt_ps(a),
        if_less(a, b, x, y) => _mm256_blendv_ps(y, x, _mm256_cmp_ps::<_CMP_LT_OQ>(a, b)),
    },
    at_least(a, b) => _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(a, b)) as u32,
}

// SAFETY: `detect` is the only constructor, and checks every feature used here.
unsafe impl<const VNNI: bool> Simd for Avx2<VNNI> {
    const WIDE_TILE: bool = false;
    const ROW_BYTES: RowBytes = RowBytes::unsigned(VNNI);

    type F64 = F64;
    type F32 = F32;
    type I32 = I32;

    #[inline(always)]
    fn vectorize<T>(self, job: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,fma,avxvnni")]
        fn with_vnni<T>(job: impl FnOnce() -> T) -> T {
            job()
        }
        #[target_feature(enable = "avx2,fma")]
        fn without_vnni<T>(job: impl FnOnce() -> T) -> T {
            job()
        }
        // SAFETY: `self` exists, so `detect` found these features.
        unsafe { if VNNI { with_vnni(job) } else { without_vnni(job) } }
    }

    #[inline(always)]
    fn transpose(self, square: [Doubles; DOUBLES]) -> [Doubles; DOUBLES] {
        let rows: [[__m256d; 2]; DOUBLES] = bytemuck::cast(square);
        let mut result = rows;
        for (down, across) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            for odd in 0..2 {
                let quarter = &rows[4 * down..];
                let [a, b] = [quarter[0][across], quarter[1][across]];
                let [c, d] = [quarter[2][across], quarter[3][across]];
                // SAFETY: `self` exists, so the CPU has AVX2.
                unsafe {
                    let (ab, cd) = match odd {
                        0 => (_mm256_unpacklo_pd(a, b), _mm256_unpacklo_pd(c, d)),
                        _ => (_mm256_unpackhi_pd(a, b), _mm256_unpackhi_pd(c, d)),
                    };
                    result[4 * across + odd][down] = _mm256_permute2f128_pd::<0x20>(ab, cd);
                    result[4 * across + odd + 2][down] = _mm256_permute2f128_pd::<0x31>(ab, cd);
                }
            }
        }
        bytemuck::cast(result)
    }

    #[inline(always)]
    fn dot_i16(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| if VNNI {
            _mm256_dpwssd_avx_epi32(sum, row, column)
        } else {
            _mm256_add_epi32(sum, _mm256_madd_epi16(row, column))
        })
    }

    #[inline(always)]
    fn dot_i8(self, sum: I32, row: I32, column: I32) -> I32 {
        each_register!(|sum, row, column| if VNNI {
            _mm256_dpbusd_avx_epi32(sum, row, column)
        } else {
            _mm256_add_epi16(sum, _mm256_maddubs_epi16(row, column))
        })
    }
}
