// The moments of an output that the fused kernel cannot count, at any depth. A workgroup takes SPAN values.

fn tally_of(v: u32) -> Tally {
    let low = v & 0xFFFFu;
    let high = v >> 16u;
    let cross = low * high;
    let square = wide_add(vec3(low * low, high * high, 0u), vec3(cross << 17u, cross >> 15u, 0u));
    return Tally(1u, v, ~v, vec2(v, 0u), square);
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let output = load_output(task.descriptor);
    var tally: Tally;
    for (var i = task.index * SPAN + lane; i < min((task.index + 1u) * SPAN, output.width * output.height); i += LANES) {
        let value = output_value(task, output, vec2(i % output.width, i / output.width));
        tally = merged(tally, tally_of(u32(value - output.lowest)));
    }
    publish(lane, task.result, tally);
    count_workgroup(lane);
}
