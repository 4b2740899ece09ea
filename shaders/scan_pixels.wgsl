// Stores each pixel as a word or two, in a plane of the section's size.

fn begin(task: Task, piece: Piece) {}

fn take(task: Task, piece: Piece, position: vec2<i32>, sample: Sample) {
    let at = task.arena + piece.pixels + (u32(position.y) * piece.stride + u32(position.x)) * piece.pixel_words;
    arena[at] = sample.stored.x;
    if WIDE && piece.pixel_words == 2u {
        arena[at + 1u] = sample.stored.y;
    }
}

fn finish(task: Task, piece: Piece, lane: u32) {}
