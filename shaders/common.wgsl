// What every kernel binds. Binding 4 is the arena, which a kernel declares itself, as words or as vectors.
// WebGPU forbids binding it twice. Drivers join accesses to arena[N * i] and the N - 1 words after it into one.

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> tasks: array<Task>;
@group(0) @binding(2) var<storage, read> prepared: array<u32>; // descriptors and coded bytes
@group(0) @binding(3) var<storage, read> lookup: array<u32>;
@group(0) @binding(5) var<storage, read_write> results: array<atomic<u32>>;

// A dispatch is folded into rows, as one axis holds only 65,535 workgroups.
fn workgroup_number(id: vec3<u32>) -> u32 {
    return id.y * DISPATCH_ROW + id.x;
}

fn byte_at(address: u32) -> u32 {
    return (prepared[address >> 2u] >> (8u * (address & 3u))) & 0xFFu;
}

fn byte_swapped(word: u32) -> u32 {
    let halves = (word << 16u) | (word >> 16u);
    return ((halves & 0x00FF00FFu) << 8u) | ((halves >> 8u) & 0x00FF00FFu);
}

// The 32 bits from bit `shift` (0 to 31) of a 64-bit value.
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
    return (low >> shift) | ((high << 1u) << (31u - shift));
}

// A zero that the compiler cannot know. Passing a float's bits through it fixes the order of rounding.
fn opaque_zero() -> u32 {
    return params.two - 2u;
}

// Lavapipe ends every loop after one turn once a shader has made about 65,535 turns in all, and says
// nothing. A loop that still makes two turns proves that none before it was cut short.
fn loops_ran_whole() -> bool {
    var turns = 0u;
    for (var left = params.two; left != 0u; left >>= 1u) {
        turns++;
    }
    return turns == 2u;
}

// Moves a block's status on, but only from the stage before: a skipped dispatch stays visible.
fn advance_status(task: Task, before: u32, after: u32) {
    if atomicLoad(&results[task.result]) == before {
        atomicStore(&results[task.result], select(INTERRUPTED, after, loops_ran_whole()));
    }
}

// The stages after the blocks count their workgroups instead, and the host checks the total.
fn count_workgroup(lane: u32) {
    if lane == 0u {
        atomicAdd(&results[0], 1u);
    }
}
