// Counts each value of a decoded band, with scan_bins. As a bin is one key, the masks apply to bins and not to pixels.

fn bin_of(task: Task, piece: Piece, key: Long) -> u32 {
    return key.x - first_segment.low.x;
}

fn is_wanted(bin: u32) -> bool {
    return keeps(input_0, Long(first_segment.low.x + bin, 0u));
}

fn first_near_an_end(piece: Piece, bin: u32) -> u32 {
    return select(piece.words - NEAR_BINS, 0u, bin < NEAR_BINS / 2u);
}

fn take(task: Task, piece: Piece, position: vec2<i32>, sample: Sample) {
    let bin = bin_of(task, piece, sample.key);
    if bin - first_near < NEAR_BINS {
        atomicAdd(&near[bin - first_near], 1u);
    } else if bin < piece.words && is_wanted(bin) {
        atomicAdd(&results[task.result + bin], 1u);
    }
}
