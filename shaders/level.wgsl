// One inverse wavelet level of one component, stored for the next stage.

const THIN_LEVELS = true;

fn store_row(level: Level, origin: u32, x: i32, y: i32, row: Row) {
    if y >= level.start.y && y < level.end.y {
        store_strip_row(level, x, origin + level.out + u32(y) * level.out_stride + u32(x), bitcast<vec4<u32>>(row));
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let level = load_level(task.descriptor);
    let corner = strip_corner(level, task, lane);
    if corner.y < level.end.y {
        let columns = strip_columns(level, corner.x);
        var state: Lifting;
        for (var y = corner.y - 2 * REACH; y < min(corner.y + i32(STRIP_ROWS), level.end.y); y += 2) {
            let pair = lift_pair(&state, level, task.arena, columns, y + REACH);
            if y >= corner.y {
                store_row(level, task.arena, corner.x, y, pair.even);
                store_row(level, task.arena, corner.x, y + 1, pair.odd);
            }
        }
    }
    count_workgroup(lane);
}
