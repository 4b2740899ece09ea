// Stores samples for a scan as fused makes them.

var<private> destination: Destination;

fn store_band(level: Level, place: vec2<i32>, corner: vec2<u32>, band: u32, samples: vec4<u32>) {
    if band != NO_BAND {
        store_strip_row(level, place.x, destination_at(destination, band, corner + vec2<u32>(place)), samples);
    }
}

fn take_rows(group: Group, level: Level, place: vec2<i32>, first: vec4<u32>, second: vec4<u32>, third: vec4<u32>) {
    let lowest = bitcast<vec3<u32>>(group.lowest);
    store_band(level, place, group.corner, group.bands.x, first + lowest.x);
    if COLOUR {
        store_band(level, place, group.corner, group.bands.y, second + lowest.y);
        store_band(level, place, group.corner, group.bands.z, third + lowest.z);
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    destination = destination_of(task);
    make_strip(task, lane);
    count_workgroup(lane);
}
