// What the bit-streams of an HT block share (T.814 7.1).

// Up to 32 bits, first bit lowest.
struct Bits {
    value: u32,
    count: u32,
}

fn without_bits(bits: Bits, unwanted: u32) -> Bits {
    var kept = bits;
    var left = unwanted;
    while left != 0u {
        let below = (1u << firstLeadingBit(left)) - 1u;
        kept.value = (kept.value & below) | ((kept.value >> 1u) & ~below);
        kept.count--;
        left &= below;
    }
    return kept;
}

// Scup, the bytes at the end of the cleanup segment that hold MEL and VLC; 0 if it is impossible.
fn suffix_length(start: u32, length: u32) -> u32 {
    let suffix = 16u * byte_at(start + length - 1u) + (byte_at(start + length - 2u) & 15u);
    return select(0u, suffix, suffix >= 2u && suffix <= min(length, 4079u));
}

// The scratch holds a 16-bit record a quad, two to a word, each row starting a new word:
//
//   15       8 7          4 3     0
//   |    u    | rho ^ e_1  |  e_k  |      e_1 lies within e_k, and e_k within rho
fn quad_rho(record: u32) -> u32 {
    return (record | (record >> 4u)) & 15u;
}

// Where the refinement passes leave two words a patch: the bits of their plane, and the new signs.
fn refinement_scratch(block: Block) -> u32 {
    return block.scratch + ((((block.width + 3u) / 4u) * ((block.height + 1u) / 2u) + 3u) & ~3u);
}

// A stream that is read backwards: VLC or MagRef.
struct Backward {
    low: u32, // 64 buffered bits
    high: u32,
    count: u32,
    start: u32,
    end: u32, // the bytes from start up to here are unread
    previous: u32,
    ahead: u32, // the word that holds the next byte, loaded early to hide its latency
}

fn backward(start: u32, end: u32, first: Bits, previous: u32) -> Backward {
    return Backward(first.value, 0u, first.count, start, end, previous, prepared[(end - 1u) >> 2u]);
}

// Makes `low` whole.
fn backward_fill(stream: ptr<function, Backward>) {
    while (*stream).count < 32u {
        let bytes = min((((*stream).end - 1u) & 3u) + 1u, (*stream).end - (*stream).start);
        var bits = Bits(0u, 32u);
        if bytes != 0u {
            let swapped = byte_swapped((*stream).ahead << (8u * ((0u - (*stream).end) & 3u)));
            let value = swapped & (0xFFFFFFFFu >> (32u - 8u * bytes));
            let before = (value << 8u) | (*stream).previous;
            let after_big = before & ((before & 0x70707070u) + 0x70707070u);
            let seven_ones = (value & 0x7F7F7F7Fu) + 0x01010101u;
            bits = without_bits(Bits(value, 8u * bytes), after_big & seven_ones & 0x80808080u);
            (*stream).previous = value >> (8u * bytes - 8u);
            (*stream).end -= bytes;
            (*stream).ahead = prepared[((*stream).end - 1u) >> 2u];
        }
        (*stream).low |= bits.value << (*stream).count;
        (*stream).high = (bits.value >> 1u) >> (31u - (*stream).count);
        (*stream).count += bits.count;
    }
}

fn backward_skip(stream: ptr<function, Backward>, count: u32) {
    (*stream).low = funnel((*stream).low, (*stream).high, count);
    (*stream).high >>= count;
    (*stream).count -= count;
}
