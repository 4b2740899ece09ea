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

var<private> vlc: Backward;

// The records are gathered, as a thread's lone words make poor stores.
var<private> records: vec4<u32>;
var<private> record_at: u32; // in words

fn add_records(word: u32) {
    records = vec4(records.yzw, word);
    if (record_at & 3u) == 3u {
        arena[record_at / 4u] = records;
    }
    record_at++;
}

// Returns the rho of both quads, a nibble each.
fn decode_pair(first_row: bool, has_second: bool, left_rho: u32, above: u32) -> u32 {
    var stream = vlc;
    backward_fill(&stream);
    let first = quad_codeword(first_row, quad_context(first_row, left_rho, above), stream.low);
    var used = first >> 13u;
    var second = 0u;
    if has_second {
        second = quad_codeword(first_row, quad_context(first_row, (first >> 8u) & 15u, above >> 2u), stream.low >> used);
    }
    used += second >> 13u;
    let u = pair_residuals(first_row, (vec2(first, second) & vec2(0x1000u)) != vec2(0u), stream.low >> used);
    backward_skip(&stream, used + u.z);
    vlc = stream;
    add_records((first & 0xFFu) | (u.x << 8u) | ((second & 0xFFu) << 16u) | (u.y << 24u));
    return ((first >> 8u) & 15u) | ((second >> 4u) & 0xF0u);
}

// The significance of the last row of samples, a bit a column.
var<private> bottom_row: array<u32, 33>;

// Returns the last pair's rho, and the union of all pairs'.
fn decode_row(first_row: bool, width: u32) -> vec2<u32> {
    var rho = 0u;
    var any_rho = 0u;
    var above_left = 0u;
    for (var word = 0u; 32u * word < width; word++) {
        var above = (bottom_row[word] << 1u) | above_left;
        above_left = bottom_row[word] >> 31u;
        let beyond = (bottom_row[word + 1u] << 1u) | above_left;
        var below = 0u;
        for (var x = 32u * word; x < min(32u * word + 32u, width); x += 4u) {
            rho = decode_pair(first_row, x + 2u < width, rho >> 4u, above);
            any_rho |= rho;
            let lower = ((rho >> 1u) & 0x11u) | ((rho >> 2u) & 0x22u);
            below |= ((lower | (lower >> 2u)) & 15u) << (x & 31u);
            above = (above >> 4u) | (beyond << 28u);
        }
        bottom_row[word] = below;
    }
    return vec2(rho, any_rho);
}

fn decode_quads(task: Task, block: Block) -> u32 {
    let start = 4u * task.descriptor + block.payload;
    let suffix = suffix_length(start, block.cleanup);
    if suffix == 0u {
        return BAD_SUFFIX_LENGTH;
    }
    let end = start + block.cleanup;
    mel = Mel(end - suffix, end, 0u, 0u, 0u, 0u, 0u, false);
    vlc = open_vlc(end - suffix, end);
    record_at = task.arena + block.scratch;

    var row = decode_row(true, block.width);
    var last_pairs = row.x;
    for (var y = 2u; y < block.height; y += 2u) {
        row = decode_row(false, block.width);
        last_pairs |= row.x;
    }
    while (record_at & 3u) != 0u {
        add_records(0u);
    }
    let beyond_right = last_pairs >> (2u * ((block.width - 1u) % 4u + 1u));
    let beyond_bottom = row.y & ((block.height & 1u) * 0xAAu);
    return select(QUADS_DECODED, SAMPLE_OUTSIDE, (beyond_right | beyond_bottom) != 0u);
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
