// Counts samples of up to 16 bits as fused makes them, without ever storing them.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

// One thread's moments. It sees at most 256 samples, so `coarse`, the sum of v x (v div 256),
// fits a word, and so does what the sum of squares has beyond 256 x coarse.
struct Running {
    highest: u32,
    lowest_inverted: u32,
    sum: u32,
    squares: u32, // modulo 2^32
    coarse: u32,
}

fn largest(v: vec4<u32>) -> u32 {
    return max(max(v.x, v.y), max(v.z, v.w));
}

fn counted_with(before: Running, samples: vec4<u32>, wanted: vec4<u32>) -> Running {
    let v = samples & wanted;
    return Running(
        max(before.highest, largest(v)),
        max(before.lowest_inverted, largest(~samples & wanted)),
        before.sum + v.x + v.y + v.z + v.w,
        before.squares + dot(v, v),
        before.coarse + dot(v, v >> vec4(8u)),
    );
}

fn tally_of(running: Running, count: u32) -> Tally {
    let coarse = vec3(running.coarse << 8u, running.coarse >> 24u, 0u);
    let squares = wide_add(coarse, vec3(running.squares - coarse.x, 0u, 0u));
    return Tally(count, running.highest, running.lowest_inverted, vec2(running.sum, 0u), squares);
}

var<private> counted: u32;
var<private> totals: array<Running, 3>;

fn take_rows(group: Group, level: Level, place: vec2<i32>, first: vec4<u32>, second: vec4<u32>, third: vec4<u32>) {
    let xs = place.x + vec4(0, 1, 2, 3);
    let wanted = select(vec4(0u), vec4(0xFFFFFFFFu), (xs >= vec4(level.start.x)) & (xs < vec4(level.end.x)));
    counted += dot(wanted & vec4(1u), vec4(1u));
    totals[0] = counted_with(totals[0], first, wanted);
    if COLOUR {
        totals[1] = counted_with(totals[1], second, wanted);
        totals[2] = counted_with(totals[2], third, wanted);
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    make_strip(task, lane);
    publish(lane, task.result, tally_of(totals[0], counted));
    if COLOUR {
        publish(lane, task.result + TALLY_WORDS, tally_of(totals[1], counted));
        publish(lane, task.result + 2u * TALLY_WORDS, tally_of(totals[2], counted));
    }
    count_workgroup(lane);
}
