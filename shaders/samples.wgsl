// Reconstructed values to samples, in place: colour transform, rounding, level shift and clamp
// (T.800 annex G). A workgroup takes SPAN positions of a group of components.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

fn convert(group: Group, at: vec3<u32>) {
    var values = bitcast<Row>(vec4(arena[at.x]));
    if group.components == 3u {
        let rgb = inverse_colour(values, bitcast<Row>(vec4(arena[at.y])), bitcast<Row>(vec4(arena[at.z])));
        values = Row(rgb.red.x, rgb.green.x, rgb.blue.x, values.w);
    }
    let half = vec3(1i) << (group.depths - 1u);
    let samples = bitcast<vec3<u32>>(clamp(rounded(values).xyz, -half, half - 1) + half + group.lowest);
    arena[at.x] = samples.x;
    if group.components == 3u {
        arena[at.y] = samples.y;
        arena[at.z] = samples.z;
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let group = load_group(task.descriptor);
    for (var i = task.index * SPAN + lane; i < min((task.index + 1u) * SPAN, group.width * group.height); i += LANES) {
        convert(group, task.arena + group.bases + (i / group.width) * group.strides + i % group.width);
    }
    count_workgroup(lane);
}
