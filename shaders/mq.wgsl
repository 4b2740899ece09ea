// The MQ decoder (T.800 C.3), one a thread. A decision never reads a byte: it shifts in zeros, and
// the thread waits until byte_in has added what they stand for.

// After the standard's 18 adaptive contexts come fixed ones. The uniform context has two numbers, as
// it codes two kinds of decision. A bypassed pass (D.6) is what the decoder makes of Qe = 0x4000.
const ADAPTIVE_CONTEXTS = 18u;
const CONTEXTS = RAW_CONTEXT + 1u;

// By 2 x state + MPS. A context holds its whole entry, which spares a dependent load.
//
//   31   16 14            8 7            1   0
//   |  Qe  | entry after LPS | entry after MPS | MPS |
var<workgroup> mq_states: array<u32, 128>;

// Context c of lane l is at c x WARP + l, so the lanes never share a bank.
const CONTEXT_SLOTS = CONTEXTS * WARP;
var<workgroup> contexts: array<u32, CONTEXT_SLOTS>;

struct Coder {
    a: u32, // in the high half, level with Chigh
    c: u32,
    count: i32, // the bits that c has below Chigh; less than zero while Chigh lacks some
    last_byte: u32,
    next: u32, // the segment's unread bytes lie from here to `end`
    end: u32,
    word: u32, // holds the byte at `next`, and is loaded early to hide its latency
}

var<private> coder: Coder;
var<private> own_lane: u32;

fn reset_contexts() {
    for (var context = 0u; context < ADAPTIVE_CONTEXTS; context++) {
        contexts[context * WARP + own_lane] = mq_states[0];
    }
    contexts[own_lane] = mq_states[2 * 4];
    contexts[RUN_CONTEXT * WARP + own_lane] = mq_states[2 * 3];
    contexts[HIGH_ROW_CONTEXT * WARP + own_lane] = mq_states[2 * 46];
    contexts[LOW_ROW_CONTEXT * WARP + own_lane] = mq_states[2 * 46];
    contexts[RAW_CONTEXT * WARP + own_lane] = mq_states[RAW_STATE];
}

fn open_segment(start: u32, length: u32) {
    coder = Coder(0x80000000u, 0u, -15, 0u, start, start + length, prepared[start >> 2u]);
}

fn can_decide() -> bool {
    return coder.count >= 0;
}

// BYTEIN (figure C.19), for a coder whose count is at most 8.
fn byte_in(raw: bool) {
    var ended = coder.next == coder.end;
    var byte = select((coder.word >> (8u * (coder.next & 3u))) & 0xFFu, 0xFFu, ended);
    var bits = byte;
    if coder.last_byte == 0xFFu && !ended {
        if raw {
            bits &= 0x7Fu;
        } else if byte > 0x8Fu { // a marker
            ended = true;
            byte = 0xFFu;
            bits = 0xFFu;
        } else if byte > 0x7Fu && can_decide() {
            return; // a carry must not reach Chigh sooner than the standard's decoder would add it
        }
        coder.count -= i32(!ended);
    }
    coder.last_byte = byte;
    coder.count += 8;
    coder.c += bits << u32(16 - coder.count);
    coder.next += u32(!ended);
    if (coder.next & 3u) == 0u {
        coder.word = prepared[coder.next >> 2u];
    }
}

fn decide(context: u32) -> u32 {
    let slot = context * WARP + own_lane;
    let state = contexts[slot];
    let qe = state & 0xFFFF0000u;
    let rest = coder.a - qe;
    let in_qe = coder.c < qe;
    let lps = in_qe != (rest < qe);
    let a = select(rest, qe, in_qe);
    let shift = 31u - firstLeadingBit(a);
    let adapted = mq_states[(state >> select(1u, 8u, lps)) & 127u];
    contexts[slot] = select(state, adapted, a < 0x80000000u);
    coder.a = a << shift;
    coder.c = select(coder.c - qe, coder.c, in_qe) << shift;
    coder.count -= i32(shift);
    return (state & 1u) ^ u32(lps);
}
