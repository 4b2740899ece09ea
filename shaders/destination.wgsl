// Where a unit's samples go for a scan: a plane of i32 for each band, one after the other.
// The task's result is the index of a record that lies among the tasks.

struct Destination {
    origin: u32, // of position (0, 0) of the first band's grid; it may wrap
    stride: u32,
    plane: u32,
}

fn destination_of(task: Task) -> Destination {
    let record = tasks[task.result];
    return Destination(record.descriptor, record.arena, record.result);
}

fn destination_at(destination: Destination, band: u32, position: vec2<u32>) -> u32 {
    return destination.origin + band * destination.plane + position.y * destination.stride + position.x;
}
