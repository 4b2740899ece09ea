// Exact moments, of floats too. A float is an integer below 2^31 times one of 32 powers of 256, and each power
// has sums of its own; integers use their keys, and only the first. So no sum is ever rounded.
//
//   | count | highest key | lowest key, inverted | +inf | -inf | for each power: sum (2 words), squares (3) |

var<workgroup> totals: array<atomic<u32>, FLOAT_TALLY_WORDS>;

// A thread sums by itself while the power stays the same.
struct Running {
    count: u32,
    highest: u32,
    lowest_inverted: u32,
    power: u32,
    sum: vec3<u32>, // two's complement
    squares: vec3<u32>,
}

var<private> running: Running;

fn begin(task: Task, piece: Piece) {}

fn total_carrying(at: u32, value: u32) -> u32 {
    return u32(atomicAdd(&totals[at], value) + value < value);
}

fn flush_sums() {
    if any(running.squares != vec3(0u)) {
        let at = 5u + 5u * running.power;
        atomicAdd(&totals[at + 1u], running.sum.y + total_carrying(at, running.sum.x));
        let upper = wide_add(vec3(running.squares.yz, 0u), vec3(total_carrying(at + 2u, running.squares.x), 0u, 0u));
        atomicAdd(&totals[at + 4u], upper.y + total_carrying(at + 3u, upper.x));
    }
    running.sum = vec3(0u);
    running.squares = vec3(0u);
}

fn add_value(size: u32, negative: bool) {
    running.sum = wide_add(running.sum, select(vec3(size, 0u, 0u), vec3(0u - size, 0xFFFFFFFFu, 0u), negative));
    running.squares = wide_add(running.squares, wide_square(size));
}

fn add_float(bits: u32) {
    let field = (bits >> 23u) & 255u;
    if field == 255u {
        atomicAdd(&totals[3u + (bits >> 31u)], 1u);
    } else if bits != 0u {
        let exponent = max(field, 1u);
        if exponent / 8u != running.power {
            flush_sums();
            running.power = exponent / 8u;
        }
        add_value(((bits & 0x7FFFFFu) | select(0x800000u, 0u, field == 0u)) << (exponent % 8u), bits >= TOP_BIT);
    }
}

fn take(task: Task, piece: Piece, position: vec2<i32>, sample: Sample) {
    if !sample.valid {
        return;
    }
    running.count++;
    running.highest = max(running.highest, sample.key.x);
    running.lowest_inverted = max(running.lowest_inverted, ~sample.key.x);
    if piece.words == FLOAT_TALLY_WORDS {
        add_float(float_bits(sample.key.x));
    } else {
        add_value(sample.key.x, false);
    }
}

fn finish(task: Task, piece: Piece, lane: u32) {
    if running.count != 0u {
        flush_sums();
        atomicAdd(&totals[0], running.count);
        atomicMax(&totals[1], running.highest);
        atomicMax(&totals[2], running.lowest_inverted);
    }
    workgroupBarrier();
    if 5u * lane >= piece.words {
        return;
    }
    let at = 5u * lane;
    let first = vec2(atomicLoad(&totals[at]), atomicLoad(&totals[at + 1u]));
    let rest = vec3(atomicLoad(&totals[at + 2u]), atomicLoad(&totals[at + 3u]), atomicLoad(&totals[at + 4u]));
    if lane == 0u {
        atomicAdd(&results[task.result], first.x);
        atomicMax(&results[task.result + 1u], first.y);
        atomicMax(&results[task.result + 2u], rest.x);
        atomicAdd(&results[task.result + 3u], rest.y);
        atomicAdd(&results[task.result + 4u], rest.z);
    } else if any(rest != vec3(0u)) {
        publish_sums(task.result + at, first, rest);
    }
}
