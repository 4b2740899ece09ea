// The moments of a float32 array, a workgroup for each chunk.
//
// Sums are taken about a pivot that follows the mean, so that neither a mean that dwarfs the spread nor an
// outlier costs digits. Floats only ever hold finite values: all else is decided on the bits.

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> pieces: array<Piece>;
@group(0) @binding(2) var<storage, read> heap: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read_write> partials: array<Partial>;

const THREADS = 256u;
const TURN = 4u * THREADS; // vectors that a workgroup loads at once

const SIGN = 0x80000000u;
const INFINITY = 0x7F800000u;
const NOT_A_NUMBER = 0x7FC00000u;
const KEY_POSITIVE_INFINITY = 0xFF800000u;
const KEY_NEGATIVE_INFINITY = 0x007FFFFFu;
const NO_KEY = 0xFFFFFFFFu;

// Of finite values.
struct Extent {
    count: f32,
    total: f32, // only good enough to choose a pivot
    low: u32,   // keys
    high: u32,
}

struct Moments {
    count: f32,
    low: u32,
    high: u32,
    pivot: f32,
    sum: f32, // of the values less the pivot
    squares: f32,
}

var<workgroup> tree: array<Moments, THREADS>;
var<workgroup> infinities: array<atomic<u32>, 2>;
var<private> positive_infinities: u32;
var<private> negative_infinities: u32;

fn keys_of(bits: vec4<u32>) -> vec4<u32> {
    return bits ^ (bitcast<vec4<u32>>(bitcast<vec4<i32>>(bits) >> vec4(31u)) | vec4(SIGN));
}

fn value_of(key: u32) -> f32 {
    return bitcast<f32>(select(~key, key ^ SIGN, key >= SIGN));
}

fn exponent_of(value: f32) -> i32 {
    return i32((bitcast<u32>(value) >> 23u) & 0xFFu);
}

fn least(v: vec4<u32>) -> u32 { return min(min(v.x, v.y), min(v.z, v.w)); }
fn greatest(v: vec4<u32>) -> u32 { return max(max(v.x, v.y), max(v.z, v.w)); }
fn total_of(v: vec4<f32>) -> f32 { return (v.x + v.y) + (v.z + v.w); }
fn count_of(v: vec4<bool>) -> u32 { return dot(vec4<u32>(v), vec4(1u)); }

// The mean, cut to a multiple of a power of two near range / sqrt(count). That is about the least that the
// standard deviation can be, and coarse enough for small whole numbers to be summed without rounding.
fn pivot_for(e: Extent) -> f32 {
    let low = value_of(e.low);
    let high = value_of(e.high);
    let mean = clamp(e.total / e.count, low, high);
    let grid = exponent_of(high - low) - (exponent_of(e.count) - 126) / 2;
    let cut = max(grid - exponent_of(mean) + 23, 0);
    return bitcast<f32>(select(bitcast<u32>(mean) & (0xFFFFFFFFu << u32(cut)), 0u, cut > 23));
}

// Metal compiles with fast maths, which may turn (a - p) + (b - p) into (a + b) - 2p and so lose what the pivot
// saves. Every difference from a pivot therefore goes through a zero that the compiler cannot know.
fn deviations(values: vec4<f32>, pivot: f32) -> vec4<f32> {
    return bitcast<vec4<f32>>(bitcast<vec4<u32>>(values - pivot) ^ vec4(params.zero));
}

fn about(m: Moments, pivot: f32) -> Moments {
    let step = deviations(vec4(m.pivot), pivot).x;
    let sum = fma(m.count, step, m.sum);
    return Moments(m.count, m.low, m.high, pivot, sum, fma(step, m.sum + sum, m.squares));
}

fn extent_of(m: Moments) -> Extent {
    return Extent(m.count, fma(m.count, m.pivot, m.sum), m.low, m.high);
}

fn joined(a: Extent, b: Extent) -> Extent {
    return Extent(a.count + b.count, a.total + b.total, min(a.low, b.low), max(a.high, b.high));
}

// Makes room in m for more values, whose deviations from the new pivot the caller then adds.
fn widened(m: Moments, more: Extent) -> Moments {
    if more.count == 0.0 {
        return m;
    }
    let both = joined(extent_of(m), more);
    let moved = about(m, pivot_for(both));
    return Moments(both.count, both.low, both.high, moved.pivot, moved.sum, moved.squares);
}

fn with_deviations(m: Moments, w: vec4<f32>, x: vec4<f32>, y: vec4<f32>, z: vec4<f32>) -> Moments {
    let a = deviations(w, m.pivot);
    let b = deviations(x, m.pivot);
    let c = deviations(y, m.pivot);
    let d = deviations(z, m.pivot);
    let sum = total_of((a + b) + (c + d));
    let squares = total_of(fma(a, a, b * b) + fma(c, c, d * d));
    return Moments(m.count, m.low, m.high, m.pivot, m.sum + sum, m.squares + squares);
}

fn merged(a: Moments, b: Moments) -> Moments {
    let m = widened(a, extent_of(b));
    let moved = about(b, m.pivot);
    return Moments(m.count, m.low, m.high, m.pivot, m.sum + moved.sum, m.squares + moved.squares);
}

fn is_finite(bits: vec4<u32>) -> vec4<bool> {
    return (bits & vec4(INFINITY)) != vec4(INFINITY);
}

fn finite_or(bits: vec4<u32>, instead: f32) -> vec4<f32> {
    return bitcast<vec4<f32>>(select(vec4(bitcast<u32>(instead)), bits, is_finite(bits)));
}

// Counts the infinities, and gives the extent of what is neither that nor NaN.
fn sift(bits: vec4<u32>) -> Extent {
    positive_infinities += count_of(bits == vec4(INFINITY));
    negative_infinities += count_of(bits == vec4(INFINITY | SIGN));
    let finite = is_finite(bits);
    let keys = keys_of(bits);
    return Extent(
        f32(count_of(finite)), total_of(finite_or(bits, 0.0)),
        least(select(vec4(NO_KEY), keys, finite)), greatest(select(vec4(0u), keys, finite)),
    );
}

fn with_any(before: Moments, a: vec4<u32>, b: vec4<u32>, c: vec4<u32>, d: vec4<u32>) -> Moments {
    let m = widened(before, joined(joined(sift(a), sift(b)), joined(sift(c), sift(d))));
    let p = m.pivot;
    return with_deviations(m, finite_or(a, p), finite_or(b, p), finite_or(c, p), finite_or(d, p));
}

// The same at a third of the cost, when all sixteen values are finite.
fn with_usual(before: Moments, a: vec4<u32>, b: vec4<u32>, c: vec4<u32>, d: vec4<u32>) -> Moments {
    let low = least(min(min(keys_of(a), keys_of(b)), min(keys_of(c), keys_of(d))));
    let high = greatest(max(max(keys_of(a), keys_of(b)), max(keys_of(c), keys_of(d))));
    if low <= KEY_NEGATIVE_INFINITY || high >= KEY_POSITIVE_INFINITY {
        return with_any(before, a, b, c, d);
    }
    let w = bitcast<vec4<f32>>(a);
    let x = bitcast<vec4<f32>>(b);
    let y = bitcast<vec4<f32>>(c);
    let z = bitcast<vec4<f32>>(d);
    let m = widened(before, Extent(16.0, total_of((w + x) + (y + z)), low, high));
    return with_deviations(m, w, x, y, z);
}

// A vector from the piece's origin, with NaN for the words outside the piece.
fn within(piece: Piece, vector: u32) -> vec4<u32> {
    let words = 4u * vector + vec4(0u, 1u, 2u, 3u);
    let bits = heap[piece.origin + min(vector, (piece.end - 1u) / 4u)];
    return select(vec4(NOT_A_NUMBER), bits, words - piece.first < vec4(piece.end - piece.first));
}

fn gather(piece: Piece, start: u32, thread: u32) -> Moments {
    var m = Moments(0.0, NO_KEY, 0u, 0.0, 0.0, 0.0);
    if piece.first <= start && start + CHUNK_WORDS <= piece.end {
        let first = piece.origin + start / 4u + thread;
        for (var turn = 0u; turn < CHUNK_WORDS / 4u; turn += TURN) {
            let at = first + turn;
            m = with_usual(m, heap[at], heap[at + THREADS], heap[at + 2u * THREADS], heap[at + 3u * THREADS]);
        }
    } else {
        for (var at = start / 4u + thread; 4u * at < min(start + CHUNK_WORDS, piece.end); at += TURN) {
            m = with_any(m, within(piece, at), within(piece, at + THREADS), within(piece, at + 2u * THREADS), within(piece, at + 3u * THREADS));
        }
    }
    return m;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let number = id.y * DISPATCH_ROW + id.x;
    if number >= params.count * params.chunks_each {
        return;
    }
    let piece = pieces[params.first + number / params.chunks_each];
    let chunk = number % params.chunks_each;
    if chunk * CHUNK_WORDS >= piece.end {
        return;
    }
    var m = gather(piece, chunk * CHUNK_WORDS, thread);
    tree[thread] = m;
    if positive_infinities + negative_infinities != 0u {
        atomicAdd(&infinities[0], positive_infinities);
        atomicAdd(&infinities[1], negative_infinities);
    }
    for (var reach = THREADS / 2u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if thread < reach {
            m = merged(m, tree[thread + reach]);
            tree[thread] = m;
        }
    }
    if thread == 0u {
        partials[piece.partial + chunk] = Partial(
            u32(m.count) | RAN, atomicLoad(&infinities[0]), atomicLoad(&infinities[1]), m.low, m.high, m.pivot, m.sum, m.squares,
        );
    }
}
