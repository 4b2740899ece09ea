// Counts keys into the bins of any segments, with scan_bins.

const NO_BIN = 0xFFFFFFFFu;

fn bin_of(task: Task, piece: Piece, key: Long) -> u32 {
    var segment = first_segment;
    if piece.segment_count > 1u {
        let segments = task.descriptor - piece.segments;
        var found = 0u;
        for (var step = 1u << firstLeadingBit(piece.segment_count - 1u); step != 0u; step /= 2u) {
            let probe = min(found + step, piece.segment_count - 1u);
            found = select(found, probe, at_most(load_segment(segments + SEGMENT_WORDS * probe).low, key));
        }
        segment = load_segment(segments + SEGMENT_WORDS * found);
    }
    let above = long_difference(key, segment.low);
    var within = select(above.x >> segment.shift, 0u, segment.shift > 31u);
    if WIDE && segment.shift < 64u {
        within = select(funnel(above.x, above.y, segment.shift % 32u), above.y >> (segment.shift % 32u), segment.shift > 31u);
    }
    return select(NO_BIN, segment.first_bin + within, at_most(segment.low, key) && at_most(key, segment.high));
}

fn is_wanted(bin: u32) -> bool {
    return true;
}

// Floats of both signs crowd at both ends of their keys, so the near bins go on from the last to the first.
fn first_near_an_end(piece: Piece, bin: u32) -> u32 {
    return piece.words - NEAR_BINS / 2u;
}

fn take(task: Task, piece: Piece, position: vec2<i32>, sample: Sample) {
    let bin = select(NO_BIN, bin_of(task, piece, sample.key), sample.valid);
    let place = bin - first_near + select(0u, piece.words, bin < first_near);
    if place < NEAR_BINS {
        atomicAdd(&near[place], 1u);
    } else if bin != NO_BIN {
        atomicAdd(&results[task.result + bin], 1u);
    }
}
