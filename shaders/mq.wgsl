// The MQ decoder (T.800 C.3) and the raw reader of bypassed passes (D.6), one a thread.

const CONTEXTS = 19u;
const FIRST_REFINEMENT_CONTEXT = 14u;
const RUN_CONTEXT = 17u;
const UNIFORM_CONTEXT = 18u;

// By 2 x state + MPS. A context holds its whole entry, which spares a dependent load.
//
//   31   16 14            8 7            1   0
//   |  Qe  | entry after LPS | entry after MPS | MPS |
var<workgroup> mq_states: array<u32, 94>;

// Context c of lane l is at c x WARP + l, so the lanes never share a bank.
const CONTEXT_SLOTS = CONTEXTS * WARP;
var<workgroup> contexts: array<u32, CONTEXT_SLOTS>;

struct Coder {
    a: u32, // in the high half, level with Chigh
    c: u32,
    count: u32,
    byte: u32,
    ahead: u32, // the byte at `next`
    next: u32,
    end: u32,
}

var<private> coder: Coder;
var<private> own_lane: u32;

fn reset_contexts() {
    for (var context = 0u; context < CONTEXTS; context++) {
        contexts[context * WARP + own_lane] = mq_states[0];
    }
    contexts[own_lane] = mq_states[2 * 4];
    contexts[RUN_CONTEXT * WARP + own_lane] = mq_states[2 * 3];
    contexts[UNIFORM_CONTEXT * WARP + own_lane] = mq_states[2 * 46];
}

fn segment_byte(address: u32) -> u32 {
    return select(0xFFu, byte_at(min(address, coder.end)), address < coder.end);
}

fn next_byte() {
    coder.byte = coder.ahead;
    coder.next++;
    coder.ahead = segment_byte(coder.next);
}

fn byte_in() {
    let stuffed = coder.byte == 0xFFu;
    if stuffed && coder.ahead > 0x8Fu {
        coder.c += 0xFF00u;
        coder.count = 8u;
    } else {
        coder.c += coder.ahead << select(8u, 9u, stuffed);
        coder.count = select(8u, 7u, stuffed);
        next_byte();
    }
}

fn open_segment(start: u32, length: u32, raw: bool) {
    coder = Coder(0x80000000u, 0u, 0u, 0u, 0u, start, start + length);
    coder.ahead = segment_byte(start);
    if !raw {
        next_byte();
        coder.c = coder.byte << 16u;
        byte_in();
        coder.c <<= 7u;
        coder.count -= 7u;
    }
}

// A shift is at most 15 bits, and two bytes in a row give at least that many.
fn renormalize() {
    var shift = countLeadingZeros(coder.a);
    coder.a <<= shift;
    if shift > coder.count {
        coder.c <<= coder.count;
        shift -= coder.count;
        byte_in();
        if shift > coder.count {
            coder.c <<= coder.count;
            shift -= coder.count;
            byte_in();
        }
    }
    coder.c <<= shift;
    coder.count -= shift;
}

fn decide(context: u32) -> u32 {
    let slot = context * WARP + own_lane;
    let state = contexts[slot];
    let qe = state & 0xFFFF0000u;
    let rest = coder.a - qe;
    let in_qe = coder.c < qe;
    coder.a = select(rest, qe, in_qe);
    coder.c -= select(qe, 0u, in_qe);
    let lps = in_qe != (rest < qe);
    if coder.a < 0x80000000u {
        contexts[slot] = mq_states[(state >> select(1u, 8u, lps)) & 127u];
        renormalize();
    }
    return (state & 1u) ^ u32(lps);
}

fn raw_bit() -> u32 {
    if coder.count == 0u {
        coder.count = select(8u, 7u, coder.byte == 0xFFu);
        next_byte();
    }
    coder.count--;
    return (coder.byte >> coder.count) & 1u;
}

fn symbol(raw: bool, context: u32) -> u32 {
    if raw {
        return raw_bit();
    }
    return decide(context);
}
