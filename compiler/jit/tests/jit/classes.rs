//! However many kinds of launch a kernel meets, none is compiled twice, and none stays with slow code.

use crate::rig::*;
use opencl_sys::*;
use std::time::Duration;
use weft_jit::builtins::{ImageDescriptor, ImageFormat, ImageShape, sampler_bits};

#[test]
fn each_set_of_formats_is_compiled_once() {
    let rig = Rig::new("off");
    let kernel = rig.kernel(
        "kernel void k(global uint *out, read_only image2d_t image, sampler_t s) { *out = read_imageui(image, s, (int2)0).x; }",
    );
    let texel = [0x0403_0201_u32; 4];
    let shape = ImageShape { width: 1, height: 1, depth: 1, layers: 1, row_pitch: 16, slice_pitch: 16 };
    let types = [(CL_UNSIGNED_INT8, 0x01), (CL_UNSIGNED_INT16, 0x0201), (CL_UNSIGNED_INT32, 0x0403_0201)];
    for _ in 0..2 {
        for (order, (channel_type, red)) in [CL_R, CL_RG, CL_RGBA].into_iter().flat_map(|it| types.map(|ty| (it, ty))) {
            let image =
                ImageDescriptor::new(texel.as_ptr() as u64, ImageFormat { order, channel_type }, shape).unwrap();
            for addressing in [CL_ADDRESS_NONE, CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE] {
                let (mut out, sampler) = ([0u32], sampler_bits(false, addressing, CL_FILTER_NEAREST));
                run(&kernel, &line(1, 1), &[buffer(&mut out), Argument::Image(&image), value(&sampler)]);
                assert_eq!(out, [red]);
            }
        }
        assert_eq!(rig.journal.variants(), 27);
    }
}

#[test]
fn a_late_local_size_borrows_code_until_it_has_earned_its_own() {
    let rig = Rig::new("off");
    let kernel = rig.kernel("kernel void k(global int *out) { out[get_global_id(0)] = get_local_id(0); }");
    let launch = |local: usize| {
        let mut out = vec![0; 2 * local];
        let launch = run(&kernel, &line(2 * local, local), &[buffer(&mut out)]);
        assert!(out.into_iter().eq((0..local as i32).chain(0..local as i32)));
        launch
    };
    (1..=200).for_each(|local| launch(local).record(took(Duration::from_nanos(1))));
    assert_eq!(rig.journal.variants(), 13);

    let borrowing = launch(100);
    assert!(has(&borrowing, "any groups"));
    borrowing.record(took(HOUR));
    assert!(has(&launch(100), "groups of [100, 1, 1]") && has(&launch(101), "any groups"));
    assert_eq!(rig.journal.variants(), 14);
}
