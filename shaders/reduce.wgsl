// The moments of an output that the fused kernel cannot count, at any depth. A workgroup takes SPAN values.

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
        let v = u32(output_value(task, output, vec2(i % output.width, i / output.width)) - output.lowest);
        tally = merged(tally, Tally(1u, v, ~v, vec2(v, 0u), wide_square(v)));
    }
    publish(lane, task.result, tally);
    count_workgroup(lane);
}
