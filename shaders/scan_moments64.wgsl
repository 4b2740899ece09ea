// Exact moments of 64-bit samples. A float64 is an integer below 2^84 times one of 65 powers of 2^32, so it is
// added at that word of a number that is long enough for any. Keys of two words have no atomic maximum, so
// each workgroup has results of its own.
//
//   | count | +inf | -inf | highest key (2 words) | lowest key, inverted (2) | positive sum | negative sum | squares |

var<workgroup> totals: array<atomic<u32>, LONG_TALLY_WORDS>;

// A thread sums by itself while the power stays the same. The integer's words are a, b and c, and its
// square is kept as their products.
struct Sums {
    positive: vec3<u32>,
    negative: vec3<u32>,
    aa: vec3<u32>,
    ab: vec3<u32>,
    ac: vec3<u32>,
    bb: vec3<u32>,
    bc: vec3<u32>,
    cc: vec3<u32>,
}

var<private> sums: Sums;
var<private> power: u32;
var<private> counted: u32;
var<private> highest: Long;
var<private> lowest_inverted: Long;

fn begin(task: Task, piece: Piece) {}

fn product(a: u32, b: u32) -> vec3<u32> {
    let low = vec2(a, b) & vec2(0xFFFFu);
    let high = vec2(a, b) >> vec2(16u);
    let cross = low * high.yx;
    let outer = wide_add(vec3(low.x * low.y, high.x * high.y, 0u), vec3(cross.x << 16u, cross.x >> 16u, 0u));
    return wide_add(outer, vec3(cross.y << 16u, cross.y >> 16u, 0u));
}

// Whoever makes a word wrap carries into the next, so the total is exact in any order.
fn add_to_totals(first: u32, value: vec3<u32>) {
    var rest = value;
    for (var at = first; any(rest != vec3(0u)); at++) {
        let carry = u32(atomicAdd(&totals[at], rest.x) + rest.x < rest.x);
        rest = wide_add(vec3(rest.yz, 0u), vec3(carry, 0u, 0u));
    }
}

fn flush_sums() {
    add_to_totals(LONG_HEADER + power, sums.positive);
    add_to_totals(LONG_HEADER + LONG_SUM_WORDS + power, sums.negative);
    let at = LONG_HEADER + 2u * LONG_SUM_WORDS + 2u * power;
    add_to_totals(at, sums.aa);
    add_to_totals(at + 1u, wide_add(sums.ab, sums.ab));
    add_to_totals(at + 2u, wide_add(sums.bb, wide_add(sums.ac, sums.ac)));
    add_to_totals(at + 3u, wide_add(sums.bc, sums.bc));
    add_to_totals(at + 4u, sums.cc);
    sums = Sums();
}

fn add_value(v: vec3<u32>, negative: bool) {
    sums.positive = wide_add(sums.positive, select(v, vec3(0u), negative));
    sums.negative = wide_add(sums.negative, select(vec3(0u), v, negative));
    sums.aa = wide_add(sums.aa, wide_square(v.x));
    sums.ab = wide_add(sums.ab, product(v.x, v.y));
    sums.ac = wide_add(sums.ac, product(v.x, v.z));
    sums.bb = wide_add(sums.bb, wide_square(v.y));
    sums.bc = wide_add(sums.bc, product(v.y, v.z));
    sums.cc = wide_add(sums.cc, wide_square(v.z));
}

fn add_double(size: Long, negative: bool) {
    let field = size.y >> 20u;
    if field == 2047u {
        atomicAdd(&totals[1u + u32(negative)], 1u);
    } else if any(size != Long()) {
        let exponent = max(field, 1u) + LONG_BIAS;
        if exponent / 32u != power {
            flush_sums();
            power = exponent / 32u;
        }
        let m = double_significand(size);
        let shift = exponent % 32u;
        let carried = (m >> vec2(1u)) >> vec2(31u - shift);
        add_value(vec3(m << vec2(shift), 0u) | vec3(0u, carried), negative);
    }
}

fn take(task: Task, piece: Piece, position: vec2<i32>, sample: Sample) {
    if !sample.valid {
        return;
    }
    counted++;
    highest = select(highest, sample.key, at_most(highest, sample.key));
    lowest_inverted = select(lowest_inverted, ~sample.key, at_most(lowest_inverted, ~sample.key));
    let size = long_size(sample.key, input_0.number);
    let negative = input_0.number != UNSIGNED && sample.key.y < TOP_BIT;
    if input_0.number == FLOAT {
        add_double(size, negative);
    } else {
        add_value(vec3(size, 0u), negative);
    }
}

fn finish(task: Task, piece: Piece, lane: u32) {
    flush_sums();
    atomicAdd(&totals[0], counted);
    atomicMax(&totals[4], highest.y);
    atomicMax(&totals[6], lowest_inverted.y);
    workgroupBarrier();
    atomicMax(&totals[3], select(0u, highest.x, highest.y == atomicLoad(&totals[4])));
    atomicMax(&totals[5], select(0u, lowest_inverted.x, lowest_inverted.y == atomicLoad(&totals[6])));
    workgroupBarrier();
    for (var i = lane; i < LONG_TALLY_WORDS; i += SCAN_LANES) {
        atomicStore(&results[task.result + i], atomicLoad(&totals[i]));
    }
}
