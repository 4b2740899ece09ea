// The last wavelet level, the colour transform (with COLOUR, for three components) and the level shift
// in one. Each row of samples goes to take_rows, which fused_moments or fused_planes provides.

const THIN_LEVELS = false;

// Samples, counted from the lowest value that their depth can hold.
fn shifted(row: Row, depth: u32) -> vec4<u32> {
    let half = 1i << (depth - 1u);
    return vec4<u32>(clamp(rounded(row), vec4(-half), vec4(half - 1)) + half);
}

fn finish_rows(group: Group, level: Level, place: vec2<i32>, first: Row, second: Row, third: Row) {
    var rgb = Colour(first, second, third);
    if COLOUR {
        rgb = inverse_colour(first, second, third);
    }
    take_rows(group, level, place, shifted(rgb.red, group.depths.x), shifted(rgb.green, group.depths.y), shifted(rgb.blue, group.depths.z));
}

// The components' levels differ only in where their subbands lie.
fn level_like(first: Level, descriptor: u32) -> Level {
    let own = load_level(descriptor);
    var level = first;
    level.bases = own.bases;
    level.strides = own.strides;
    return level;
}

fn make_strip(task: Task, lane: u32) {
    let group = load_group(task.descriptor);
    let level = load_level(task.descriptor - group.levels.x);
    let corner = strip_corner(level, task, lane);
    if corner.y >= level.end.y {
        return;
    }
    let second_level = level_like(level, task.descriptor - group.levels.y);
    let third_level = level_like(level, task.descriptor - group.levels.z);
    let columns = strip_columns(level, corner.x);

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
            finish_rows(group, level, vec2(corner.x, y), first.even, second.even, third.even);
        }
        if y >= corner.y && y + 1 < level.end.y {
            finish_rows(group, level, vec2(corner.x, y + 1), first.odd, second.odd, third.odd);
        }
    }
}
