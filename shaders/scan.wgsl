// A pass over the pixels of a section. A workgroup takes a piece: some rectangles of one zone, for one value.
// The host generates open_value and measure for that value. scan_walk or scan_quads goes over a rectangle, and
// the other scan files provide begin, take and finish.
// Here `prepared` is the batch's own descriptors, and positions count from the section's corner.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

const TOP_BIT = 0x80000000u;
const INFINITY = 0x7F800000u;
const NOT_A_NUMBER = 0x7FC00000u;

// Lowest word first. Without WIDE no input has 64 bits, and the second word costs nothing.
alias Long = vec2<u32>;

struct Sample {
    key: Long, // sorts as the value does
    valid: bool,
    stored: Long, // the bits of a pixel
}

fn at_most(a: Long, b: Long) -> bool {
    if WIDE && a.y != b.y {
        return a.y < b.y;
    }
    return a.x <= b.x;
}

fn long_difference(a: Long, b: Long) -> Long {
    return Long(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

// Floats are told apart by their bits: a compiler may assume that none is infinite or NaN.
fn float_sample(bits: u32, stored: u32) -> Sample {
    let key = select(bits | TOP_BIT, ~bits, bits > TOP_BIT);
    return Sample(Long(key, 0u), (bits & ~TOP_BIT) <= INFINITY, Long(stored, 0u));
}

fn float_bits(key: u32) -> u32 {
    return select(~key, key ^ TOP_BIT, key >= TOP_BIT);
}

// A 64-bit sample without its sign: for a float, the bits of its absolute value.
fn long_size(key: Long, number: u32) -> Long {
    if number == UNSIGNED {
        return key;
    } else if key.y >= TOP_BIT {
        return Long(key.x, key.y ^ TOP_BIT);
    } else if number == FLOAT {
        return Long(~key.x, ~key.y ^ TOP_BIT);
    }
    return long_difference(Long(0u, TOP_BIT), key);
}

fn double_significand(size: Long) -> Long {
    return Long(size.x, (size.y & 0xFFFFFu) | select(0u, 0x100000u, size.y > 0xFFFFFu));
}

fn widened_half(half: u32) -> u32 {
    let size = half & 0x7FFFu;
    var bits = (size << 13u) + select(112u << 23u, 224u << 23u, size >= 0x7C00u);
    if size < 0x400u {
        bits = bitcast<u32>(f32(size) * 5.9604644775390625e-8);
    }
    return bits | ((half >> 15u) << 31u);
}

// Only a file whose header is not padded has samples that straddle words.
fn word_from(input: Input, address: u32) -> u32 {
    let word = arena[address / 4u];
    let skipped = 8u * (address & 3u);
    if skipped > input.spare_bits {
        return funnel(word, arena[address / 4u + 1u], skipped);
    }
    return word >> skipped;
}

// The key of a NaN lies outside every input's range.
fn long_sample(input: Input, address: u32) -> Sample {
    var bits = Long(word_from(input, address), word_from(input, address + 4u));
    if input.swapped != 0u {
        bits = Long(byte_swapped(bits.y), byte_swapped(bits.x));
    }
    if input.number == FLOAT {
        return Sample(select(~bits, Long(bits.x, bits.y | TOP_BIT), at_most(bits, Long(0u, TOP_BIT))), true, bits);
    }
    return Sample(Long(bits.x, bits.y ^ input.key_flip), true, bits);
}

fn stored_sample(input: Input, address: u32) -> Sample {
    if WIDE && input.wide != 0u {
        return long_sample(input, address);
    }
    var word = word_from(input, address);
    word = select(word << input.spare_bits, byte_swapped(word), input.swapped != 0u);
    let stored = word >> input.spare_bits;
    if input.number == FLOAT {
        return float_sample(select(stored, widened_half(stored), input.spare_bits != 0u), stored);
    }
    let value = select(stored, bitcast<u32>(bitcast<i32>(word) >> input.spare_bits), input.number == SIGNED);
    return Sample(Long(value ^ input.key_flip, 0u), true, Long(stored, 0u));
}

fn keeps(input: Input, key: Long) -> bool {
    let is_nodata = at_most(input.nodata_low, key) && at_most(key, input.nodata_high);
    return at_most(input.low, key) && at_most(key, input.high) && !is_nodata;
}

fn address_of(task: Task, input: Input, position: vec2<i32>) -> u32 {
    var at = vec2<u32>(max(position + input.shift, vec2(0)));
    if input.repeat.x * input.repeat.y != 1u {
        at /= input.repeat;
    }
    return 4u * task.arena + input.base + dot(min(at, input.last), input.steps);
}

fn read_input(task: Task, input: Input, position: vec2<i32>) -> Sample {
    var sample = stored_sample(input, address_of(task, input, position));
    sample.valid = sample.valid && keeps(input, sample.key);
    return sample;
}

// A thread's place in rows of that width, after all the workgroup's threads have had a turn.
fn next_place(at: vec2<u32>, step: vec2<u32>, width: u32) -> vec2<u32> {
    let next = at + step;
    return select(next, vec2(next.x - width, next.y + 1u), next.x >= width);
}

@compute @workgroup_size(SCAN_LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let piece = load_piece(task.descriptor);
    open_value(task.descriptor - piece.value);
    begin(task, piece);
    for (var r = 0u; r < piece.rect_count; r++) {
        walk(task, piece, load_rect(task.descriptor - piece.rects + RECT_WORDS * r), lane);
    }
    finish(task, piece, lane);
    if loops_ran_whole() {
        count_workgroup(lane);
    } else {
        atomicAdd(&results[0], 0x10000u); // spoils the count
    }
}
