//! Each assumption is made just inside its boundary and not just outside, and the results are right on both sides.

use crate::rig::*;
use weft_jit::builtins::{ImageDescriptor, ImageFormat, ImageShape};

const GIB: usize = 1 << 30;

#[test]
fn ids_are_small_up_to_the_largest_int() {
    let source =
        "kernel void k(global ulong *out) { out[get_global_id(0) - get_global_offset(0)] = get_global_id(0) / 3; }";
    let kernel = Rig::new("off").kernel(source);
    for (end, is_small) in
        [(i32::MAX as usize, true), (1 << 31, false), ((1 << 31) + 32, false), ((1 << 32) + 32, false)]
    {
        let mut out = [0u64; 64];
        let launch = run(&kernel, &NdRange { offset: [end - 64, 0, 0], ..line(64, 8) }, &[buffer(&mut out)]);
        assert_eq!(has(&launch, "small ids"), is_small, "{end}");
        assert_eq!(out, std::array::from_fn(|index| (end - 64 + index) as u64 / 3));
    }
}

#[test]
fn a_stride_is_covered_while_each_iteration_has_a_work_item() {
    let kernel = Rig::new("off").kernel(
        "kernel void k(global int *out, int n) { for (int i = get_global_id(0); i < n; i += get_global_size(0)) out[i]++; }",
    );
    for (n, is_covered) in [(64, true), (65, false), (63, true), (0, true), (-1, false), (128, false)] {
        let mut out = [0; 130];
        let launch = run(&kernel, &line(64, 8), &[buffer(&mut out), value(&n)]);
        assert_eq!(has(&launch, "covered strides"), is_covered, "{n}");
        assert_eq!(out, std::array::from_fn(|index| i32::from((index as i32) < n)));
    }
}

#[test]
fn groups_of_one_need_no_barriers_and_no_local_memory() {
    let kernel = Rig::new("off").kernel(
        "kernel void k(global int *out, global const int *in, local int *sums) {
             int me = get_local_id(0);
             sums[me] = in[get_global_id(0)];
             for (int half_ = get_local_size(0) / 2; half_ > 0; half_ /= 2) {
                 barrier(CLK_LOCAL_MEM_FENCE);
                 if (me < half_) sums[me] += sums[me + half_];
             }
             if (me == 0) out[get_group_id(0)] = sums[0];
         }",
    );
    for local in [1, 2, 1, 64] {
        let (mut out, mut terms) = ([0; 64], std::array::from_fn::<i32, 64, _>(|index| 3 * index as i32));
        let launch = run(&kernel, &line(64, local), &[buffer(&mut out), buffer(&mut terms), Argument::Local(256)]);
        assert_eq!(has(&launch, "groups of one"), local == 1);
        assert_eq!(has(&launch, "flat groups of [1, 1, 1]"), local == 1);
        assert_eq!(out[..64 / local], Vec::from_iter(terms.chunks(local).map(|group| group.iter().sum::<i32>())));
    }
}

#[test]
fn groups_of_one_keep_the_local_memory_that_they_read() {
    let kernel = Rig::new("vector").kernel(
        "kernel void k(global int *out, local int *table, int count) {
             for (int i = 0; i < count; i++) table[i] = get_group_id(0) + i;
             barrier(CLK_LOCAL_MEM_FENCE);
             out[get_group_id(0)] = table[get_group_id(0) % count];
         }",
    );
    let mut out = [0; 64];
    let launch = run(&kernel, &line(64, 1), &[buffer(&mut out), Argument::Local(20), value(&5)]);
    assert!(has(&launch, "groups of [1, 1, 1]"));
    assert_eq!(out, std::array::from_fn(|index| (index + index % 5) as i32));
}

/// Pages cost nothing until they are touched.
fn untouched_gibibytes() -> memmap2::MmapMut {
    memmap2::MmapOptions::new().len(4 * GIB + 4096).no_reserve_swap().map_anon().unwrap()
}

/// Sizes of an object, each with whether it is small.
const OBJECTS: [(usize, bool); 3] = [(GIB, true), (GIB + 1, false), (4 * GIB + 4096, false)];

#[test]
fn objects_are_small_up_to_a_gibibyte() {
    let source = "kernel void k(global uchar *p, global const ulong *at) { p[at[get_global_id(0)]] += 1; }";
    let (kernel, mut memory) = (Rig::new("vector").kernel(source), untouched_gibibytes());
    for (bytes, is_small) in OBJECTS {
        let mut places: [usize; 64] = std::array::from_fn(|index| bytes - 1 - 2 * index);
        let launch = run(&kernel, &line(64, 8), &[buffer(&mut memory[..bytes]), buffer(&mut places)]);
        assert_eq!(has(&launch, "small objects"), is_small, "{bytes}");
        assert!(places.iter().all(|&place| memory[place] == 1));
    }
    let unknown = Argument::Pointer { address: memory.as_mut_ptr() as usize, reach: None };
    assert!(!has(&run(&kernel, &line(1, 1), &[unknown, buffer(&mut [0u64])]), "small objects"));
}

#[test]
fn a_pointer_in_a_struct_is_small_only_if_its_object_is_known_to_be() {
    let kernel = Rig::new("vector").kernel(
        "typedef struct { global uchar *p; } Closure;
         kernel void k(Closure c, global const ulong *at) { c.p[at[get_global_id(0)]] += 1; }",
    );
    let mut memory = untouched_gibibytes();
    let address = memory.as_mut_ptr() as usize;
    for (bytes, is_small) in OBJECTS {
        let mut places: [usize; 64] = std::array::from_fn(|index| bytes - 1 - 2 * index);
        let arguments = [value(&address), buffer(&mut places)];
        let launch = execute(kernel.prepare_among(&line(64, 8), &arguments, &|at| Some(at..at + bytes)).unwrap());
        assert_eq!(has(&launch, "small fields"), is_small, "{bytes}");
        assert!(places.iter().all(|&place| memory[place] == 1));
    }
    assert!(!has(&run(&kernel, &line(1, 1), &[value(&address), buffer(&mut [0u64])]), "small fields"));
}

#[test]
fn groups_have_one_size_only_if_it_divides_the_range() {
    let flat =
        "kernel void k(global int *out) { out[get_group_id(0) * get_enqueued_local_size(0) + get_local_id(0)] = 1; }";
    let grouped = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }";
    for (global, is_uniform) in [(64, true), (65, false)] {
        let mut out = [0; 66];
        let launch = run(&Rig::new("off").kernel(flat), &line(global, 8), &[buffer(&mut out)]);
        assert_eq!(has(&launch, "flat groups of [8, 1, 1]"), is_uniform);
        assert_eq!(out, std::array::from_fn(|index| i32::from(index < global)));

        let launch = run(&Rig::new("off").kernel(grouped), &line(global, 8), &[buffer(&mut out)]);
        assert_eq!(has(&launch, "any groups"), !is_uniform);
        assert_eq!(out[63..], [8, i32::from(!is_uniform), 0]);
    }
    let ids = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_id(0); }";
    assert!(has(&run(&Rig::new("off").kernel(ids), &line(64, 8), &[buffer(&mut [0; 64])]), "groups of [8, 1, 1]"));
}

#[test]
fn a_value_is_assumed_until_one_bit_of_it_changes() {
    let kernel =
        Rig::new("specialized").kernel("kernel void k(global double *out, double x, int n) { out[n] = 1 / x; }");
    let mut out = [0.0; 2];
    let launch = run(&kernel, &line(1, 1), &[buffer(&mut out), value(&0.0), value(&1)]);
    assert!(has(&launch, "argument 1 = 0x0") && out[1] == f64::INFINITY);
    let launch = run(&kernel, &line(1, 1), &[buffer(&mut out), value(&-0.0), value(&1)]);
    assert!(!has(&launch, "specialized") && out[1] == f64::NEG_INFINITY);
    let launch = run(&kernel, &line(1, 1), &[buffer(&mut out), value(&4.0), value(&1)]);
    assert!(has(&launch, "argument 2 = 0x1") && out[1] == 0.25);
}

#[test]
fn a_size_is_assumed_of_a_whole_small_buffer() {
    let source = "kernel void k(global int *out, global const int *table, int n) {
        out[get_global_id(0)] = table[get_global_id(0) * 7 % n];
    }";
    let (mut out, mut table) = ([0; 64], Vec::from_iter(0..16385));
    let spans = |launch: Box<Launch>| launch.traits().iter().any(|own| own.starts_with("argument 1 spans"));
    let mut launch = |kernel: &Kernel, table, first: i32| {
        let launch = run(kernel, &line(64, 8), &[buffer(&mut out), table, value(&9)]);
        assert_eq!(out, std::array::from_fn(|index| first + index as i32 * 7 % 9));
        launch
    };
    let fresh = || Rig::new("specialized").kernel(source);
    assert!(spans(launch(&fresh(), buffer(&mut table[..16384]), 0)));
    assert!(!spans(launch(&fresh(), buffer(&mut table), 0)));

    let address = table.as_ptr() as usize;
    let inside = Argument::Pointer { address: address + 4, reach: Some(address..address + 40) };
    for (other, first) in [(buffer(&mut table[..9]), 0), (inside, 1)] {
        let kernel = fresh();
        assert!(has(&launch(&kernel, buffer(&mut table[..10]), 0), "argument 1 spans 40"));
        assert!(!spans(launch(&kernel, other, first)));
    }
}

/// If the two were taken to be apart, the load of `b[0]` would be made once.
const ALIASING: &str = "a[7] += b[0]; a[7] += b[0];";

#[test]
fn buffers_are_apart_until_they_share_an_element() {
    let kernel =
        Rig::new("specialized").kernel(&format!("kernel void k(global int *a, global int *b) {{ {ALIASING} }}"));
    for (start, is_apart, sum) in [(8, true, 3), (7, false, 4)] {
        let mut memory = [1; 16];
        let launch = run(&kernel, &line(1, 1), &[buffer(&mut memory[..8]), buffer(&mut memory[start..start + 8])]);
        assert_eq!((has(&launch, "argument 0 unaliased"), memory[7]), (is_apart, sum));
    }
}

#[test]
fn a_buffer_is_aliased_by_any_pointer_that_may_lead_into_it() {
    let sum = |parameter: &str, pointer: &str, second: &dyn Fn(usize) -> Argument<'static>| {
        let source = format!(
            "typedef struct __attribute__((packed)) {{ char tag; global int *p; }} Closure;
             kernel void k(global int *a, {parameter}, int n) {{ global int *b = {pointer}; {ALIASING} a[0] = n; }}"
        );
        let mut memory = [1; 8];
        let arguments = [buffer(&mut memory), second(&raw mut memory[7] as usize), value(&0)];
        let launch = run(&Rig::new("specialized").kernel(&source), &line(1, 1), &arguments);
        assert!(has(&launch, "specialized"));
        (has(&launch, "argument 0 unaliased"), memory[7])
    };
    let bytes = |tag: &[u8], address: usize| Argument::Bytes([tag, &address.to_ne_bytes()].concat().leak());
    assert_eq!(sum("global int *p", "p", &|address| Argument::Pointer { address, reach: None }), (false, 4));
    assert_eq!(sum("ulong bits", "(global int *)bits", &|address| bytes(&[], address)), (false, 4));
    assert_eq!(sum("Closure c", "c.p", &|address| bytes(&[0], address)), (false, 4));
    // No argument shows this one, so the optimizer must allow for it.
    let holder = |address| buffer(vec![address].leak());
    assert_eq!(sum("global ulong *p", "(global int *)*p", &holder), (true, 4));
}

#[test]
fn streaming_is_tried_from_four_million_work_items() {
    for (items, is_tried) in [(1 << 22, true), ((1 << 22) - 1, false)] {
        let rig = Rig::showing("", "legal");
        let kernel = rig.kernel("kernel void k(global int *out) { out[get_global_id(0)] = get_global_id(0); }");
        let mut out = vec![0; items];
        let arguments = [buffer(&mut out)];
        for _ in 0..2 {
            kernel.prepare(&line(items, 1), &arguments).unwrap().record(took(HOUR));
        }
        run_background();
        let streams = is_tried && rig.host.isa.vector_bytes() >= 32;
        assert_eq!(has(&run(&kernel, &line(items, 1), &arguments), "streaming"), streams);
        assert_eq!(rig.journal.shown.lock().unwrap().contains("streaming"), streams);
        assert!(out.into_iter().eq(0..items as i32));
    }
}

#[test]
fn an_argument_is_a_near_offset_up_to_a_gibibyte() {
    let source = "kernel void k(global uchar *p, long distance) { p[distance + get_global_id(0)] = 7; }";
    let kernel = Rig::new("vector").kernel(source);
    let mut memory = untouched_gibibytes();
    for (distance, is_near) in [(GIB, true), (GIB + 64, false), (4 * GIB + 64, false)] {
        let launch = run(&kernel, &line(64, 8), &[buffer(&mut memory[..64]), value(&distance)]);
        assert_eq!(has(&launch, "small objects"), is_near, "{distance}");
        assert_eq!(memory[distance..][..64], [7; 64]);
    }
}

#[test]
fn counts_show_at_once_in_an_image_on_their_buffer() {
    let kernel = Rig::new("specialized").kernel(
        "kernel void k(global int *bins, read_only image1d_buffer_t image, global int *seen) {
             int id = get_global_id(0);
             atomic_inc(&bins[id]);
             seen[id] = read_imagei(image, id).x;
         }",
    );
    let [mut bins, mut seen] = [[0i32; 64]; 2];
    let format = ImageFormat { order: opencl_sys::CL_R, channel_type: opencl_sys::CL_SIGNED_INT32 };
    let shape = ImageShape { width: 64, height: 1, depth: 1, layers: 1, row_pitch: 256, slice_pitch: 256 };
    let image = ImageDescriptor::new(bins.as_mut_ptr() as u64, format, shape).unwrap();
    for count in 1..=3 {
        run(&kernel, &line(64, 8), &[buffer(&mut bins), Argument::Image(&image), buffer(&mut seen)]);
        assert_eq!(seen, [count; 64]);
    }
}

/// A kernel that waits might wait for a later work-group, which only another thread can run.
#[test]
fn only_a_kernel_with_shared_atomics_and_no_wait_may_start_alone() {
    let may_contend = |body: &str| {
        let kernel = Rig::new("").kernel(&format!("kernel void k(global int *a) {{ local int own; {body} }}"));
        kernel.prepare(&line(64, 8), &[buffer(&mut [0u32; 64])]).unwrap().may_contend()
    };
    assert!(may_contend("atomic_add(a + a[get_global_id(0)], 2);"));
    assert!(!may_contend("a[get_global_id(0)] = atomic_add(&own, 2);"));
    assert!(!may_contend("atomic_inc(a); while (atomic_add(a, 0) < 64);"));
}

#[test]
fn large_counters_are_copied_only_for_a_launch_that_could_fill_them() {
    const BINS: usize = 1 << 16;
    for (items, is_copied) in [(BINS, true), (BINS - 1, false)] {
        let kernel = Rig::new("specialized")
            .kernel("kernel void k(global int *bins) { atomic_add(bins + get_global_id(0) / 2, 3); }");
        let mut bins = vec![1; BINS];
        let launch = run(&kernel, &line(items, 1), &[buffer(&mut bins)]);
        assert_eq!(launch.has_counters(), is_copied);
        assert!((0..).zip(bins).all(|(bin, count)| count == 1 + 3 * items.saturating_sub(2 * bin).min(2) as i32));
    }
}
