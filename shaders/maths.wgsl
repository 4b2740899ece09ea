// Band maths in float32, rounded as IEEE 754 does where WGSL would allow a few units of error, so that
// a comparison at an exact ratio gives what the CPU gives.

struct Number {
    value: f32,
    valid: bool,
}

fn checked(value: f32, valid: bool) -> Number {
    let bits = bitcast<u32>(value) ^ opaque_zero();
    let usable = valid && (bits & INFINITY) != INFINITY;
    return Number(bitcast<f32>(select(0u, bits, usable)), usable);
}

fn truth(holds: bool, valid: bool) -> Number {
    return Number(f32(holds), valid);
}

fn either(condition: Number, when_true: Number, when_false: Number) -> Number {
    let holds = condition.value != 0.0;
    return Number(select(when_false.value, when_true.value, holds), condition.valid && select(when_false.valid, when_true.valid, holds));
}

// The bits of the float32 that is nearest to size x 2^exponent.
fn nearest_float(size: Long, exponent: i32) -> u32 {
    let words = select(size, Long(0u, size.x), size.y == 0u);
    let zeros = countLeadingZeros(words.y) % 32u;
    let top = (words.y << zeros) | ((words.x >> 1u) >> (31u - zeros)) | u32((words.x << zeros) != 0u);
    let field = exponent + select(63, 31, size.y == 0u) - i32(zeros) + 127;
    let dropped = u32(8 + max(1 - field, 0));
    if top == 0u || dropped > 31u || field > 254 {
        return select(0u, INFINITY, field > 254);
    }
    let kept = top >> dropped;
    return (u32(max(field - 1, 0)) << 23u) + kept + u32(((top << (32u - dropped)) | (kept & 1u)) > TOP_BIT);
}

// The bits of a stored value as a float32.
fn as_float(input: Input, key: Long) -> u32 {
    if WIDE && input.wide != 0u {
        let size = long_size(key, input.number);
        let sign = select(~key.y & TOP_BIT, 0u, input.number == UNSIGNED);
        if input.number == FLOAT {
            return sign | nearest_float(double_significand(size), i32(max(size.y >> 20u, 1u)) - 1075);
        }
        return sign | nearest_float(size, 0);
    }
    let value = key.x ^ input.key_flip;
    let whole = select(f32(value), f32(bitcast<i32>(value)), input.number == SIGNED);
    return select(bitcast<u32>(whole), float_bits(key.x), input.number == FLOAT);
}

fn constant_at(at: u32) -> f32 {
    return bitcast<f32>(prepared[at]);
}

fn offset_at(at: u32) -> vec2<i32> {
    return bitcast<vec2<i32>>(vec2(prepared[at], prepared[at + 1u]));
}

// From `at`: the offset, then the scale and what is added.
fn scaled_input(task: Task, input: Input, position: vec2<i32>, at: u32) -> Number {
    let sample = read_input(task, input, position - offset_at(at));
    let stored = checked(bitcast<f32>(as_float(input, sample.key)), sample.valid);
    let product = checked(stored.value * constant_at(at + 2u), stored.valid);
    return checked(product.value + constant_at(at + 3u), product.valid);
}

// From `at`: how many words before it the table starts, the input of its first entry, and the index of its last.
fn looked_up(input: Number, at: u32) -> Number {
    let index = u32(clamp(input.value - constant_at(at + 1u), 0.0, f32(prepared[at + 2u])));
    let bits = prepared[at - prepared[at] + index];
    let usable = input.valid && (bits & INFINITY) != INFINITY;
    return Number(bitcast<f32>(select(0u, bits, usable)), usable);
}

// From `at`: the first position whose source lies within the image, and the one after the last.
fn inside(position: vec2<i32>, at: u32) -> Number {
    return truth(all(position >= offset_at(at)) && all(position < offset_at(at + 2u)), true);
}

fn significand(bits: u32) -> u32 {
    return (bits & 0x7FFFFFu) | 0x800000u;
}

fn exponent_field(bits: u32) -> i32 {
    return i32((bits >> 23u) & 255u);
}

// An estimate is at most a few units off, so its remainder is small and wrapping integers give it exactly.
fn quotient(a: f32, b: f32) -> f32 {
    let bits = bitcast<vec2<u32>>(vec2(a, b));
    let divisor = significand(bits.y);
    let smaller = significand(bits.x) < divisor;
    let dividend = significand(bits.x) << u32(smaller);
    let exponent = exponent_field(bits.x) - exponent_field(bits.y) + 127 - i32(smaller);
    if exponent_field(bits.x) == 0 || exponent_field(bits.y) == 0 || exponent < 1 || exponent > 254 {
        return a / b;
    }
    let estimate = u32(f32(dividend) / f32(divisor) * 8388608.0) - 8u;
    let nearest = estimate + (2u * ((dividend << 23u) - estimate * divisor) + divisor) / (2u * divisor);
    return bitcast<f32>(((bits.x ^ bits.y) & TOP_BIT) | ((u32(exponent - 1) << 23u) + nearest));
}

fn root(a: f32) -> f32 {
    let bits = bitcast<u32>(a);
    if exponent_field(bits) == 0 {
        return sqrt(abs(a));
    }
    let exponent = exponent_field(bits) + 127;
    let square = significand(bits) << u32(exponent & 1);
    var nearest = u32(sqrt(f32(square) * 8388608.0)) - 8u;
    nearest += ((square << 23u) - nearest * nearest) / (2u * nearest + 16u);
    nearest += u32((square << 23u) - nearest * nearest > nearest);
    nearest += u32(bitcast<i32>((square << 23u) - nearest * nearest) > i32(nearest));
    return bitcast<f32>((u32(exponent / 2 - 1) << 23u) + nearest);
}

fn computed_sample(number: Number) -> Sample {
    let bits = bitcast<u32>(number.value);
    return Sample(float_sample(bits, bits).key, number.valid, Long(select(NOT_A_NUMBER, bits, number.valid), 0u));
}

// A masked input's pixel is a float, so that it can be NaN.
fn float_pixel(input: Input, sample: Sample) -> Sample {
    return Sample(sample.key, sample.valid, Long(as_float(input, sample.key), 0u));
}

fn masked(sample: Sample, mask: Number) -> Sample {
    let kept = sample.valid && mask.valid && mask.value != 0.0;
    return Sample(sample.key, kept, select(Long(NOT_A_NUMBER, 0u), sample.stored, kept));
}
