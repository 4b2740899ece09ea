// The MQ decoder (T.800 C.3), one a thread. A decision never reads a byte: it shifts in zeros, and
// the thread waits until byte_in has added what they stand for.

// After the standard's 18 adaptive contexts come fixed ones. The uniform context has two numbers, as
// it codes two kinds of decision. A bypassed pass (D.6) is what the decoder makes of Qe = 0x4000.
const ADAPTIVE_CONTEXTS = 18u;
const CONTEXTS = RAW_CONTEXT + 1u;

// By 2 x state + MPS. A context holds its whole entry, which spares a dependent load.
//
//   31   16  15  14             8   6              0
//   |  Qe  | MPS | entry after LPS | entry after MPS |
var<workgroup> mq_states: array<u32, 128>;

// By context and lane, so the lanes never share a bank.
var<workgroup> contexts: array<array<u32, WARP>, CONTEXTS>;

struct Coder {
    a: u32, // in the high half, level with Chigh
    c: u32,
    count: i32, // the bits that c has below Chigh; less than zero while Chigh lacks some
    last_byte: u32,
    next: u32, // the segment's unread bytes lie from here to `end`
    end: u32,
    word: u32, // holds the byte at `next`, and is loaded a round early to hide its latency
}

var<private> coder: Coder;
var<private> own_lane: u32;

fn reset_contexts() {
    for (var context = 0u; context < ADAPTIVE_CONTEXTS; context++) {
        contexts[context][own_lane] = mq_states[0];
    }
    contexts[ZERO_CONTEXT][own_lane] = mq_states[2 * 4];
    contexts[RUN_CONTEXT][own_lane] = mq_states[2 * 3];
    contexts[HIGH_ROW_CONTEXT][own_lane] = mq_states[2 * 46];
    contexts[LOW_ROW_CONTEXT][own_lane] = mq_states[2 * 46];
    contexts[RAW_CONTEXT][own_lane] = mq_states[RAW_STATE];
}

fn open_segment(start: u32, length: u32) {
    coder = Coder(0x80000000u, 0u, -15, 0u, start, start + length, prepared[start >> 2u]);
}

fn can_decide() -> bool {
    return coder.count >= 0;
}

// BYTEIN (figure C.19), if the count is at most `up_to`, which is at most 8.
fn byte_in(up_to: i32, raw: bool) {
    var wanted = coder.count <= up_to;
    var available = coder.next != coder.end;
    var byte = select(0xFFu, (coder.word >> (8u * (coder.next & 3u))) & 0xFFu, available);
    var bits = byte;
    if wanted & available & (coder.last_byte == 0xFFu) {
        let marker = byte > 0x8Fu && !raw;
        // A carry must not reach Chigh sooner than the standard's decoder would add it.
        wanted = raw || byte < 0x80u || !can_decide();
        available = !marker;
        byte = select(byte, 0xFFu, marker);
        bits = select(byte, byte & 0x7Fu, raw);
        coder.count -= i32(wanted && available);
    }
    coder.last_byte = select(coder.last_byte, byte, wanted);
    coder.count += select(0, 8, wanted);
    coder.c += select(0u, bits, wanted) << u32(16 - coder.count);
    coder.next += u32(wanted & available);
    if (coder.next & 3u) == 0u {
        coder.word = prepared[coder.next >> 2u];
    }
}

// An idle thread takes Qe as zero, which changes nothing.
fn decide(context: u32, idle: bool) -> bool {
    let state = contexts[context][own_lane];
    let qe = state & select(0xFFFF0000u, 0u, idle);
    let rest = coder.a - qe;
    let in_qe = coder.c < qe;
    let lps = in_qe != (rest < qe);
    let a = select(rest, qe, in_qe);
    let shift = countLeadingZeros(a);
    let adapted = mq_states[select(state, state >> 8u, lps) & 127u];
    contexts[context][own_lane] = select(state, adapted, shift != 0u);
    coder.a = a << shift;
    coder.c = min(coder.c - qe, coder.c) << shift;
    coder.count -= i32(shift);
    return lps != ((state & 0x8000u) != 0u);
}
