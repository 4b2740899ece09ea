// The serial half of the HT cleanup pass: MEL and VLC, a thread a block (T.814 7.3.3 to 7.3.6).
// It leaves a record a quad in the block's scratch for ht_magsgn.

@group(0) @binding(4) var<storage, read_write> arena: array<vec4<u32>>;

// By context and the next 7 bits; the low half serves the first quad row, the high half the others.
//
//   15    13   12    11   8 7                   0
//   | length | u_off | rho | low byte of the record |
var<workgroup> codewords: array<u32, 1024>;

struct Mel {
    next: u32,
    end: u32,
    bits: u32, // first bit highest
    count: u32,
    previous: u32,
    state: u32,
    zeros: u32,
    then_one: bool,
}

var<private> mel: Mel;

fn mel_next_run() {
    if mel.count < 6u {
        var byte = 0xFFu;
        if mel.next + 1u < mel.end {
            byte = byte_at(mel.next) | select(0u, 15u, mel.next + 2u == mel.end);
        }
        let width = select(8u, 7u, mel.previous == 0xFFu);
        mel.bits |= (byte << (32u - width)) >> mel.count;
        mel.count += width;
        mel.previous = byte;
        mel.next++;
    }
    let exponent = select(mel.state / 3u, mel.state - 7u, mel.state > 10u);
    var used = 1u;
    if mel.bits >= 0x80000000u {
        mel.zeros = 1u << exponent;
        mel.state = min(mel.state + 1u, 12u);
    } else {
        mel.zeros = mel.bits >> (31u - exponent);
        mel.then_one = true;
        mel.state = max(mel.state, 1u) - 1u;
        used += exponent;
    }
    mel.bits <<= used;
    mel.count -= used;
}

fn mel_symbol() -> bool {
    if mel.zeros == 0u && !mel.then_one {
        mel_next_run();
    }
    if mel.zeros != 0u {
        mel.zeros--;
        return false;
    }
    mel.then_one = false;
    return true;
}

// `above` has the significance of the four samples over the quad, from one to its left.
fn quad_context(first_row: bool, left_rho: u32, above: u32) -> u32 {
    let in_first_row = (left_rho >> 1u) | (left_rho & 1u);
    let pairs = above | (above >> 1u);
    return select((pairs & 5u) | select(0u, 2u, left_rho > 3u), in_first_row, first_row);
}

fn quad_codeword(first_row: bool, context: u32, bits: u32) -> u32 {
    let entry = (codewords[(context << 7u) | (bits & 127u)] >> select(16u, 0u, first_row)) & 0xFFFFu;
    if context == 0u {
        return select(0u, entry, mel_symbol());
    }
    return entry;
}

struct Prefix {
    value: u32,
    length: u32,
    suffix_length: u32,
}

fn u_prefix(present: bool, bits: u32) -> Prefix {
    let nibble = select(16u, 4u * firstTrailingBit(bits | 8u), present);
    return Prefix((0x5321u >> nibble) & 15u, (0x3321u >> nibble) & 15u, (0x5100u >> nibble) & 15u);
}

// The u of both quads, and the bits that they took. A u that has an extension is beyond every
// bound that we accept, so ht_magsgn refuses the block whatever follows.
fn pair_residuals(first_row: bool, offsets: vec2<bool>, bits: u32) -> vec3<u32> {
    let first = u_prefix(offsets.x, bits);
    var second = u_prefix(offsets.y, bits >> first.length);
    var bias = 0u;
    if first_row && all(offsets) {
        if mel_symbol() {
            bias = 2u;
        } else if first.value > 2u {
            second = Prefix(1u + ((bits >> first.length) & 1u), 1u, 0u);
        }
    }
    let suffixes = bits >> (first.length + second.length);
    return vec3(
        bias + first.value + (suffixes & ((1u << first.suffix_length) - 1u)),
        bias + second.value + ((suffixes >> first.suffix_length) & ((1u << second.suffix_length) - 1u)),
        first.length + second.length + first.suffix_length + second.suffix_length,
    );
}

fn open_vlc(start: u32, end: u32) -> Backward {
    let byte = byte_at(end - 2u);
    var first = Bits(byte >> 4u, 4u);
    if (first.value & 7u) == 7u {
        first = Bits(7u, 3u);
    }
    return backward(start, end - 2u, first, byte | 15u);
}

fn decode_quads(task: Task, block: Block) -> u32 {
    let start = 4u * task.descriptor + block.payload;
    let suffix = suffix_length(start, block.cleanup);
    if suffix == 0u {
        return BAD_SUFFIX_LENGTH;
    }
    let end = start + block.cleanup;
    mel = Mel(end - suffix, end, 0u, 0u, 0u, 0u, 0u, false);
    var vlc = open_vlc(end - suffix, end);

    let row_pairs = (block.width + 3u) / 4u;
    let pairs = row_pairs * ((block.height + 1u) / 2u);
    let scratch = (task.arena + block.scratch) / 4u;
    // The bits of a pair's two rho that lie outside, at the right and at the bottom.
    let beyond_right = (0xFFu << (2u * (block.width + 4u - 4u * row_pairs))) & 0xFFu;
    let beyond_bottom = (block.height & 1u) * 0xAAu;

    var bottom_row: array<u32, 33>; // significance of the last row of samples, a bit a column
    var above = 0u; // a word of it, shifted to this pair
    var above_next = 0u;
    var above_left = 0u;
    var below = 0u;
    var left_rho = 0u;
    var column = 0u;
    var outside = 0u;
    var records = vec4(0u); // gathered, as a thread's lone words make poor stores
    for (var pair = 0u; pair < pairs; pair++) {
        if (column & 7u) == 0u {
            above = bottom_row[column / 8u];
            above_next = bottom_row[column / 8u + 1u];
            below = 0u;
        }
        let first_row = pair < row_pairs;
        let window = (above << 1u) | above_left;
        backward_fill(&vlc);

        let first = quad_codeword(first_row, quad_context(first_row, left_rho, window), vlc.low);
        var used = first >> 13u;
        var second = 0u;
        if 4u * column + 2u < block.width {
            second = quad_codeword(first_row, quad_context(first_row, (first >> 8u) & 15u, window >> 2u), vlc.low >> used);
        }
        used += second >> 13u;
        let u = pair_residuals(first_row, (vec2(first, second) & vec2(0x1000u)) != vec2(0u), vlc.low >> used);
        backward_skip(&vlc, used + u.z);

        records = vec4(records.yzw, (first & 0xFFu) | (u.x << 8u) | ((second & 0xFFu) << 16u) | (u.y << 24u));
        if (pair & 3u) == 3u {
            arena[scratch + pair / 4u] = records;
        }

        let rho = ((first >> 8u) & 15u) | ((second >> 4u) & 0xF0u);
        let lower = ((rho >> 1u) & 0x11u) | ((rho >> 2u) & 0x22u);
        below |= ((lower | (lower >> 2u)) & 15u) << (4u * (column & 7u));
        outside |= rho & select(0u, beyond_bottom, pair + row_pairs >= pairs);
        above_left = (above >> 3u) & 1u;
        above = (above >> 4u) | (above_next << 28u);
        left_rho = rho >> 4u;
        if (column & 7u) == 7u || column + 1u == row_pairs {
            bottom_row[column / 8u] = below;
        }
        column++;
        if column == row_pairs {
            outside |= rho & beyond_right;
            column = 0u;
            left_rho = 0u;
            above_left = 0u;
        }
    }
    for (var pair = pairs; (pair & 3u) != 0u; pair++) {
        records = vec4(records.yzw, 0u);
    }
    arena[scratch + (pairs - 1u) / 4u] = records;
    return select(QUADS_DECODED, SAMPLE_OUTSIDE, outside != 0u);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    for (var i = lane; i < 1024u; i += LANES) {
        codewords[i] = lookup[LOOKUP_VLC + i];
    }
    workgroupBarrier();
    let number = workgroup_number(id) * LANES + lane;
    if number < params.count {
        let task = tasks[params.first + number];
        advance_status(task, NEVER_RAN, decode_quads(task, load_block(task.descriptor)));
    }
}
