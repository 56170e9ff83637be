//! `cl_ext_image_from_buffer` and `cl_ext_image_requirements_info`.

use crate::portable::{self, INTEGERS, padded};
use crate::rig::*;
use crate::{create, entry, query, tests};
use opencl_sys as khr;

pub const TESTS: crate::Tests =
    tests![kernels_see_a_buffer_as_any_type_of_image, an_image_needs_what_its_requirements_say];

pub fn kernels_see_a_buffer_as_any_type_of_image() {
    portable::kernels_see_a_buffer_as_any_type_of_image(&Rig::new(0));
}

fn an_image_needs_what_its_requirements_say() {
    let rig = Rig::new(0);
    let (context, ask) = (rig.context, entry!(rig, clGetImageRequirementsInfoEXT_t));
    let volume = |buffer| padded(CL_MEM_OBJECT_IMAGE3D, buffer);
    let (format, description) = (INTEGERS, volume(null_mut()));
    let (known, described) = ((&raw const format).cast(), (&raw const description).cast());
    assert_eq!(query!(usize, ask(context, null(), 0, known, described, khr::CL_IMAGE_REQUIREMENTS_SIZE_EXT)), 240);
    let pitch = khr::CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT;
    assert_eq!([known, null()].map(|format| query!(usize, ask(context, null(), 0, format, null(), pitch))), [4, 16]);
    let widest = query!(u32, ask(context, null(), 0, null(), null(), khr::CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT));
    assert_eq!(widest as usize, query!(usize, clGetDeviceInfo(rig.device, CL_DEVICE_IMAGE3D_MAX_WIDTH)));

    let mut host = [0i32; 61];
    let shifted = create!(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 240, host.as_mut_ptr().byte_add(1).cast()));
    let roomy = rig.buffer(&[0; 100]);
    for (description, status) in [
        (volume(rig.buffer(&[0; 60])), CL_SUCCESS),
        (volume(rig.buffer(&[0; 59])), CL_INVALID_IMAGE_SIZE),
        (volume(shifted), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (cl_image_desc { image_slice_pitch: 82, ..volume(roomy) }, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (cl_image_desc { image_slice_pitch: usize::MAX / 80 * 80, ..volume(roomy) }, CL_INVALID_IMAGE_SIZE),
    ] {
        create!(clCreateImage(context, 0, &format, &description, null_mut()) => status);
    }
}
