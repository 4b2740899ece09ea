// Stores samples for a scan as fused makes them.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

var<private> destination: Destination;

fn store_if(wanted: bool, at: u32, word: u32) {
    if wanted {
        arena[at] = word;
    }
}

// Halves go in whole words. Where the level ends within one, the host has left the other half unused.
fn store_band(level: Level, place: vec2<i32>, corner: vec2<u32>, band: u32, samples: vec4<u32>) {
    if band == NO_BAND {
        return;
    }
    let at = destination_at(destination, band, corner + vec2<u32>(place));
    let words = (samples.xz & vec2(0xFFFFu)) | (samples.yw << vec2(16u));
    let left = level.end.x - place.x;
    if !destination.halves {
        store_if(place.x >= level.start.x, at, samples.x);
        store_if(left > 1, at + 1u, samples.y);
        store_if(left > 2, at + 2u, samples.z);
        store_if(left > 3, at + 3u, samples.w);
    } else if at % 4u == 0u && left > 2 {
        let pair = at / 4u;
        arena[2u * pair] = words.x;
        arena[2u * pair + 1u] = words.y;
    } else {
        arena[at / 2u] = words.x;
        store_if(left > 2, at / 2u + 1u, words.y);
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
