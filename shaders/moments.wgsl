// Exact moments of unsigned samples. Sums have several words, lowest first, so they merge in any order.

struct Tally {
    count: u32,
    highest: u32,
    lowest_inverted: u32, // so that zero is the empty tally
    sum: vec2<u32>,
    squares: vec3<u32>,
}

fn wide_add(a: vec3<u32>, b: vec3<u32>) -> vec3<u32> {
    let sum = a + b;
    let middle = sum.y + u32(sum.x < a.x);
    return vec3(sum.x, middle, sum.z + u32(sum.y < a.y || middle < sum.y));
}

fn merged(a: Tally, b: Tally) -> Tally {
    let sum = wide_add(vec3(a.sum, 0u), vec3(b.sum, 0u)).xy;
    return Tally(a.count + b.count, max(a.highest, b.highest), max(a.lowest_inverted, b.lowest_inverted), sum, wide_add(a.squares, b.squares));
}

// Whoever makes a word wrap carries into the next, so the total is exact in any order.
fn add_carrying(at: u32, value: u32) -> u32 {
    return u32(atomicAdd(&results[at], value) + value < value);
}

var<workgroup> tallies: array<Tally, LANES>;

// Adds the workgroup's tallies to the TALLY_WORDS results from `at`. All lanes call it.
fn publish(lane: u32, at: u32, own: Tally) {
    var total = own;
    for (var half = LANES / 2u; half != 0u; half /= 2u) {
        if lane >= half && lane < 2u * half {
            tallies[lane] = total;
        }
        workgroupBarrier();
        if lane < half {
            total = merged(total, tallies[lane + half]);
        }
    }
    workgroupBarrier();
    if lane == 0u {
        atomicAdd(&results[at], total.count);
        atomicMax(&results[at + 1u], total.highest);
        atomicMax(&results[at + 2u], total.lowest_inverted);
        atomicAdd(&results[at + 4u], total.sum.y + add_carrying(at + 3u, total.sum.x));
        let upper = wide_add(vec3(total.squares.yz, 0u), vec3(add_carrying(at + 5u, total.squares.x), 0u, 0u));
        atomicAdd(&results[at + 7u], upper.y + add_carrying(at + 6u, upper.x));
    }
}
