// The yardstick for kernels that memory bounds: it reads and writes each byte once, and does nothing else.

@group(0) @binding(0) var<storage, read> original: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read_write> copied: array<vec4<u32>>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let at = (id.y * DISPATCH_ROW + id.x) * COPY_VECTORS + thread;
    if at + 768u < arrayLength(&original) {
        let a = original[at];
        let b = original[at + 256u];
        let c = original[at + 512u];
        let d = original[at + 768u];
        copied[at] = a;
        copied[at + 256u] = b;
        copied[at + 512u] = c;
        copied[at + 768u] = d;
    }
}
