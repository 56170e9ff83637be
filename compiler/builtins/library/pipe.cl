// Pipes. A pipe is a ring of packets, with a header that the runtime sets up (runtime/src/memory/pipe.rs).
//
// Work-items reserve packets at one end, copy them, and commit them in any order. None ever waits for another, since
// that one may be a lane of the same vector. So each end keeps three counts of packets, which only go up:
//
//     released  <=  committed  <=  reserved
//
// The other end goes by `released` alone. It catches up whenever a commit leaves no reservation open, which is so at
// the latest when a kernel ends. With A and B reserved in that order, B's commit releases nothing, and A's then both.
//
// Before it reserves, a work-item claims room in a fourth count, which says nothing of where that room is. So a claim
// that went too far can be taken back, and a single packet needs only additions, not a compare-exchange. The vectorizer
// makes one addition of those of all its lanes.

typedef struct __attribute__((aligned(128))) {
    atomic_ulong claimed, reserved, committed, released;
} End;

enum { WRITER, READER };

typedef global struct {
    uint packet_size, capacity;
    End ends[2];
} Pipe;

// A reservation is its number of packets, above the index of the first in the ring. Zero is none, and so is all ones,
// which is clang's CLK_NULL_RESERVE_ID.
typedef ulong Reservation;

static ulong read(global atomic_ulong *count) {
    return atomic_load_explicit(count, memory_order_acquire, memory_scope_device);
}

static bool is_valid(Pipe *ring, Reservation id) { return id >> 32 != 0 && (uint)id < ring->capacity; }

static ulong add(global atomic_ulong *count, ulong amount) {
    return atomic_fetch_add_explicit(count, amount, memory_order_acq_rel, memory_scope_device);
}

// How far an end may claim.
static ulong limit_of(Pipe *ring, uint end) {
    return read(&ring->ends[1 - end].released) + (end == WRITER ? ring->capacity : 0);
}

static Reservation reserve_claimed(Pipe *ring, uint end, ulong count) {
    return count << 32 | add(&ring->ends[end].reserved, count) % ring->capacity;
}

// `size` is that of the kernel's packets. If the pipe's are smaller, nothing is ever reserved.
Reservation __weft_pipe_reserve_one(Pipe *ring, uint end, uint size) {
    global atomic_ulong *claimed = &ring->ends[end].claimed;
    ulong limit = limit_of(ring, end);
    // Those who poll a full pipe must not keep the count too high for each other.
    if (size > ring->packet_size || read(claimed) >= limit) return 0;
    if (add(claimed, 1) < limit) return reserve_claimed(ring, end, 1);
    add(claimed, -1);
    return 0;
}

// A large claim never goes too far, since it would hide the room that is left from smaller ones.
Reservation __weft_pipe_reserve(Pipe *ring, uint end, uint count, uint size) {
    if (count == 0 || size > ring->packet_size) return 0;
    global atomic_ulong *claimed = &ring->ends[end].claimed;
    // The limit is read once. The vectorizer would take a loop that polls it for a wait, and keep it scalar.
    ulong before = read(claimed), limit = limit_of(ring, end);
    do {
        if (before + count > limit) return 0;
    } while (!atomic_compare_exchange_strong_explicit(
        claimed, &before, before + count, memory_order_acq_rel, memory_order_acquire, memory_scope_device));
    return reserve_claimed(ring, end, count);
}

void __weft_pipe_commit(Pipe *ring, uint end, Reservation id) {
    if (!is_valid(ring, id)) return;
    global End *own = &ring->ends[end];
    ulong count = id >> 32, committed = add(&own->committed, count) + count;
    if (committed == read(&own->reserved)) {
        atomic_fetch_max_explicit(&own->released, committed, memory_order_release, memory_scope_device);
    }
}

// Where a reserved packet is, in bytes from the start of the pipe. Zero if there is no such packet.
ulong __weft_pipe_packet(Pipe *ring, Reservation id, uint index, uint size) {
    if (!is_valid(ring, id) || index >= min((uint)(id >> 32), ring->capacity) || size > ring->packet_size) return 0;
    ulong slot = (ulong)(uint)id + index;
    return sizeof(Pipe) + (slot < ring->capacity ? slot : slot - ring->capacity) * ring->packet_size;
}

// The packets that can be read. What is taken is looked at first, so that the difference cannot be negative.
uint __weft_pipe_length(Pipe *ring) {
    ulong taken = read(&ring->ends[READER].reserved);
    return min(read(&ring->ends[WRITER].released) - taken, (ulong)ring->capacity);
}

uint __weft_pipe_capacity(Pipe *ring) { return ring->capacity; }
