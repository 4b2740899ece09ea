// A workgroup keeps 4096 of its target's bins in its own memory: all, or those round its first pixel's,
// since pixels resemble their neighbours. The rest go straight to the results.

const NEAR_BINS = 4096u;

var<workgroup> near: array<atomic<u32>, NEAR_BINS>;
var<private> first_near: u32;
var<private> first_segment: Segment;

fn begin(task: Task, piece: Piece) {
    first_segment = load_segment(task.descriptor - piece.segments);
    if piece.words > NEAR_BINS {
        let bin = bin_of(task, piece, measure(task, load_rect(task.descriptor - piece.rects).corner).key);
        let centred = bin - NEAR_BINS / 2u;
        first_near = select(centred, first_near_an_end(piece, bin), centred > piece.words - NEAR_BINS);
    }
}

fn finish(task: Task, piece: Piece, lane: u32) {
    workgroupBarrier();
    for (var i = lane; i < min(piece.words, NEAR_BINS); i += SCAN_LANES) {
        let count = atomicLoad(&near[i]);
        let bin = (first_near + i) % piece.words;
        if count != 0u && is_wanted(bin) {
            atomicAdd(&results[task.result + bin], count);
        }
    }
}
