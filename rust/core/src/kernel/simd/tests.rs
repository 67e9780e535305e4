use std::array::from_fn;

use super::*;

fn check_floats<S: Simd>(simd: S, rng: &mut fastrand::Rng) {
    // Small integers: every operation but `sqrt` and `/` is exact, fused or not.
    macro_rules! check {
        ($load:ident, $lanes:ty) => {
            let [a, b, c]: [$lanes; 3] = from_fn(|_| from_fn(|_| rng.i8(-4..4).into()));
            let [x, y, z] = [a, b, c].map(|lanes| simd.$load(lanes));
            let nine = simd.$load(from_fn(|_| 9.0));
            assert_eq!((x + y * z - x / nine).lanes(), from_fn(|i| a[i] + b[i] * c[i] - a[i] / 9.));
            assert_eq!(x.mul_add(y, z).lanes(), from_fn(|i| a[i] * b[i] + c[i]));
            assert_eq!(x.max(y).min(z).lanes(), from_fn(|i| a[i].max(b[i]).min(c[i])));
            assert_eq!(x.abs().sqrt().lanes(), a.map(|lane| lane.abs().sqrt()));
            assert_eq!(
                x.if_less(y, z, nine).lanes(),
                from_fn(|i| if a[i] < b[i] { c[i] } else { 9. })
            );
            assert!(set_bits(x.at_least(y)).eq((0..a.len()).filter(|&i| a[i] >= b[i])));
        };
    }
    check!(doubles, Doubles);
    check!(singles, Singles);
    let singles: Singles = from_fn(|_| rng.f32() - 0.9);
    assert_eq!(
        simd.largest_single(simd.singles(singles)),
        singles.into_iter().fold(-1.0, f32::max)
    );
    assert_eq!(simd.widen_singles(from_fn(|i| singles[i])), from_fn(|i| singles[i].into()));
    let square: [Doubles; DOUBLES] = from_fn(|_| from_fn(|_| rng.f64()));
    assert_eq!(simd.transpose(square), from_fn(|i| from_fn(|j| square[j][i])));
}

fn check_integers<S: Simd>(simd: S, rng: &mut fastrand::Rng) {
    let start: Words = from_fn(|_| rng.i32(..));
    let more: Words = from_fn(|_| rng.i32(..));
    let [x, y] = [simd.words(start), simd.words(more)];
    assert_eq!(simd.add_i32(x, y).lanes(), from_fn(|i| start[i].wrapping_add(more[i])));
    let [a, b, sums]: [[u8; 64]; 3] = bytemuck::cast([start, more, simd.add_i8(x, y).lanes()]);
    assert_eq!(sums, from_fn(|i| a[i].wrapping_add(b[i])));
    let [a, b, sums]: [[u16; 32]; 3] = bytemuck::cast([start, more, simd.add_i16(x, y).lanes()]);
    assert_eq!(sums, from_fn(|i| a[i].wrapping_add(b[i])));

    // The ends of the range are where an instruction would saturate.
    let mut draw = |limit: i32| [-limit, limit, rng.i32(-limit..=limit)][rng.usize(..3)];
    let expected = |a: &[i32], b: &[i32]| -> Words {
        let each = a.len() / SINGLES;
        let products = |lane| (lane * each..(lane + 1) * each).map(|at| a[at] * b[at]);
        from_fn(|lane| products(lane).fold(start[lane], i32::wrapping_add))
    };

    let [a, b]: [[i32; 32]; 2] = from_fn(|_| from_fn(|_| draw(32767)));
    let [row, column] = [a, b].map(|x| simd.words(bytemuck::cast(x.map(|x| x as i16))));
    assert_eq!(simd.dot_i16(simd.words(start), row, column).lanes(), expected(&a, &b));

    let a: [i32; 64] = from_fn(|_| draw(S::ROW_BYTES.limit) + S::ROW_BYTES.bias);
    let b: [i32; 64] = from_fn(|_| draw(127));
    let [row, column] = [a, b].map(|x| simd.words(bytemuck::cast(x.map(|x| x as u8))));
    let halves: [i16; 32] = bytemuck::cast(start);
    let halves: [i16; 32] = from_fn(|at| {
        halves[at].wrapping_add((a[2 * at] * b[2 * at] + a[2 * at + 1] * b[2 * at + 1]) as i16)
    });
    let expected =
        if S::ROW_BYTES.sums_in_halves { bytemuck::cast(halves) } else { expected(&a, &b) };
    assert_eq!(simd.dot_i8(simd.words(start), row, column).lanes(), expected);
}

#[test]
fn every_operation_agrees_with_scalar_code() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for backend in Backend::available() {
        for _ in 0..100 {
            dispatch!(backend, |simd| check_floats(simd, rng));
            dispatch!(backend, |simd| check_integers(simd, rng));
        }
    }
}

/// A back end that detection misses would be skipped by every other test without a word.
#[test]
fn the_back_ends_found_are_those_the_cpu_has() {
    let found: Vec<_> = Backend::available().map(Backend::name).collect();
    if let Ok(expected) = std::env::var("CORRINDEX_EXPECTED_BACKENDS") {
        assert_eq!(found.join(","), expected);
    } else if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap();
        let flags = [
            ("avx512", "avx512_vnni"),
            ("avx512-nodot", "avx512bw"),
            ("avx-vnni", "avx_vnni"),
            ("avx2", "avx2"),
        ];
        for (name, flag) in flags {
            let listed = cpu.split_whitespace().any(|word| word == flag);
            assert!(found.contains(&name) || !listed, "{name} was not detected");
        }
    }
    assert_eq!(found.last(), Some(&"portable"));
}
