// A pass over the pixels of a window. A workgroup takes a piece: some rectangles of one zone, for one value.
// The host generates open_value and measure for that value, and scan_moments, scan_counts or scan_pixels
// provides begin, take and finish. Here `prepared` is the batch's own descriptors.
// Positions count from the window's corner.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

const TOP_BIT = 0x80000000u;
const INFINITY = 0x7F800000u;
const NOT_A_NUMBER = 0x7FC00000u;

struct Sample {
    key: u32, // sorts as the value does
    valid: bool,
    stored: u32, // the bits of a pixel
}

// Floats are told apart by their bits: a compiler may assume that none is infinite or NaN.
fn float_sample(bits: u32, stored: u32) -> Sample {
    let key = select(bits | TOP_BIT, ~bits, bits > TOP_BIT);
    return Sample(key, (bits & ~TOP_BIT) <= INFINITY, stored);
}

fn float_bits(key: u32) -> u32 {
    return select(~key, key ^ TOP_BIT, key >= TOP_BIT);
}

fn widened_half(half: u32) -> u32 {
    let size = half & 0x7FFFu;
    var bits = (size << 13u) + select(112u << 23u, 224u << 23u, size >= 0x7C00u);
    if size < 0x400u {
        bits = bitcast<u32>(f32(size) * 5.9604644775390625e-8);
    }
    return bits | ((half >> 15u) << 31u);
}

fn stored_sample(input: Input, address: u32) -> Sample {
    var word = arena[address / 4u];
    if input.spare_bits != 0u || input.swapped != 0u {
        word >>= 8u * (address & 3u);
        if input.swapped != 0u {
            word = byte_swapped(word);
        } else {
            word <<= input.spare_bits;
        }
    }
    let stored = word >> input.spare_bits;
    if input.number == FLOAT {
        return float_sample(select(stored, widened_half(stored), input.spare_bits != 0u), stored);
    }
    let value = select(stored, bitcast<u32>(bitcast<i32>(word) >> input.spare_bits), input.number == SIGNED);
    return Sample(value ^ input.key_flip, true, stored);
}

fn read_input(task: Task, input: Input, position: vec2<i32>) -> Sample {
    var at = vec2<u32>(max(position + input.shift, vec2(0)));
    if input.repeat.x * input.repeat.y != 1u {
        at /= input.repeat;
    }
    var sample = stored_sample(input, 4u * task.arena + input.base + dot(min(at, input.last), input.steps));
    sample.valid = sample.valid && sample.key >= input.low && sample.key <= input.high && !(input.has_nodata != 0u && sample.key == input.nodata);
    return sample;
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
        let rect = load_rect(task.descriptor - piece.rects + RECT_WORDS * r);
        let step = vec2(SCAN_LANES % rect.size.x, SCAN_LANES / rect.size.x);
        var at = vec2(lane % rect.size.x, lane / rect.size.x);
        while at.y < rect.size.y {
            let position = rect.corner + vec2<i32>(at);
            take(task, piece, position, measure(task, position));
            at += step;
            if at.x >= rect.size.x {
                at = vec2(at.x - rect.size.x, at.y + 1u);
            }
        }
    }
    finish(task, piece, lane);
    count_workgroup(lane);
}
