// Turns the bit-planes that classic left into coefficients: a workgroup a block, and a lane
// a column of a patch, so that neighbouring lanes store neighbouring words.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

// The rows of one column of a mask.
fn column_bits(mask: u32, x: u32) -> vec4<u32> {
    return (vec4(mask >> (8u * (x & 3u))) >> vec4(0u, 1u, 2u, 3u)) & vec4(1u);
}

fn store_column(task: Task, block: Block, x: u32, stripe: u32) {
    let grid = grid_size(block);
    let layer = grid.x * grid.y;
    let state_at = task.arena + block.scratch + CLASSIC_HEADER + stripe * grid.x + x / 4u;
    let state = arena[state_at];

    // A magnitude's leading 1 is implied where it is first refined.
    var mu = vec4(0u);
    for (var plane = 0u; plane < block.passes / 3u; plane++) {
        let word = arena[state_at + (FIRST_REFINEMENT_LAYER + plane) * layer];
        mu = 2u * max(mu, column_bits(word, x)) + column_bits(word >> 4u, x);
    }
    mu = max(mu, column_bits(state, x));
    // After a last pass of significance propagation, the samples that it did not code lack its plane.
    let lacking = column_bits(select(0u, ~arena[state_at + MARKS_LAYER * layer], block.passes % 3u == 2u), x);
    let planes = 1u + (block.passes + 1u) / 3u;
    let values = dequantize(block, mu, block.planes - block.skipped - planes + lacking, column_bits(state >> 4u, x));

    let at = task.arena + block.offset + 4u * stripe * block.stride + x;
    for (var row = 0u; row < min(4u, block.height - 4u * stripe); row++) {
        arena[at + row * block.stride] = values[row];
    }
}

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let number = workgroup_number(id);
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let block = load_block(task.descriptor);
    for (var i = lane; i < block.width * ((block.height + 3u) / 4u); i += LANES) {
        store_column(task, block, i % block.width, i / block.width);
    }
    if lane == 0u {
        advance_status(task, PASSES_DECODED + block.passes, OK);
    }
}
