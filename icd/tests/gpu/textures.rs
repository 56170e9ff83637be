//! Images in the layout of NVIDIA's GPUs, beside the same images on the CPU.

use crate::*;
use opencl_sys as khr;

pub const SCENARIOS: Scenarios = scenarios![
    textures_and_surfaces_agree_with_the_cpu: AnyCuda,
    boxes_move_between_tiled_images_and_buffers: AnyCuda,
    an_image_that_does_not_fit_takes_the_memory_that_was_kept: Cuda("memory=8"),
];

const ORIGIN: [usize; 3] = [0; 3];
const WIDTH: usize = 5;
const HEIGHT: usize = 3;
const PLANE: (u32, usize) = (CL_MEM_OBJECT_IMAGE2D, 1);
const LAYERS: (u32, usize) = (CL_MEM_OBJECT_IMAGE2D_ARRAY, 4);
const VOLUME: (u32, usize) = (CL_MEM_OBJECT_IMAGE3D, 4);

/// Each with the suffix of `read_image` that it takes.
const FORMATS: [(u32, u32, &str); 13] = [
    (CL_RGBA, CL_UNORM_INT8, "f"),
    (CL_BGRA, CL_SNORM_INT8, "f"),
    (CL_ARGB, CL_UNSIGNED_INT8, "ui"),
    (khr::CL_sBGRA, CL_UNORM_INT8, "f"),
    (CL_A, CL_UNORM_INT16, "f"),
    (CL_RG, CL_SNORM_INT16, "f"),
    (CL_RGBA, CL_HALF_FLOAT, "f"),
    (CL_LUMINANCE, CL_FLOAT, "f"),
    (CL_INTENSITY, CL_UNORM_INT8, "f"),
    (CL_RGBA, CL_FLOAT, "f"),
    (CL_R, CL_SIGNED_INT8, "i"),
    (CL_RGBA, CL_SIGNED_INT16, "i"),
    (CL_RG, CL_UNSIGNED_INT32, "ui"),
];
const ADDRESSING: [(cl_bool, u32); 6] = [
    (CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE),
    (CL_FALSE, CL_ADDRESS_CLAMP),
    (CL_TRUE, CL_ADDRESS_REPEAT),
    (CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT),
    (CL_TRUE, CL_ADDRESS_CLAMP),
    (CL_TRUE, CL_ADDRESS_CLAMP_TO_EDGE),
];

/// It samples around and beyond the image, away from the edges of texels. It also copies the image, and reads the copy.
const SAMPLE_AND_COPY: &str = "
    kernel void k(global float4 *out, read_only IMAGE from, read_write IMAGE to, sampler_t sampler, float scale) {
        int i = get_global_id(0);
        float4 point = (float4)(i % 11 - 3.7f, i % 7 - 2.3f, i % 9 - 2.4f, 0) * scale;
        int4 own = (int4)(i % 5, i / 5 % 3, i / 15, 0);
        out[2 * i] = convert_float4(READ(from, sampler, point.AXES));
        if (WRITES) {
            WRITE(to, own.AXES, READ(from, own.AXES));
            atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
            out[2 * i + 1] = convert_float4(READ(to, own.AXES));
        }
    }";

fn image(
    rig: &Rig,
    (image_type, slices): (u32, usize),
    format: [u32; 2],
    [width, height]: [usize; 2],
    bytes: &[u8],
) -> cl_mem {
    let format = cl_image_format { image_channel_order: format[0], image_channel_data_type: format[1] };
    let desc = cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: slices,
        image_array_size: slices,
        ..unsafe { std::mem::zeroed() }
    };
    let (flags, host) = if bytes.is_empty() { (0, null()) } else { (CL_MEM_COPY_HOST_PTR, bytes.as_ptr()) };
    let flags = flags | if format.image_channel_order == khr::CL_sBGRA { CL_MEM_READ_ONLY } else { 0 };
    create!(clCreateImage(rig.context, flags, &format, &desc, host as _))
}

fn read_image(rig: &Rig, image: cl_mem, extent: [usize; 3]) -> Vec<u8> {
    let mut bytes =
        vec![0; query!(usize, clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE)) * extent.iter().product::<usize>()];
    let (origin, region, to) = (ORIGIN.as_ptr(), extent.as_ptr(), bytes.as_mut_ptr().cast());
    call!(clEnqueueReadImage(rig.queue, image, CL_TRUE, origin, region, 0, 0, to, 0, null(), null_mut()));
    bytes
}

fn textures_and_surfaces_agree_with_the_cpu() {
    let both = rigs(&devices_of(CL_DEVICE_TYPE_ALL)[..2], 0);
    let mut random = fastrand::Rng::with_seed(1);
    let shapes = [(PLANE, "image2d_t", "xy"), (LAYERS, "image2d_array_t", "xyzw"), (VOLUME, "image3d_t", "xyzw")];
    for (turn, (format, shape)) in
        FORMATS.into_iter().flat_map(|format| shapes.map(|shape| (format, shape))).enumerate()
    {
        let ((order, channel_type, suffix), (shape @ (_, slices), name, axes)) = (format, shape);
        let (rig, count, is_writable) = (&both[0], WIDTH * HEIGHT * slices, order != khr::CL_sBGRA);
        // As the high bytes of halves and floats, these give numbers of about one.
        let is_float = [CL_HALF_FLOAT, CL_FLOAT].contains(&channel_type);
        let byte = |at: usize| if is_float && at % 2 == 1 { random.u8(0x3c..0x40) } else { random.u8(..) };
        let from =
            image(rig, shape, [order, channel_type], [WIDTH, HEIGHT], &Vec::from_iter((0..16 * count).map(byte)));
        let to = image(rig, shape, [if is_writable { order } else { CL_RGBA }, channel_type], [WIDTH, HEIGHT], &[]);
        let (program, writes) = (rig.program(SAMPLE_AND_COPY), u8::from(is_writable));
        let access = format!("-DREAD=read_image{suffix} -DWRITE=write_image{suffix} -DWRITES={writes}");
        assert_eq!(rig.build(program, &format!("-cl-std=CL3.0 -DIMAGE={name} -DAXES={axes} {access}")), CL_SUCCESS);
        let kernel = create!(clCreateKernel(program, c"k".as_ptr()));
        set(kernel, 1, &from);
        set(kernel, 2, &to);
        for filter in [CL_FILTER_NEAREST, if suffix == "f" { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST }] {
            let (normalized, addressing) = ADDRESSING[(turn + turn / 6) % ADDRESSING.len()];
            set(kernel, 3, &create!(clCreateSampler(rig.context, normalized, addressing, filter)));
            set(kernel, 4, &if normalized == CL_TRUE { 0.31f32 } else { 1.0 });
            // Each device reads the image that the other has written.
            let [on_cpu, on_gpu] = [0, 1].map(|device| {
                let out = rig.buffer(&vec![0; 8 * count]);
                set(kernel, 0, &out);
                both[device].launch(kernel, count);
                (
                    both[device].read(out),
                    is_writable.then(|| read_image(&both[1 - device], to, [WIDTH, HEIGHT, slices])),
                )
            });
            let case = format!("{name} of {order:x} {channel_type:x}, {addressing:x} {filter:x}");
            assert_eq!(on_cpu.1, on_gpu.1, "{case}");
            for (at, (&right, &found)) in on_cpu.0.iter().zip(&on_gpu.0).enumerate() {
                let [right, found] = [right, found].map(|bits| f32::from_bits(bits as u32));
                let tolerance = if filter == CL_FILTER_LINEAR && at % 8 < 4 { 0.02 } else { 1e-6 };
                assert!((right - found).abs() <= tolerance, "{case}: number {at} is {found}, not {right}");
            }
        }
    }
}

/// The buffer's bytes need not be aligned to a texel.
fn boxes_move_between_tiled_images_and_buffers() {
    const TEXEL: usize = 16;
    let (rig, extent, corner, region) = (gpu(0), [WIDTH, HEIGHT, 4], [2, 1, 1], [3, 2, 2]);
    let bytes = Vec::from_iter((0..TEXEL * WIDTH * HEIGHT * 4).map(|at| (at % 251) as u8));
    let [volume, layers] =
        [VOLUME, LAYERS].map(|shape| image(&rig, shape, [CL_RGBA, CL_FLOAT], [WIDTH, HEIGHT], &bytes));
    let plane = image(&rig, PLANE, [CL_RGBA, CL_FLOAT], [WIDTH, HEIGHT], &bytes);
    let (buffer, queue, zeros, one) = (rig.buffer(&[0; 64]), rig.queue, [0.0f32; 4], [1; 3]);
    let (zero, corner, region, one) = (ORIGIN.as_ptr(), corner.as_ptr(), region.as_ptr(), one.as_ptr());
    call!(clEnqueueCopyImageToBuffer(queue, volume, buffer, corner, region, 3, 0, null(), null_mut()));
    call!(clEnqueueFillImage(queue, layers, zeros.as_ptr().cast(), zero, extent.as_ptr(), 0, null(), null_mut()));
    call!(clEnqueueCopyBufferToImage(queue, buffer, layers, 3, zero, region, 0, null(), null_mut()));
    call!(clEnqueueCopyImage(queue, plane, layers, zero, corner, one, 0, null(), null_mut()));
    let expected = (0..bytes.len()).map(|at| {
        match [at / TEXEL % WIDTH, at / TEXEL / WIDTH % HEIGHT, at / TEXEL / WIDTH / HEIGHT] {
            [2, 1, 1] => bytes[at % TEXEL],
            [0..3, 0..2, 0..2] => bytes[at + TEXEL * (2 + WIDTH + WIDTH * HEIGHT)],
            _ => 0,
        }
    });
    assert_eq!(read_image(&rig, layers, extent), Vec::from_iter(expected));
}

fn an_image_that_does_not_fit_takes_the_memory_that_was_kept() {
    let rig = gpu(0);
    let buffer = rig.buffer(&vec![1; 5 << 18]);
    rig.add(rig.kernel(ADD), buffer, 1, 4);
    call!(clFinish(rig.queue));
    call!(clReleaseMemObject(buffer));
    for _ in 0..3 {
        let (image, white) = (image(&rig, PLANE, [CL_R, CL_UNORM_INT8], [4096, 1280], &[]), [1.0f32; 4]);
        let (origin, region) = (ORIGIN.as_ptr(), [2, 1, 1]);
        call!(clEnqueueFillImage(
            rig.queue,
            image,
            white.as_ptr().cast(),
            origin,
            region.as_ptr(),
            0,
            null(),
            null_mut()
        ));
        assert_eq!(read_image(&rig, image, region), [255; 2]);
        call!(clReleaseMemObject(image));
    }
}
