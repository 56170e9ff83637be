//! Image instructions against a direct reading of the specification's chapter on addressing and conversion.

use crate::kernel::{input, output, run};
use fastrand::Rng;
use half::f16;
use opencl_sys::*;
use weft_builtins::{ImageDescriptor, ImageFormat, ImageShape, image_formats, sampler_bits};
use weft_jit::Argument;

const RGBA_FLOAT: ImageFormat = ImageFormat { order: CL_RGBA, channel_type: CL_FLOAT };

fn describe<T>(texels: &mut [T], format: ImageFormat, shape: ImageShape) -> ImageDescriptor {
    ImageDescriptor::new(texels.as_mut_ptr() as u64, format, shape).unwrap()
}

fn row(width: usize) -> ImageShape {
    ImageShape { width: width as u32, height: 1, depth: 1, layers: 1, row_pitch: 0, slice_pitch: 0 }
}

/// The components that each channel feeds, in the order of memory.
fn channels(order: cl_channel_order) -> &'static [&'static [usize]] {
    match order {
        CL_R | CL_DEPTH => &[&[0]],
        CL_A => &[&[3]],
        CL_RG => &[&[0], &[1]],
        CL_INTENSITY => &[&[0, 1, 2, 3]],
        CL_LUMINANCE => &[&[0, 1, 2]],
        CL_ARGB => &[&[3], &[0], &[1], &[2]],
        CL_ABGR => &[&[3], &[2], &[1], &[0]],
        order if order == CL_BGRA || order == CL_sBGRA => &[&[2], &[1], &[0], &[3]],
        _ => &[&[0], &[1], &[2], &[3]],
    }
}

/// A channel's size in bytes, the suffix of the functions that access it, and its value from its bits.
fn channel(ty: cl_channel_type) -> (usize, &'static str, fn(u32) -> f64) {
    match ty {
        CL_UNORM_INT8 => (1, "f", |bits| f64::from(bits) / 255.0),
        CL_UNORM_INT16 => (2, "f", |bits| f64::from(bits) / 65535.0),
        CL_SNORM_INT8 => (1, "f", |bits| f64::from(bits as i8) / 127.0),
        CL_SNORM_INT16 => (2, "f", |bits| f64::from(bits as i16) / 32767.0),
        CL_UNSIGNED_INT8 => (1, "ui", f64::from),
        CL_UNSIGNED_INT16 => (2, "ui", f64::from),
        CL_UNSIGNED_INT32 => (4, "ui", f64::from),
        CL_SIGNED_INT8 => (1, "i", |bits| (bits as i8).into()),
        CL_SIGNED_INT16 => (2, "i", |bits| (bits as i16).into()),
        CL_SIGNED_INT32 => (4, "i", |bits| (bits as i32).into()),
        CL_HALF_FLOAT => (2, "f", |bits| f16::from_bits(bits as u16).into()),
        _ => (4, "f", |bits| f32::from_bits(bits).into()),
    }
}

fn from_srgb(c: f64) -> f64 {
    if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) }
}

#[test]
fn every_format_reads_its_values_and_writes_them_back() {
    const WIDTH: usize = 300;
    let mut rng = Rng::with_seed(2);
    for format in image_formats() {
        let ((bytes, suffix, value), channels) = (channel(format.channel_type), channels(format.order));
        // NaNs, and the signed fraction below -1, do not come back as they were.
        let kept = |&bits: &u32| !(value(bits).is_nan() || suffix == "f" && bits == 1 << (8 * bytes - 1));
        let random = std::iter::repeat_with(|| rng.u32(..) >> (32 - 8 * bytes));
        let fields: Vec<u32> = random.filter(kept).take(WIDTH * channels.len()).collect();
        let mut from: Vec<u8> = fields.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(bytes)).collect();
        let (mut to, mut colors) = (vec![0; from.len()], vec![[0.0f64; 4]; WIDTH]);
        let source = format!(
            "kernel void test(global double *colors, read_only image1d_t from, write_only image1d_t to) {{
                int x = get_global_id(0);
                vstore4(convert_double4(read_image{suffix}(from, x)), x, colors);
                write_image{suffix}(to, x, read_image{suffix}(from, x));
            }}"
        );
        let (source_image, target) = (describe(&mut from, format, row(WIDTH)), describe(&mut to, format, row(WIDTH)));
        run(&source, WIDTH, &[output(&mut colors), Argument::Image(&source_image), Argument::Image(&target)]);

        assert_eq!(from, to, "{format:x?}");
        let srgb = format.order == CL_sRGBA || format.order == CL_sBGRA;
        for (texel, got) in fields.chunks(channels.len()).zip(colors) {
            let mut expected = [0.0, 0.0, 0.0, 1.0];
            for (&bits, components) in texel.iter().zip(channels) {
                components
                    .iter()
                    .for_each(|&c| expected[c] = if srgb && c < 3 { from_srgb(value(bits)) } else { value(bits) });
            }
            let tolerance = if suffix == "f" { 1e-6 } else { 0.0 };
            let close = got.iter().zip(expected).all(|(&got, e)| got == e || (got - e).abs() <= e.abs() * tolerance);
            assert!(close, "{format:x?}: {got:?} for {expected:?}");
        }
    }
}

#[test]
fn writes_saturate_and_stay_inside() {
    let cases: [(_, _, [u8; 4]); 4] = [
        (CL_UNORM_INT8, "f(to, x, (float4)(NAN, -1, 2, 0.5f))", [0, 0, 255, 128]),
        (CL_SNORM_INT8, "f(to, x, (float4)(NAN, -2, 2, -1))", [0, 128, 127, 129]),
        (CL_SIGNED_INT8, "i(to, x, (int4)(INT_MIN, -5, 128, 5))", [128, 251, 127, 5]),
        (CL_UNSIGNED_INT8, "ui(to, x, (uint4)(UINT_MAX, 256, 255, 0))", [255, 255, 255, 0]),
    ];
    for (channel_type, call, expected) in cases {
        let source =
            format!("kernel void test(write_only image1d_t to) {{ int x = get_global_id(0) - 1; write_image{call}; }}");
        let mut texels = [[7u8; 4]; 3];
        run(
            &source,
            3,
            &[Argument::Image(&describe(&mut texels[1..], ImageFormat { order: CL_RGBA, channel_type }, row(1)))],
        );
        assert_eq!(texels, [[7; 4], expected, [7; 4]], "{call}");
    }
}

/// The texels that a coordinate in texels reads along one axis, with their weights. The border is left out.
fn taps(u: f64, size: i64, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Vec<(i64, f64)> {
    let (first, weight) = match filter {
        CL_FILTER_LINEAR => ((u - 0.5).floor(), u - 0.5 - (u - 0.5).floor()),
        _ => (u.floor(), 0.0),
    };
    let address = |index: i64| match addressing {
        CL_ADDRESS_CLAMP => Some(index).filter(|index| (0..size).contains(index)),
        CL_ADDRESS_REPEAT => Some(index.rem_euclid(size)),
        CL_ADDRESS_MIRRORED_REPEAT => Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))),
        _ => Some(index.clamp(0, size - 1)),
    };
    let both = [(first as i64, 1.0 - weight), (first as i64 + 1, weight)];
    both.into_iter().filter_map(|(index, weight)| Some((address(index)?, weight))).collect()
}

#[test]
fn samplers_address_and_filter_every_kind_of_image() {
    let kinds = [
        ("1d", "x", 1, 1),
        ("1d_array", "xy", 1, 3),
        ("2d", "xy", 2, 1),
        ("2d_array", "xyzw", 2, 3),
        ("3d", "xyzw", 3, 1),
    ];
    let modes = [
        (false, CL_ADDRESS_CLAMP_TO_EDGE),
        (false, CL_ADDRESS_CLAMP),
        (true, CL_ADDRESS_CLAMP),
        (true, CL_ADDRESS_REPEAT),
        (true, CL_ADDRESS_MIRRORED_REPEAT),
    ];
    let samplers = modes.into_iter().flat_map(|mode| [(mode, CL_FILTER_NEAREST), (mode, CL_FILTER_LINEAR)]);
    let mut rng = Rng::with_seed(3);
    let mut texels: Vec<[f32; 4]> = (0..6 * 4 * 3).map(|_| [(); 4].map(|()| rng.f32())).collect();
    for (kind, swizzle, dims, layers) in kinds {
        let size = [5, if dims > 1 { 4 } else { 1 }, if dims > 2 { 3 } else { 1 }];
        let [width, height, depth] = size;
        let shape = ImageShape { width, height, depth, layers, row_pitch: 6 * 16, slice_pitch: 6 * 4 * 16 };
        let source = format!(
            "kernel void test(global float *out, global const float *at, read_only image{kind}_t in, sampler_t how) {{
                vstore4(read_imagef(in, how, vload4(get_global_id(0), at).{swizzle}), get_global_id(0), out);
            }}"
        );
        for ((normalized, addressing), filter) in samplers.clone() {
            // These keep clear of the seams between texels, where rounding decides.
            let places: Vec<[f64; 3]> =
                (0..200).map(|_| [(); 3].map(|()| f64::from(rng.i32(-90..90)) / 8.0 + 0.06)).collect();
            let unit = |axis: usize| if normalized && axis < dims { f64::from(size[axis]) } else { 1.0 };
            let coordinates: Vec<[f32; 4]> =
                places.iter().map(|at| [0, 1, 2, 2].map(|n| (at[n] / unit(n)) as f32)).collect();
            let mut colors = vec![[0.0f32; 4]; places.len()];
            let sampler = sampler_bits(normalized, addressing, filter).to_ne_bytes();
            let image = describe(&mut texels, RGBA_FLOAT, shape);
            run(
                &source,
                places.len(),
                &[output(&mut colors), input(&coordinates), Argument::Image(&image), Argument::Bytes(&sampler)],
            );

            for (at, got) in places.iter().zip(colors) {
                let layer = at[dims.min(2)].round().clamp(0.0, f64::from(layers - 1)) as i64;
                let mut read = vec![(layer * 24, 1.0)];
                for (axis, stride) in [1, 6, 24].into_iter().enumerate().take(dims) {
                    let taps = taps(at[axis], size[axis].into(), addressing, filter);
                    read = read
                        .iter()
                        .flat_map(|&(i, a)| taps.iter().map(move |(j, b)| (i + j * stride, a * b)))
                        .collect();
                }
                for (c, got) in got.into_iter().enumerate() {
                    let expected: f64 = read.iter().map(|&(i, weight)| f64::from(texels[i as usize][c]) * weight).sum();
                    assert!((f64::from(got) - expected).abs() < 1e-5, "{kind} {addressing:x} {filter:x} at {at:?}");
                }
            }
        }
    }
}

#[test]
fn offsets_past_two_gibibytes_do_not_wrap() {
    let mut memory = memmap2::MmapOptions::new().len((1 << 32) + 16).no_reserve_swap().map_anon().unwrap();
    let shape = ImageShape { height: 3, row_pitch: 1 << 31, ..row(1) };
    let source = "kernel void test(write_only image2d_t to) {
        int y = get_global_id(0);
        write_imagef(to, (int2)(0, y), (float4)(y + get_image_height(to)));
    }";
    run(source, 3, &[Argument::Image(&describe(&mut memory, RGBA_FLOAT, shape))]);
    for y in 0..3 {
        assert_eq!(memory[y << 31..][..4], (y as f32 + 3.0).to_le_bytes());
    }
}
