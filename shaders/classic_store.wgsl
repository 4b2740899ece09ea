// Turns the bit-planes that classic left into coefficients: a workgroup a block, and a lane
// a column of a patch, so that neighbouring lanes store neighbouring words.

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

fn store_column(task: Task, block: Block, x: u32, stripe: u32) {
    let size = (vec2(block.width, block.height) + 3u) / 4u;
    let patches = size.x * size.y;
    let number = stripe * size.x + x / 4u;
    let states = task.arena + block.scratch + 4u * CLASSIC_HEADER;
    let places = vec4(1u, 2u, 3u, 4u) + 6u * (x & 3u);

    let planes = 1u + (block.passes + 1u) / 3u;
    var mu = vec4(0u);
    for (var plane = 0u; plane < planes; plane++) {
        mu = 2u * mu + ((vec4(arena[states + (4u + plane) * patches + number]) >> places) & vec4(1u));
    }
    // After a last pass of significance propagation, the samples that were significant before lack its plane.
    let lacking = select(vec4(0u), vec4(u32(block.passes % 3u == 2u)), mu > vec4(1u));
    let signs = (vec4(arena[states + 4u * number + 1u]) >> places) & vec4(1u);
    let values = dequantize(block, mu >> lacking, block.planes - block.skipped - planes + lacking, signs);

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
