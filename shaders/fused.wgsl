// The last wavelet level, the colour transform (with COLOUR, for three components), the level shift
// and the reduction in one: samples of up to 16 bits are counted without ever being stored.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

const THIN_LEVELS = false;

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

fn counted_with(before: Running, row: Row, depth: u32, wanted: vec4<u32>) -> Running {
    let half = 1i << (depth - 1u);
    let shifted = vec4<u32>(clamp(rounded(row), vec4(-half), vec4(half - 1)) + half);
    let v = shifted & wanted;
    return Running(
        max(before.highest, largest(v)),
        max(before.lowest_inverted, largest(~shifted & wanted)),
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

fn count_rows(group: Group, first: Row, second: Row, third: Row, wanted: vec4<u32>) {
    counted += dot(wanted & vec4(1u), vec4(1u));
    if COLOUR {
        let rgb = inverse_colour(first, second, third);
        totals[0] = counted_with(totals[0], rgb.red, group.depths.x, wanted);
        totals[1] = counted_with(totals[1], rgb.green, group.depths.y, wanted);
        totals[2] = counted_with(totals[2], rgb.blue, group.depths.z, wanted);
    } else {
        totals[0] = counted_with(totals[0], first, group.depths.x, wanted);
    }
}

// The components' levels differ only in where their subbands lie.
fn level_like(first: Level, descriptor: u32) -> Level {
    let own = load_level(descriptor);
    var level = first;
    level.bases = own.bases;
    level.strides = own.strides;
    return level;
}

fn count_strip(task: Task, lane: u32) {
    let group = load_group(task.descriptor);
    let level = load_level(task.descriptor - group.levels.x);
    let corner = strip_corner(level, task, lane);
    if corner.y >= level.end.y {
        return;
    }
    let second_level = level_like(level, task.descriptor - group.levels.y);
    let third_level = level_like(level, task.descriptor - group.levels.z);
    let columns = strip_columns(level, corner.x);
    let xs = corner.x + vec4(0, 1, 2, 3);
    let wanted = select(vec4(0u), vec4(0xFFFFFFFFu), (xs >= vec4(level.start.x)) & (xs < vec4(level.end.x)));

    var first_state: Lifting;
    var second_state: Lifting;
    var third_state: Lifting;
    for (var y = corner.y - 2 * REACH; y < min(corner.y + i32(STRIP_ROWS), level.end.y); y += 2) {
        let first = lift_pair(&first_state, level, task.arena, columns, y + REACH);
        var second: Pair;
        var third: Pair;
        if COLOUR {
            second = lift_pair(&second_state, second_level, task.arena, columns, y + REACH);
            third = lift_pair(&third_state, third_level, task.arena, columns, y + REACH);
        }
        if y >= max(corner.y, level.start.y) {
            count_rows(group, first.even, second.even, third.even, wanted);
        }
        if y >= corner.y && y + 1 < level.end.y {
            count_rows(group, first.odd, second.odd, third.odd, wanted);
        }
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    count_strip(task, lane);
    publish(lane, task.result, tally_of(totals[0], counted));
    if COLOUR {
        publish(lane, task.result + TALLY_WORDS, tally_of(totals[1], counted));
        publish(lane, task.result + 2u * TALLY_WORDS, tally_of(totals[2], counted));
    }
    count_workgroup(lane);
}
