// Where a unit's samples go for a scan: a plane for each band, one after the other. Addresses count samples.
// The task's result is the index of a record that lies among the tasks (execute.Planes).

struct Destination {
    origin: u32, // of position (0, 0) of the first band's grid; it may wrap
    stride: u32,
    plane: u32,
    halves: bool, // samples take 16 bits, and not 32; only fused_planes stores such
}

fn destination_of(task: Task) -> Destination {
    let record = tasks[task.result];
    let halves = record.arena % 4u == 2u;
    let samples = vec3(record.descriptor, record.arena, record.result) << vec3(u32(halves));
    return Destination(samples.x, samples.y, samples.z, halves);
}

fn destination_at(destination: Destination, band: u32, position: vec2<u32>) -> u32 {
    return destination.origin + band * destination.plane + position.y * destination.stride + position.x;
}
