// Stores each pixel as a word, in a plane of the window's size.

fn begin(task: Task, piece: Piece) {}

fn take(task: Task, piece: Piece, position: vec2<i32>, sample: Sample) {
    arena[task.arena + piece.pixels + u32(position.y) * piece.stride + u32(position.x)] = sample.stored;
}

fn finish(task: Task, piece: Piece, lane: u32) {}
