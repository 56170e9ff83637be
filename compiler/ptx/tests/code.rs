//! That each optimization fires. The text cases check what the code computes, on the stand-in for NVIDIA's driver.

use opencl_sys::{CL_RGBA, CL_SNORM_INT8, CL_UNORM_INT8};
use std::sync::Arc;
use weft_builtins::{ImageDescriptor, ImageFormat, ImageHandles, ImageShape};
use weft_ir::analysis::Field;
use weft_ir::{Form, Geometry};
use weft_opt::Known;
use weft_pipeline::{BuildOptions, Consumer, Dump, Optimized, Program};
use weft_ptx::{Capability, Class, Interface, Request, Variables};

const USUAL: Class = Class {
    local_size: Some([64, 1, 1]),
    is_plain: true,
    has_aligned_pointers: true,
    has_small_objects: false,
    groups: None,
};

fn ptx_with(parameters: &str, body: &str, class: Class, mut known: Known) -> String {
    let source = format!("kernel void k({parameters}) {{ int i = get_global_id(0); {body} }}");
    let options = weft_frontend::Options::parse("-cl-std=CL3.0").unwrap();
    let unit = weft_frontend::compile(source.as_bytes(), &options, &weft_frontend::Target::full(), &[]).unwrap();
    let spirv = weft_spirv::Module::from_words(unit.spirv).unwrap();
    let (form, services) = (Form::Thread, Default::default());
    let consumer =
        Consumer { form, has_fma: true, saturates_conversions: true, services, observer: &Dump, cache: None };
    let options = BuildOptions { estimate_reciprocals: true, ..Default::default() };
    let program = Arc::new(Program::lower(&spirv, options, consumer).unwrap());
    let (interface, variables) = (&Interface::new(&spirv.kernels()[0]), &Variables::new(&program.module));
    class.tell(interface, &mut known);
    let kernel = Optimized::new(program.clone(), program.module.function("k").unwrap(), known);
    weft_ptx::compile(&kernel, Request { capability: Capability(90), least_threads: 1024, interface, variables, class })
        .unwrap()
        .0
}

fn ptx(parameters: &str, body: &str) -> String {
    ptx_with(parameters, body, USUAL, Known::default())
}

#[track_caller]
fn expect(text: &str, counts: &[(&str, usize)]) {
    for &(mnemonic, count) in counts {
        assert_eq!(text.lines().filter(|line| line.starts_with(mnemonic)).count(), count, "{mnemonic} in\n{text}");
    }
}

#[test]
fn accesses_merge_as_far_as_their_alignment_is_known() {
    let (parameters, body) = ("global float *p", "vstore4(vload4(i, p) * 2, i, p);");
    expect(&ptx(parameters, body), &[("ld.global.v4.b32", 1), ("st.global.v4.b32", 1), ("ld.global.b32", 0)]);
    let unknown = ptx_with(parameters, body, Class::default(), Known::default());
    expect(&unknown, &[("ld.global.b32", 4), ("st.global.b32", 4)]);
}

#[test]
fn a_packed_member_is_read_in_pieces() {
    let body = "struct __attribute__((packed)) S { char c; int n; }; p[i] = ((global struct S *)bytes)[i].n;";
    expect(&ptx("global int *p, global char *bytes", body), &[("ld.global.u8", 4), ("ld.global.b32", 0)]);
}

#[test]
fn an_unrolled_loop_has_wide_loads() {
    let text =
        ptx("global float *p, int n", "float sum = 0; for (int k = 0; k < n; k++) sum += p[1000 * i + k]; p[i] = sum;");
    expect(&text, &[("ld.global.v4.b32", 1), ("ld.global.b32", 1)]);
}

#[test]
fn only_an_unaliased_buffer_that_is_never_written_is_read_only() {
    let (parameters, body) = ("global int *to, global int *from", "to[i] += from[i];");
    expect(&ptx(parameters, body), &[("ld.global.nc", 0)]);
    let mut known = Known::default();
    (0..2).for_each(|argument| known.set_unaliased(Field::pointer(argument)));
    expect(&ptx_with(parameters, body, USUAL, known), &[("ld.global.nc", 1), ("ld.global.b32", 1)]);
}

#[test]
fn a_constant_divisor_becomes_a_multiplier() {
    let text = ptx("global long *p, global uint *q", "p[i] /= -7; q[i] %= 1000003;");
    expect(&text, &[("div", 0), ("rem", 0), ("mul.hi", 2)]);
}

#[test]
fn local_memory_takes_short_addresses() {
    let text =
        ptx("global int *p, local int *q", "local int r[64]; r[i] = q[i] = p[i]; barrier(1); p[i] = r[1] + q[2];");
    expect(&text, &[("st.shared", 2), ("ld.shared", 2), ("cvta.to", 0), ("cvta.shared", 0)]);
}

#[test]
fn a_full_warp_needs_no_ballot_to_reduce() {
    let parameters = "global int *p, global float *q";
    let text = ptx(parameters, "p[i] = sub_group_reduce_add(p[i]); q[i] = sub_group_reduce_add(q[i]);");
    expect(&text, &[("redux", 1), ("shfl", 5), ("vote", 0)]);
    expect(&ptx(parameters, "if (q[i] > 0) p[i] = sub_group_non_uniform_reduce_add(i);"), &[("redux", 1), ("vote", 1)]);
}

#[test]
fn only_reciprocals_and_native_functions_are_estimated() {
    let text =
        ptx("global float4 *p", "float4 v = p[i]; p[i] = (float4)(1 / v.x, 1 / sqrt(v.y), 3 / v.z, native_sin(v.w));");
    expect(&text, &[("rcp.approx", 1), ("rsqrt.approx", 1), ("div.rn", 1), ("sin.approx", 1), ("sqrt", 0)]);
}

/// The code of a hot kernel for 256 x 256 work-items, in groups of 8 x 8.
fn hot(body: &str) -> String {
    let class = Class { local_size: Some([8, 8, 1]), groups: Some([32, 32, 1]), has_small_objects: true, ..USUAL };
    let mut known = Known::default();
    known.set_hot();
    (0..3).for_each(|argument| known.set_unaliased(Field::pointer(argument)));
    let body = format!("int j = get_global_id(1), at = j * 256 + i; {body}");
    ptx_with("global float *p, global float *a, global float *b, int n", &body, class, known)
}

#[test]
fn blocks_widen_only_along_rows_and_without_local_memory() {
    expect(&hot("p[at] = a[at];"), &[(".reqntid 32, 8, 1", 1)]);
    expect(&hot("p[i * 256 + j] = native_sin(native_exp(native_cos(at)));"), &[(".reqntid 8, 32, 1", 1)]);
    for body in ["local float own[64]; own[i % 64] = 1; p[at] = own[n];", "p[at] = get_sub_group_id();", "barrier(2);"]
    {
        expect(&hot(body), &[(".reqntid 8, 8, 1", 1)]);
    }
}

#[test]
fn a_thread_loads_once_what_its_rows_share() {
    let stencil = "if (j > 1) p[at] = a[at - 512] + a[at - 256] + a[at] + a[at + 256] + a[at + 512];";
    // Four rows in step take eight loads, and the edge has the original five.
    expect(&hot(stencil), &[("ld.global", 8 + 5), ("st.global", 4 + 1)]);
    expect(&hot(&format!("p[at] = 0; {stencil}")), &[("ld.global", 5)]);
    let search = "int k = 0; for (float x = j; x < b[k]; x *= x) k++; p[at] = k;";
    expect(&hot(search), &[("st.global", 1)]);
}

#[test]
fn neighbouring_accesses_share_a_base() {
    let body = "int k = b[0]; p[0] = a[k * 3] + a[k * 3 + 1] + a[(k + 1) * 3];";
    let has_offsets = |text: String| ["+4];", "+12];"].iter().all(|offset| text.contains(offset));
    assert!(has_offsets(hot(body)) && !has_offsets(ptx("global float *p, global float *a, global float *b", body)));
}

#[test]
fn rows_stay_apart_if_they_have_many_sums_or_an_edge_in_a_loop() {
    let product = |ty: &str, condition: &str| {
        hot(&format!(
            "{ty} sum = 0;
            for (int k = 0; k < n; k++) if ({condition}) sum += a[j + k] * ((global {ty} *)b)[k * 256 + i];
            ((global {ty} *)p)[at] = sum;"
        ))
    };
    expect(&product("float", "true"), &[("st.global", 4)]);
    expect(&product("float", "j > k"), &[("st.global", 1)]);
    expect(&product("float16", "true"), &[("st.global.v4", 4)]);
}

#[test]
fn a_root_scales_only_what_may_be_denormal() {
    let text = ptx("global float2 *p", "float2 v = p[i]; p[i] = rsqrt((float2)(dot(v, v) + 0.01f, dot(v, v)));");
    expect(&text, &[("rsqrt.approx.ftz.f32", 1), ("rsqrt.approx.f32", 1)]);
}

#[test]
fn only_a_kernel_without_read_only_loads_starts_early() {
    expect(&ptx("global int *p, global int *q", "p[i] = q[i];"), &[("griddepcontrol.wait", 1)]);
    expect(&ptx("global int *p, constant int *q", "p[i] = q[i];"), &[("griddepcontrol.wait", 0)]);
}

#[test]
fn a_texel_takes_one_lookup_unless_the_kernel_may_write_it_or_it_lies_in_linear_memory() {
    let read_as = |channel_type, handles: ImageHandles, filter: &str| {
        let shape = ImageShape { width: 1, height: 1, depth: 1, layers: 1, row_pitch: 4, slice_pitch: 4 };
        let four_bytes = ImageDescriptor::new(0, ImageFormat { order: CL_RGBA, channel_type }, shape).unwrap();
        let (format, storage, mut known) = (ImageDescriptor::SPECIALIZED, ImageHandles::SPECIALIZED, Known::default());
        known.set_bytes(0, format.start, &four_bytes.as_bytes()[format]);
        known.set_bytes(0, size_of::<ImageDescriptor>() + storage.start, &handles.as_bytes()[storage]);
        let body = format!(
            "const sampler_t sampler = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_{filter};
            p[i] = read_imagef(image, sampler, p[i].xy);"
        );
        ptx_with("read_only image2d_t image, global float4 *p", &body, USUAL, known)
    };
    let read = |handles, filter| read_as(CL_UNORM_INT8, handles, filter);
    let array = |is_read_only| ImageHandles::new(Geometry::Plane, 0, [0; 4], is_read_only);
    expect(&read(array(true), "NEAREST"), &[("tex.2d.v4.f32.s32", 1), ("tex", 1), ("suld", 0)]);
    expect(&read(array(true), "LINEAR"), &[("tex.2d.v4.f32.f32", 1), ("tex", 1), ("suld", 0)]);
    expect(&read_as(CL_SNORM_INT8, array(true), "LINEAR"), &[("tex.2d.v4.f32.s32", 4), ("tex", 4)]);
    expect(&read(array(false), "NEAREST"), &[("tex", 0), ("suld.b.2d.cv.b32", 1), ("ld.local", 0)]);
    expect(&read(ImageHandles::default(), "LINEAR"), &[("tex", 0), ("suld", 0)]);
}

#[test]
fn a_fence_of_global_memory_is_for_the_whole_device() {
    let fence = |flags: &str| ptx("global int *p", &format!("p[i] = 1; mem_fence({flags}); p[0] = 2;"));
    expect(&fence("CLK_GLOBAL_MEM_FENCE"), &[("fence.acq_rel.gpu", 1), ("fence.acq_rel.cta", 0)]);
    expect(&fence("CLK_LOCAL_MEM_FENCE"), &[("fence.acq_rel.gpu", 0), ("fence.acq_rel.cta", 1)]);
}
