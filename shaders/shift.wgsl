// Copies a shard, shifted by a few bytes or by none. WebGPU's own copies cannot stay within one buffer,
// and move only whole words. The source is bound for writing because the target may share its buffer.

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> original: array<u32>;
@group(0) @binding(2) var<storage, read_write> moved: array<u32>;
@group(0) @binding(3) var<storage, read_write> workgroups_run: atomic<u32>;

// The bytes that a shift brings in at either end are the carry's.
fn byte_for(at: u32) -> u32 {
    let origin = i32(at) - params.shift;
    if at >= params.bytes {
        return 0u;
    }
    if origin >= 0 && u32(origin) < params.bytes {
        return (original[origin / 4] >> (8u * (u32(origin) % 4u))) & 0xFFu;
    }
    let i = select(u32(origin) - params.bytes, at, origin < 0);
    return (select(params.carry_low, params.carry_high, i >= 4u) >> (8u * (i % 4u))) & 0xFFu;
}

fn word_for(at: u32) -> u32 {
    let origin = i32(at) - params.shift;
    if origin % 4 == 0 && origin >= 0 && max(u32(origin), at) + 4u <= params.bytes {
        return original[origin / 4];
    }
    return byte_for(at) | (byte_for(at + 1u) << 8u) | (byte_for(at + 2u) << 16u) | (byte_for(at + 3u) << 24u);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let start = (id.y * DISPATCH_ROW + id.x) * SPAN_BYTES;
    for (var at = start + 4u * thread; at < min(start + SPAN_BYTES, params.bytes); at += 4u * THREADS) {
        moved[at / 4u] = word_for(at);
    }
    if thread == 0u && start < params.bytes {
        atomicAdd(&workgroups_run, 1u);
    }
}
