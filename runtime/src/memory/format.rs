//! Image formats, and the packing of a colour into a pixel.

use crate::{Result, error};
use opencl_sys as cl;
use smallvec::SmallVec;

/// A pair of channel order and channel type that OpenCL allows, whether or not a device supports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    order: cl::cl_channel_order,
    channel_type: cl::cl_channel_type,
    pixel_size: u8,
}

/// Each order's channels, as they follow each other in memory.
const ORDERS: &[(cl::cl_channel_order, &str)] = &[
    (cl::CL_R, "r"),
    (cl::CL_A, "a"),
    (cl::CL_RG, "rg"),
    (cl::CL_RA, "ra"),
    (cl::CL_RGB, "rgb"),
    (cl::CL_RGBA, "rgba"),
    (cl::CL_BGRA, "bgra"),
    (cl::CL_ARGB, "argb"),
    (cl::CL_ABGR, "abgr"),
    (cl::CL_INTENSITY, "r"),
    (cl::CL_LUMINANCE, "r"),
    (cl::CL_DEPTH, "r"),
    (cl::CL_Rx, "rx"),
    (cl::CL_RGx, "rgx"),
    (cl::CL_RGBx, "rgbx"),
    (cl::CL_sRGB, "RGB"),
    (cl::CL_sRGBx, "RGBx"),
    (cl::CL_sRGBA, "RGBa"),
    (cl::CL_sBGRA, "BGRa"),
];

#[derive(Clone, Copy)]
enum Encoding {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
    /// All channels in one word, normalized, with these widths. The last is in the lowest bits.
    Packed(&'static [u32]),
}

/// Each type's encoding, and the bytes of a channel or of a packed pixel.
const TYPES: &[(cl::cl_channel_type, Encoding, usize)] = &[
    (cl::CL_SNORM_INT8, Encoding::Snorm, 1),
    (cl::CL_SNORM_INT16, Encoding::Snorm, 2),
    (cl::CL_UNORM_INT8, Encoding::Unorm, 1),
    (cl::CL_UNORM_INT16, Encoding::Unorm, 2),
    (cl::CL_SIGNED_INT8, Encoding::Signed, 1),
    (cl::CL_SIGNED_INT16, Encoding::Signed, 2),
    (cl::CL_SIGNED_INT32, Encoding::Signed, 4),
    (cl::CL_UNSIGNED_INT8, Encoding::Unsigned, 1),
    (cl::CL_UNSIGNED_INT16, Encoding::Unsigned, 2),
    (cl::CL_UNSIGNED_INT32, Encoding::Unsigned, 4),
    (cl::CL_HALF_FLOAT, Encoding::Float, 2),
    (cl::CL_FLOAT, Encoding::Float, 4),
    (cl::CL_UNORM_SHORT_565, Encoding::Packed(&[5, 6, 5]), 2),
    (cl::CL_UNORM_SHORT_555, Encoding::Packed(&[5, 5, 5]), 2),
    (cl::CL_UNORM_INT_101010, Encoding::Packed(&[10, 10, 10]), 4),
    (cl::CL_UNORM_INT_101010_2, Encoding::Packed(&[10, 10, 10, 2]), 4),
];

fn describe(order: cl::cl_channel_order, channel_type: cl::cl_channel_type) -> Option<(&'static str, Encoding, usize)> {
    let &(_, channels) = ORDERS.iter().find(|row| row.0 == order)?;
    let &(_, encoding, size) = TYPES.iter().find(|row| row.0 == channel_type)?;
    Some((channels, encoding, size))
}

impl ImageFormat {
    pub fn new(order: cl::cl_channel_order, channel_type: cl::cl_channel_type) -> Result<Self> {
        let pixel_size = describe(order, channel_type).and_then(|(channels, encoding, size)| match encoding {
            Encoding::Packed([_, _, _]) => matches!(order, cl::CL_RGB | cl::CL_RGBx).then_some(size),
            Encoding::Packed(_) => (order == cl::CL_RGBA).then_some(size),
            _ => Some(size * channels.len()),
        });
        let pixel_size = pixel_size.ok_or_else(|| {
            error!(InvalidImageFormatDescriptor, "order {order:#x} with type {channel_type:#x} is not an image format")
        })?;
        Ok(Self { order, channel_type, pixel_size: pixel_size as u8 })
    }

    pub fn order(self) -> cl::cl_channel_order {
        self.order
    }

    pub fn channel_type(self) -> cl::cl_channel_type {
        self.channel_type
    }

    pub fn pixel_size(self) -> usize {
        self.pixel_size.into()
    }

    /// The pixel for a colour, which is four floats, or four integers if the format holds unnormalized ones.
    pub fn pack(self, color: [u32; 4]) -> SmallVec<[u8; 16]> {
        let (channels, encoding, size) = describe(self.order, self.channel_type).expect("`new` checked the format");
        let channels = channels.chars().map(|name| match "rgbaRGB".find(name) {
            Some(linear @ ..4) => color[linear],
            Some(encoded) => to_srgb(f32::from_bits(color[encoded - 4])).to_bits(),
            None => 0,
        });
        let bytes = |word: u32| word.to_le_bytes().into_iter().take(size);
        if let Encoding::Packed(widths) = encoding {
            let fields = channels.zip(widths);
            return bytes(fields.fold(0, |word, (value, &bits)| word << bits | encode(Encoding::Unorm, bits, value)))
                .collect();
        }
        channels.flat_map(|value| bytes(encode(encoding, size as u32 * 8, value))).collect()
    }
}

fn encode(encoding: Encoding, bits: u32, value: u32) -> u32 {
    let (float, most) = (f32::from_bits(value), u32::MAX >> (32 - bits));
    let most_signed = (most / 2) as i32;
    match encoding {
        Encoding::Unorm | Encoding::Packed(_) => ((float * most as f32).round_ties_even() as u32).min(most),
        Encoding::Snorm => {
            ((float * most_signed as f32).round_ties_even() as i32).clamp(!most_signed, most_signed) as u32
        }
        Encoding::Unsigned => value.min(most),
        Encoding::Signed => (value as i32).clamp(!most_signed, most_signed) as u32,
        Encoding::Float if bits == 16 => half::f16::from_f32(float).to_bits().into(),
        Encoding::Float => value,
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_are_packed_in_memory_order_with_saturation() {
        let floats = [1.5, 0.5, -1.0, 0.25].map(f32::to_bits);
        let cases: [(_, _, _, &[u8]); 6] = [
            (cl::CL_BGRA, cl::CL_UNORM_INT8, floats, &[0, 128, 255, 64]),
            (cl::CL_sRGBA, cl::CL_UNORM_INT8, floats, &[255, 188, 0, 64]),
            (cl::CL_RA, cl::CL_SNORM_INT8, floats, &[127, 32]),
            (cl::CL_RGB, cl::CL_UNORM_SHORT_565, floats, &[0, 0b1111_1100]),
            (cl::CL_R, cl::CL_HALF_FLOAT, floats, &[0, 0x3e]),
            (cl::CL_RG, cl::CL_SIGNED_INT8, [-300i32 as u32, 300, 0, 0], &[128, 127]),
        ];
        for (order, channel_type, color, pixel) in cases {
            assert_eq!(&ImageFormat::new(order, channel_type).unwrap().pack(color)[..], pixel);
        }
    }
}
