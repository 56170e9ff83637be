// An image that is read again after the work-item, and then its neighbour, has written it. No cache may keep the old texel.
//! needs __opencl_c_read_write_images
//! image board[64, 4] r int = i
//! run shift(board, int(20)) global 64, 4 local 64, 1
//! expect board = i / 64 * 64 + (i + 20) % 64 + 20

kernel void shift(read_write image2d_t board, int rounds) {
    int2 own = (int2)(get_global_id(0), get_global_id(1)), next = (int2)((own.x + 1) % 64, own.y);
    for (int round = 0; round < rounds; round++) {
        write_imagei(board, own, read_imagei(board, own) + 3);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        write_imagei(board, own, read_imagei(board, own) - 2);
        barrier(CLK_IMAGE_MEM_FENCE);
        int4 taken = read_imagei(board, next);
        barrier(CLK_IMAGE_MEM_FENCE);
        write_imagei(board, own, taken);
        barrier(CLK_IMAGE_MEM_FENCE);
    }
}
