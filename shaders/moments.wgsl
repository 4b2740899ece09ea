// Exact moments of unsigned samples, which merge in any order.

struct Tally {
    count: u32,
    highest: u32,
    lowest_inverted: u32, // so that zero is the empty tally
    sum: vec2<u32>,
    squares: vec3<u32>,
}

fn merged(a: Tally, b: Tally) -> Tally {
    let sum = wide_add(vec3(a.sum, 0u), vec3(b.sum, 0u)).xy;
    return Tally(a.count + b.count, max(a.highest, b.highest), max(a.lowest_inverted, b.lowest_inverted), sum, wide_add(a.squares, b.squares));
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
        publish_sums(at + 3u, total.sum, total.squares);
    }
}
