//! Buffers and images, and their moves between devices.

use crate::*;

pub const SCENARIOS: Scenarios = scenarios![
    kernels_see_a_buffer_as_any_type_of_image: AnyCuda,
    fills_take_any_pattern: Portable,
    rectangles_are_copied: Portable,
    the_cpu_and_a_gpu_share_a_buffer: Portable,
    a_pipe_runs_between_the_cpu_and_a_gpu: AnyCuda,
    images_are_filled_copied_and_sampled: Test("full"),
    images_are_filled_copied_and_sampled: Cuda(""),
    images_are_filled_copied_and_sampled: Hardware,
    an_image_may_lie_in_a_buffer: Test("full"),
    an_image_may_lie_in_a_buffer: Test("full,intel=1"),
    an_image_may_lie_in_a_buffer: Intel,
    memory_moves_only_when_it_must: Test("full"),
    fills_leave_nothing_behind: Test("full,memory=16"),
    fills_leave_nothing_behind: Intel,
    a_buffer_may_exceed_4_gib: Test("full,memory=8192"),
    a_buffer_may_exceed_4_gib: AnyCuda,
];

fn fills_take_any_pattern() {
    let (rig, count) = (gpu(0), 100_000);
    let patterns = [vec![7], vec![1, 2], vec![0; 32], (0..32).collect()];
    for pattern in patterns {
        let (buffer, unit) = (rig.buffer(&vec![-1; count]), size_of_val(&pattern[..]));
        let size = count * 4 - 256;
        call!(clEnqueueFillBuffer(rig.queue, buffer, pattern.as_ptr().cast(), unit, 128, size, 0, null(), null_mut()));
        let filled = |index: usize| if (32..count - 32).contains(&index) { pattern[index % pattern.len()] } else { -1 };
        assert!(rig.read(buffer).into_iter().eq((0..count).map(filled)), "{pattern:?}");
    }
}

/// The test driver runs out of memory if patterns are kept. Intel's takes the host's.
fn fills_leave_nothing_behind() {
    let rig = gpu(0);
    let (buffer, pattern) = (rig.buffer(&[0; 4]), [1, 2]);
    let pages_after = |fills: usize| {
        for _ in 0..fills {
            call!(clEnqueueFillBuffer(rig.queue, buffer, pattern.as_ptr().cast(), 8, 0, 16, 0, null(), null_mut()));
            call!(clFinish(rig.queue));
        }
        fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    };
    let (before, after) = (pages_after(600), pages_after(2048));
    assert!(after < before + 1024, "2048 fills took {} pages", after - before);
}

fn rectangles_are_copied() {
    let rig = gpu(0);
    let (from, to) = (rig.buffer(&(0..64).collect::<Vec<_>>()), rig.buffer(&[0; 12]));
    let [source, target, size] = [[4, 1, 2], [4, 0, 0], [8, 2, 2]];
    let [source, target, size] = [&source, &target, &size].map(|triple: &[usize; 3]| triple.as_ptr());
    call!(clEnqueueCopyBufferRect(rig.queue, from, to, source, target, size, 16, 64, 12, 24, 0, null(), null_mut()));
    assert_eq!(rig.read(to), [0, 37, 38, 0, 41, 42, 0, 53, 54, 0, 57, 58]);
}

fn cpu_and_gpu() -> Vec<Rig> {
    rigs(&[devices_of(CL_DEVICE_TYPE_CPU)[0], gpu(0).device], 0)
}

fn the_cpu_and_a_gpu_share_a_buffer() {
    let rigs = cpu_and_gpu();
    let (kernel, buffer) = (rigs[0].kernel(order::SCRAMBLE), rigs[0].buffer(&[0; 64]));
    set(kernel, 0, &buffer);
    let mut last = Vec::new();
    for step in 0..20 {
        set(kernel, 1, &step);
        last = vec![launch_after(&rigs[step as usize / 2 % 2], kernel, &last)];
    }
    assert_eq!(rigs[1].read(buffer), [order::scrambled(0..20); 64]);
}

fn a_pipe_runs_between_the_cpu_and_a_gpu() {
    let rigs = cpu_and_gpu();
    let (pipe, marks) = (create!(clCreatePipe(rigs[0].context, 0, 4, 100, null())), rigs[0].buffer(&[0; 64]));
    let writer =
        rigs[0].kernel("kernel void k(write_only pipe int to) { int i = get_global_id(0); write_pipe(to, &i); }");
    let reader = rigs[0].kernel(
        "kernel void k(read_only pipe int from, global int *marks) { int i; if (read_pipe(from, &i) == 0) marks[i]++; }",
    );
    set(writer, 0, &pipe);
    set(reader, 0, &pipe);
    set(reader, 1, &marks);
    for (from, to) in [(0, 1), (1, 0), (1, 1)] {
        for (rig, kernel) in [(&rigs[from], writer), (&rigs[to], reader)] {
            rig.launch(kernel, 64);
            call!(clFinish(rig.queue));
        }
    }
    assert_eq!(rigs[0].read(marks), [3; 64]);
}

fn memory_moves_only_when_it_must() {
    let [cpu, gpu] = &cpu_and_gpu()[..] else { unreachable!() };
    let (kernel, buffer) = (cpu.kernel(ADD), cpu.buffer(&[1; 1024]));
    let copies = || journal().into_iter().filter(|entry| entry.starts_with("copy")).collect::<Vec<_>>();
    let add = |rig: &Rig, buffer, items| {
        rig.add(kernel, buffer, 1, items);
        call!(clFinish(rig.queue));
        copies()
    };
    assert!(add(cpu, buffer, 1024).is_empty());
    assert_eq!(add(gpu, buffer, 1024), ["copy 4096"]);
    assert!(add(gpu, buffer, 1024).is_empty());
    let region = cl_buffer_region { origin: 1024, size: 256 };
    let part = create!(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast()));
    assert_eq!(add(cpu, part, 64), ["copy 256"]);
    assert_eq!(add(gpu, buffer, 1024), ["copy 256"]);
    for expected in [&["copy 4096"][..], &[]] {
        assert_eq!(cpu.read(buffer)[255..257], [5, 6]);
        assert_eq!(copies(), expected);
    }
}

fn a_buffer_may_exceed_4_gib() {
    let (rig, far) = (gpu(0), 9usize << 29);
    let buffer = create!(clCreateBuffer(rig.context, 0, far + 4096, null_mut()));
    let kernel = rig.kernel("kernel void k(global int *p, int n) { p[0] = n; p[9ul << 27] = n + 1; }");
    rig.add(kernel, buffer, 8, 1);
    let (mut ends, [origin, size]) = ([0; 2], [[0; 3], [4, 2, 1]]);
    let (origin, size, into) = (origin.as_ptr(), size.as_ptr(), ends.as_mut_ptr().cast());
    call!(clEnqueueReadBufferRect(
        rig.queue,
        buffer,
        CL_TRUE,
        origin,
        origin,
        size,
        far,
        0,
        0,
        0,
        into,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(ends, [8, 9]);
}

pub fn image(
    rig: &Rig,
    image_type: u32,
    [image_width, image_height]: [usize; 2],
    buffer: cl_mem,
    status: cl_int,
) -> cl_mem {
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_SIGNED_INT32 };
    let desc = cl_image_desc { image_type, image_width, image_height, buffer, ..unsafe { std::mem::zeroed() } };
    create!(clCreateImage(rig.context, 0, &format, &desc, null_mut()) => status)
}

/// Returns the pixels with a gap after each row.
pub fn draw(rig: &Rig) -> [i32; 8] {
    let [from, to] = [(); 2].map(|()| image(rig, CL_MEM_OBJECT_IMAGE2D, [3, 2], null_mut(), CL_SUCCESS));
    let triples = [[0, 0, 0], [1, 0, 0], [2, 1, 0], [3, 2, 1], [2, 2, 1], [1, 1, 1]];
    let [zero, second, last, whole, square, one] = triples.each_ref().map(|triple: &[usize; 3]| triple.as_ptr());
    let (rows, color, mut pixels) = ([1, 2, 0, 3, 4, 0], [9; 4], [-1; 8]);
    call!(clEnqueueFillImage(rig.queue, from, color.as_ptr().cast(), zero, whole, 0, null(), null_mut()));
    call!(clEnqueueWriteImage(
        rig.queue,
        from,
        CL_TRUE,
        second,
        square,
        12,
        0,
        rows.as_ptr().cast(),
        0,
        null(),
        null_mut()
    ));
    let kernel = rig.kernel(
        "kernel void k(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
            int2 at = (int2)(get_global_id(0) % 3, get_global_id(0) / 3);
            write_imagei(to, at, read_imagei(from, sampler, at + (int2)(1, 0)) * 10);
        }",
    );
    set(kernel, 0, &from);
    set(kernel, 1, &to);
    set(kernel, 2, &create!(clCreateSampler(rig.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST)));
    rig.launch(kernel, 6);
    call!(clEnqueueCopyImage(rig.queue, from, to, zero, last, one, 0, null(), null_mut()));
    call!(clEnqueueReadImage(
        rig.queue,
        to,
        CL_TRUE,
        zero,
        whole,
        16,
        0,
        pixels.as_mut_ptr().cast(),
        0,
        null(),
        null_mut()
    ));
    pixels
}

fn images_are_filled_copied_and_sampled() {
    let rig = gpu(0);
    assert_eq!(draw(&rig), [10, 20, 20, -1, 30, 40, 9, -1]);
}

fn an_image_may_lie_in_a_buffer() {
    let rig = gpu(0);
    let buffer = rig.buffer(&[1, 2, 3, 4]);
    assert!(query!(usize, clGetDeviceInfo(rig.device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)) >= 16384);
    let kernel = rig.kernel(
        "kernel void plain(read_write image1d_t line) { write_imagei(line, 0, read_imagei(line, 1)); }
        kernel void k(read_write image1d_buffer_t line, int n) {
            int at = get_global_id(0);
            write_imagei(line, at, read_imagei(line, at) * n);
        }",
    );
    rig.add(rig.kernel(ADD), buffer, 1, 4);
    rig.add(kernel, image(&rig, CL_MEM_OBJECT_IMAGE1D_BUFFER, [4, 1], buffer, CL_SUCCESS), 10, 3);
    assert!(rig.read(buffer) == [20, 30, 40, 5] || intel::runs_nothing());
    image(&rig, CL_MEM_OBJECT_IMAGE2D, [2, 2], buffer, CL_INVALID_OPERATION);
}

fn kernels_see_a_buffer_as_any_type_of_image() {
    portable::kernels_see_a_buffer_as_any_type_of_image(&gpu(0));
}
