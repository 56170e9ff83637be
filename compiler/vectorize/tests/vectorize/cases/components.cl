//! global 1
//! keep components
//! show code

// A vector that fills a register is copied through.
kernel void whole(global float8 *a) {
    a[get_global_id(0)] *= a[0].s76543210;
}

// A shorter one is padded, and reaches no more memory than it did.
kernel void padded(global float4 *a) {
    a[get_global_id(0)] *= a[0].wzyx;
}
