// Packs an output's values for the host, in 1, 2 or 4 bytes each, every row starting a new word.
// A workgroup makes SPAN words.

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let output = load_output(task.descriptor);
    let bits = 8u * output.sample_bytes;
    let per_word = 4u / output.sample_bytes;
    let row_words = (output.width + per_word - 1u) / per_word;
    for (var i = task.index * SPAN + lane; i < min((task.index + 1u) * SPAN, row_words * output.height); i += LANES) {
        let x = (i % row_words) * per_word;
        var word = 0u;
        for (var k = 0u; k < per_word; k++) {
            let value = output_value(task, output, vec2(x + k, i / row_words));
            word |= (bitcast<u32>(value) & (0xFFFFFFFFu >> (32u - bits))) << (k * bits);
        }
        arena[task.arena + output.pixels + i] = word;
    }
    count_workgroup(lane);
}
