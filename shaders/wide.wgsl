// Integers of several words, lowest first.

fn wide_add(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> {
    let sum = a + b;
    let middle = sum.y + u32(sum.x < a.x);
    return vec3(sum.x, middle, sum.z + u32(sum.y < a.y || middle < sum.y));
}

fn wide_square(v: u32) -> vec3<u32> {
    let low = v & 0xFFFFu;
    let high = v >> 16u;
    let cross = low * high;
    return wide_add(vec3(low * low, high * high, 0u), vec3(cross << 17u, cross >> 15u, 0u));
}

// Whoever makes a word wrap carries into the next, so the total is exact in any order.
fn add_carrying(at: u32, value: u32) -> u32 {
    return u32(atomicAdd(&results[at], value) + value < value);
}

// Adds to five results from `at`: a sum, and a sum of squares.
fn publish_sums(at: u32, sum: vec2<u32>, squares: vec3<u32>) {
    atomicAdd(&results[at + 1u], sum.y + add_carrying(at, sum.x));
    let upper = wide_add(vec3(squares.yz, 0u), vec3(add_carrying(at + 2u, squares.x), 0u, 0u));
    atomicAdd(&results[at + 4u], upper.y + add_carrying(at + 3u, upper.x));
}
