//! image source[3, 4, 5] rgba uchar = i
//! image target[3, 4, 5] rgba ushort
//! run flip(source, target) global 3, 4, 5
//! expect target = source[(4 - i / 48) * 48 + i % 48] * 200

kernel void flip(read_only image3d_t source, write_only image3d_t target) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    uint4 pixel = read_imageui(source, (int4)(at.xy, get_image_depth(source) - 1 - at.z, 0));
    write_imageui(target, at, pixel * 200);
}
