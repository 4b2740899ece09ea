// Stores an output that the fused kernel cannot make, for a scan. A workgroup takes SPAN values.

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let output = load_output(task.descriptor);
    let destination = destination_of(task);
    for (var i = task.index * SPAN + lane; i < min((task.index + 1u) * SPAN, output.width * output.height); i += LANES) {
        let position = vec2(i % output.width, i / output.width);
        arena[destination_at(destination, output.band, output.corner + position)] = bitcast<u32>(output_value(task, output, position));
    }
    count_workgroup(lane);
}
