//! Arrays, with their surfaces and textures. An array is packed rows in the device's memory. Filtering rounds its weights to 8
//! bits, as the hardware does.

use crate::device::answer;
use crate::memory::{Allocations, Kind, allocate, free};
use crate::{Outcome, destroy, entry_points, handle_of, object};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use weft_cuda::cu::{self, *};

struct Array {
    address: usize,
    shape: ArrayShape,
}

/// A surface, or with a way of sampling, a texture.
#[derive(Clone)]
pub struct View {
    array: Arc<Array>,
    sampling: Option<Sampling>,
}

static VIEWS: Mutex<BTreeMap<u64, View>> = Mutex::new(BTreeMap::new());

fn channel_bytes(format: u32) -> usize {
    match format {
        AD_FORMAT_UNSIGNED_INT8 | AD_FORMAT_SIGNED_INT8 => 1,
        AD_FORMAT_UNSIGNED_INT16 | AD_FORMAT_SIGNED_INT16 | AD_FORMAT_HALF => 2,
        AD_FORMAT_UNSIGNED_INT32 | AD_FORMAT_SIGNED_INT32 | AD_FORMAT_FLOAT => 4,
        _ => panic!("there is no format {format}"),
    }
}

fn texel_bytes(shape: ArrayShape) -> usize {
    channel_bytes(shape.format) * shape.channels as usize
}

fn byte_extent(shape @ ArrayShape { extent: [width, height, depth], .. }: ArrayShape) -> [usize; 3] {
    [width * texel_bytes(shape), height, depth.max(1)]
}

impl Array {
    /// The address of a box, which must be within the array.
    fn address_of(&self, origin: [usize; 3], extent: [usize; 3]) -> usize {
        let whole = byte_extent(self.shape);
        assert!((0..3).all(|axis| origin[axis] + extent[axis] <= whole[axis]), "{origin:?} is outside the array");
        self.address + origin[0] + (origin[1] + origin[2] * whole[1]) * whole[0]
    }
}

/// A side of a copy, with an address in place of any array.
pub fn linear_side(side: CopySide, extent: [usize; 3]) -> CopySide {
    if side.memory_type != MEMORYTYPE_ARRAY {
        return side;
    }
    // SAFETY: the copy's caller vouches for its handles.
    let array = unsafe { object::<Array>(side.array.0) };
    assert!((side.origin[0] | extent[0]).is_multiple_of(texel_bytes(array.shape)), "a copy cuts a texel");
    let ([pitch, height, _], device) = (byte_extent(array.shape), array.address_of(side.origin, extent));
    CopySide { memory_type: MEMORYTYPE_UNIFIED, device, pitch, height, ..Default::default() }
}

impl View {
    /// The view that an instruction names, with its x, y and z. `geometry` is that of the instruction.
    pub fn find(handle: u64, geometry: &str, coordinates: &[u32]) -> (Self, [u32; 3]) {
        let view = VIEWS.lock().unwrap().get(&handle).expect("the handle is live").clone();
        let ArrayShape { extent: [.., depth], flags, .. } = view.array.shape;
        let place = match (geometry, coordinates, flags & ARRAY3D_LAYERED != 0) {
            ("2d", &[x, y], false) if depth == 0 => [x, y, 0],
            ("3d", &[x, y, z, _], false) if depth != 0 => [x, y, z],
            ("a2d", &[layer, x, y, _], true) => [x, y, layer],
            _ => panic!("the array is not {geometry}"),
        };
        (view, place)
    }

    /// The address of some bytes of a surface.
    pub fn address(&self, place: [u32; 3], bytes: usize) -> Outcome<usize> {
        assert!(self.sampling.is_none(), "it is a texture");
        let address = self.array.address_of(place.map(|coordinate| coordinate as usize), [bytes, 1, 1]);
        (place[0] as usize).is_multiple_of(bytes).then_some(address).ok_or(ERROR_MISALIGNED_ADDRESS)
    }

    /// The bits of a texel's channels. Those that the format lacks are garbage.
    pub fn fetch(&self, memory: &Allocations, [x, y, z]: [u32; 3], as_integers: bool) -> Outcome<[u32; 4]> {
        let (shape, flags) = (self.array.shape, self.sampling.expect("it is a texture").flags);
        assert_eq!(as_integers, flags & TRSF_READ_AS_INTEGER != 0, "the texture gives another type");
        let (size, bits) = (texel_bytes(shape), 8 * channel_bytes(shape.format));
        let address = self.array.address_of([x as usize * size, y as usize, z as usize], [size, 1, 1]);
        let mut texel = [0xa5; 16];
        // SAFETY: the texel is within an allocation.
        texel[..size].copy_from_slice(unsafe { std::slice::from_raw_parts(memory.reach(address, size)?, size) });
        Ok([0, 1, 2, 3].map(|channel| {
            let at_top = ((u128::from_le_bytes(texel) >> (channel * bits)) as u32) << (32 - bits);
            let (unsigned, signed) = (at_top >> (32 - bits), at_top as i32 >> (32 - bits));
            let largest = u32::MAX >> (32 - bits);
            match shape.format {
                AD_FORMAT_HALF => half::f16::from_bits(unsigned as u16).to_f32().to_bits(),
                AD_FORMAT_SIGNED_INT8 | AD_FORMAT_SIGNED_INT16 if as_integers => signed as u32,
                _ if as_integers || bits == 32 => unsigned,
                AD_FORMAT_SIGNED_INT8 | AD_FORMAT_SIGNED_INT16 => {
                    (signed as f32 / (largest / 2) as f32).max(-1.0).to_bits()
                }
                _ => (unsigned as f32 / largest as f32).to_bits(),
            }
        }))
    }

    /// The same of a blend around a point.
    pub fn filter(&self, memory: &Allocations, place: [u32; 3]) -> Outcome<[u32; 4]> {
        let mut sum = [0.0; 4];
        let [columns, rows, slices] = [0, 1, 2].map(|axis| self.neighbours(axis, place[axis]));
        for (&(z, deep), &(y, down)) in slices.iter().flat_map(|slice| rows.iter().map(move |row| (slice, row))) {
            for &(x, across) in &columns {
                let texel = self.fetch(memory, [x, y, z], false)?.map(f32::from_bits);
                sum = std::array::from_fn(|channel| sum[channel] + across * down * deep * texel[channel]);
            }
        }
        Ok(sum.map(f32::to_bits))
    }

    /// The texels along one axis that a blend takes, with their weights. The border, which is zero, is left out.
    fn neighbours(&self, axis: usize, coordinate: u32) -> Vec<(u32, f32)> {
        let (shape, sampling) = (self.array.shape, self.sampling.expect("it is a texture"));
        let (size, is_normalized) = (shape.extent[axis] as i64, sampling.flags & TRSF_NORMALIZED_COORDINATES != 0);
        assert_eq!(sampling.filter, TR_FILTER_MODE_LINEAR);
        if axis == 2 && (size == 0 || shape.flags & ARRAY3D_LAYERED != 0) {
            return vec![(coordinate, 1.0)];
        }
        let centre = f64::from(f32::from_bits(coordinate)) * if is_normalized { size as f64 } else { 1.0 } - 0.5;
        let steps = (centre * 256.0).round() as i64;
        let (first, weight) = (steps >> 8, (steps & 255) as f32 / 256.0);
        let within = |index: i64| match sampling.addressing[axis] {
            TR_ADDRESS_MODE_BORDER => (0..size).contains(&index).then_some(index),
            TR_ADDRESS_MODE_WRAP if is_normalized => Some(index.rem_euclid(size)),
            _ => Some(index.clamp(0, size - 1)),
        };
        let both = [(first, 1.0 - weight), (first + 1, weight)].into_iter().filter(|&(_, weight)| weight != 0.0);
        both.filter_map(|(index, weight)| Some((within(index)? as u32, weight))).collect()
    }
}

/// # Safety
/// The resource's array is live.
unsafe fn add_view(handle: &mut u64, resource: &Resource, sampling: Option<Sampling>) -> Outcome {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    assert_eq!(resource.kind, RESOURCE_TYPE_ARRAY);
    // SAFETY: the caller vouches for it.
    let array = unsafe { object::<Array>(resource.array.0) };
    assert!(sampling.is_some() || array.shape.flags & ARRAY3D_SURFACE_LDST != 0, "the array cannot have a surface");
    let filters_integers = |how: Sampling| how.filter == TR_FILTER_MODE_LINEAR && how.flags & TRSF_READ_AS_INTEGER != 0;
    assert!(!sampling.is_some_and(filters_integers), "integers cannot be filtered");
    *handle = NEXT.fetch_add(1, Relaxed);
    VIEWS.lock().unwrap().insert(*handle, View { array, sampling });
    Ok(())
}

fn remove_view(handle: u64, is_texture: bool) -> Outcome {
    let view = VIEWS.lock().unwrap().remove(&handle).expect("the handle is live");
    assert_eq!(view.sampling.is_some(), is_texture, "it is destroyed by the wrong call");
    Ok(())
}

entry_points! {
    in_context: cuArray3DCreate_v2(array: &mut cu::Array, shape: &ArrayShape) {
        assert!(matches!(shape.channels, 1 | 2 | 4));
        let address = allocate(Kind::Device, byte_extent(*shape).iter().product())?;
        answer(array, cu::Array(handle_of(Array { address, shape: *shape })))
    }
    in_context: cuArrayDestroy(array: cu::Array) {
        free(object::<Array>(array.0).address, false)?;
        destroy::<Array>(array.0)
    }
    in_context: cuSurfObjectCreate(surface: &mut u64, resource: &Resource) { add_view(surface, resource, None) }
    in_context: cuTexObjectCreate(texture: &mut u64, resource: &Resource, sampling: &Sampling, _: usize) {
        add_view(texture, resource, Some(*sampling))
    }
    in_context: cuSurfObjectDestroy(surface: u64) { remove_view(surface, false) }
    in_context: cuTexObjectDestroy(texture: u64) { remove_view(texture, true) }
}
