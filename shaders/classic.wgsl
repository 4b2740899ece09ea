// The coding passes of classic blocks, a thread a block (T.800 annex D). Each decision depends on the
// one before, so this kernel does nothing else: it leaves bit masks, and classic_store makes coefficients.
// A dispatch runs the passes from params.first_pass to params.end_pass, and the next one resumes.
//
// All threads repeat one round: take four turns, read a byte if there is room, and move on if the patch is
// done. No thread waits for another's patch or pass, so a warp takes as long as its longest block.

// The rounds between two looks for the end of a pass.
const ROUNDS = 16u;

struct Pass {
    number: u32,
    kind: u32,
    raw: bool,
    segment: u32, // the address of the next segment's length
}

var<private> current: Pass;

fn begin_pass(block: Block) {
    let bypassing = (block.style & BYPASS) != 0u && current.number >= 10u;
    current.kind = current.number % 3u;
    current.raw = bypassing && current.kind != CLEANUP;
    if current.number == 0u || (block.style & TERMINATE_ALL) != 0u || (bypassing && current.kind != REFINEMENT) {
        open_segment(coder.end, prepared[current.segment]);
        current.segment++;
    }
    set_rules(current.kind, block.orientation, current.raw);
    start_walk(current.number);
}

fn catch_up() {
    while !can_decide() {
        byte_in(-1, false);
    }
}

fn segmentation_symbol() -> u32 {
    var value = 0u;
    catch_up();
    for (var i = 0u; i < 4u; i++) {
        value = 2u * value + u32(decide(LOW_ROW_CONTEXT, false));
        catch_up();
    }
    return value;
}

// Encoders cut a block's bytes for its samples, and may leave too few for the last symbols.
fn ran_dry(block: Block) -> bool {
    let terminates = (block.style & TERMINATE_ALL) != 0u || ((block.style & BYPASS) != 0u && block.passes > 10u);
    return coder.next == coder.end && !(terminates && current.number + 1u < block.passes);
}

// Returns false if the pass was damaged.
fn end_pass(block: Block) -> bool {
    if current.kind == CLEANUP && (block.style & SEGMENTATION_SYMBOLS) != 0u {
        if segmentation_symbol() != 10u && !ran_dry(block) {
            return false;
        }
    }
    if (block.style & RESET) != 0u {
        reset_contexts();
    }
    current.number++;
    return true;
}

fn code_rounds(read_ahead: i32) {
    for (var round = 0u; round < ROUNDS; round++) {
        take_turn();
        take_turn();
        take_turn();
        take_turn();
        byte_in(read_ahead, current.raw);
        if (here.todo == 0u) & !walk_is_over() {
            store_patch(current.kind);
            enter_next_patch(current.kind);
        }
        // Inside the branch, or at the top of the round, compilers make the warp wait for this at once.
        walk.ahead = load_ahead();
    }
}

// Returns false if a pass was damaged. Each round of a pass decides, moves on, or reads one of the
// at most three bytes that a decision needs. So the block's size and passes bound their number.
fn code_passes(block: Block, end: u32) -> bool {
    // ran_dry needs a coder that has read no further than the standard's.
    let read_ahead = select(8, -1, (block.style & SEGMENTATION_SYMBOLS) != 0u);
    var sound = true;
    begin_pass(block);
    while sound && current.number < end {
        code_rounds(read_ahead);
        if walk_is_over() {
            sound = end_pass(block);
            if current.number < end {
                begin_pass(block);
            }
        }
    }
    return sound;
}

// The header has the contexts, and then the coder.
fn suspend(header: u32) {
    for (var context = 0u; context < ADAPTIVE_CONTEXTS; context++) {
        arena[header + context] = contexts[context][own_lane];
    }
    var words = array(coder.a, coder.c, bitcast<u32>(coder.count), coder.last_byte, coder.next, coder.end, coder.word, current.segment);
    for (var i = 0u; i < 8u; i++) {
        arena[header + ADAPTIVE_CONTEXTS + i] = words[i];
    }
}

fn resume(header: u32) {
    for (var context = 0u; context < ADAPTIVE_CONTEXTS; context++) {
        contexts[context][own_lane] = arena[header + context];
    }
    let at = header + ADAPTIVE_CONTEXTS;
    coder = Coder(arena[at], arena[at + 1u], bitcast<i32>(arena[at + 2u]), arena[at + 3u], arena[at + 4u], arena[at + 5u], arena[at + 6u]);
    current.segment = arena[at + 7u];
}

fn decode_block(task: Task, block: Block) -> u32 {
    let header = task.arena + block.scratch;
    open_walk(block, header + CLASSIC_HEADER);
    reset_contexts();
    current.number = params.first_pass;
    if params.first_pass == 0u {
        coder.end = 4u * task.descriptor + block.payload;
        current.segment = task.descriptor + block.segments;
        clear_states();
    } else {
        resume(header);
    }
    let end = min(block.passes, params.end_pass);
    if !code_passes(block, end) {
        return BAD_SEGMENTATION_SYMBOL;
    }
    if end < block.passes {
        suspend(header);
    }
    return PASSES_DECODED + end;
}

fn load_tables(lane: u32) {
    for (var i = lane; i < 512u; i += WARP) {
        neighbourhoods[i] = lookup[LOOKUP_NEIGHBOURHOODS + i];
    }
    for (var i = lane; i <= RAW_STATE; i += WARP) {
        mq_states[i] = lookup[LOOKUP_MQ + i];
    }
    if lane < RAW_CONTEXT {
        outcomes[lane] = vec2(lookup[LOOKUP_OUTCOMES + 2u * lane], lookup[LOOKUP_OUTCOMES + 2u * lane + 1u]);
    }
    workgroupBarrier();
}

@compute @workgroup_size(WARP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    load_tables(lane);
    own_lane = lane;
    let number = workgroup_number(id) * params.tasks_each + lane;
    if lane >= params.tasks_each || number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let block = load_block(task.descriptor);
    let before = select(PASSES_DECODED + params.first_pass, NEVER_RAN, params.first_pass == 0u);
    if params.first_pass < block.passes && atomicLoad(&results[task.result]) == before {
        advance_status(task, before, decode_block(task, block));
    }
}
