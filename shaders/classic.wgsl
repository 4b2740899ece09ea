// The coding passes of classic blocks, a thread a block (T.800 annex D). Each decision depends on the
// one before, so this kernel does nothing else: it leaves bit masks, and classic_store makes coefficients.
// A dispatch runs the passes from params.first_pass to params.end_pass, and the next one resumes.
//
// A block's scratch, in vec4s:
//
//   | coder and contexts: CLASSIC_HEADER | state: one a patch | bit-planes: a word a patch, top plane first |
//
// A patch's state is (significant, negative, marked, bits of the current plane). A mark means
// "refined before" on a significant sample, and "coded in this plane" on any other.

@group(0) @binding(4) var<storage, read_write> arena: array<vec4<u32>>;

// By neighbourhood: a nibble with the zero-coding context for each orientation. From bit 16, by the
// significance and signs of the four nearest: the sign's context, and at bit 20 whether it flips.
var<workgroup> neighbourhoods: array<u32, 512>;

const CLEANUP = 0u;
const PROPAGATION = 1u;
const REFINEMENT = 2u;

// The patch being coded. Its first two masks are framed, and include the column to the right.
struct Patch {
    significant: u32,
    negative: u32,
    marked: u32,
    bits: u32,
    left: vec2<u32>, // significance and signs of the column before
    inside: u32,
    orientation: u32,
}

var<private> here: Patch;

// Three columns of a mask, from the upper left neighbour of the sample at bit `at`.
fn window(mask: u32, left: u32, at: u32) -> u32 {
    return select(((mask << 6u) | left) >> (at - 1u), mask >> (at - 7u), at >= 7u);
}

// A window's 3x3 bits, from the top: the middle column, then the left, then the right.
fn neighbourhood(columns: u32) -> u32 {
    return (((columns & 0x71C7u) * 513u) >> 6u) & 511u;
}

fn zero_context(columns: u32) -> u32 {
    return (neighbourhoods[neighbourhood(columns)] >> (4u * here.orientation)) & 15u;
}

fn become_significant(raw: bool, at: u32, columns: u32) {
    let nearest = 0x2142u;
    let signs = neighbourhood(window(here.negative, here.left.y, at) & nearest);
    let entry = neighbourhoods[neighbourhood(columns & nearest) | (signs << 1u)] >> 16u;
    here.negative |= (symbol(raw, entry & 15u) ^ select(entry >> 4u, 0u, raw)) << at;
    here.significant |= 1u << at;
    here.bits |= 1u << at;
}

fn propagate(raw: bool) {
    var todo = patch_near(here.significant, here.left.x) & here.inside & ~here.significant;
    while todo != 0u {
        let at = firstTrailingBit(todo);
        todo &= todo - 1u;
        let columns = window(here.significant, here.left.x, at);
        if symbol(raw, zero_context(columns)) != 0u {
            become_significant(raw, at, columns);
            todo |= (LATER_NEIGHBOURS << at) & here.inside & ~here.significant;
        } else {
            here.marked |= 1u << at;
        }
    }
}

fn refine(raw: bool) {
    let earlier = here.significant & here.inside & ~here.bits;
    let near = patch_near(here.significant, here.left.x);
    for (var todo = earlier; todo != 0u; todo &= todo - 1u) {
        let at = firstTrailingBit(todo);
        let context = select((near >> at) & 1u, 2u, ((here.marked >> at) & 1u) != 0u);
        here.bits |= symbol(raw, FIRST_REFINEMENT_CONTEXT + context) << at;
    }
    here.marked |= earlier;
}

fn clean_up() {
    var todo = here.inside & ~here.significant & ~here.marked;
    here.marked &= here.significant;
    while todo != 0u {
        var at = firstTrailingBit(todo);
        var columns = window(here.significant, here.left.x, at);
        // Four bits in a row can only be a whole column.
        let run = ((todo >> at) & 15u) == 15u && (columns & 0x3FFFFu) == 0u;
        let found = decide(select(zero_context(columns), RUN_CONTEXT, run)) != 0u;
        if run && found {
            at += 2u * decide(UNIFORM_CONTEXT);
            at += decide(UNIFORM_CONTEXT);
            columns = 0u;
        } else if run {
            at += 3u;
        }
        todo &= 0xFFFFFFFEu << at;
        if found {
            become_significant(false, at, columns);
        }
    }
}

struct Grid {
    states: u32,
    size: vec2<u32>, // in patches
    causal: bool,
}

// A patch's state and those above and below it, as they are loaded.
struct Stack {
    own: vec4<u32>,
    above: vec2<u32>,
    below: vec2<u32>,
}

// Beyond the block's edges it loads other patches, which framed_state ignores.
fn load_stack(grid: Grid, place: vec2<u32>) -> Stack {
    let column = grid.states + min(place.x, grid.size.x - 1u);
    let rows = vec3(place.y, max(place.y, 1u) - 1u, min(place.y + 1u, grid.size.y - 1u)) * grid.size.x;
    return Stack(arena[column + rows.x], arena[column + rows.y].xy, arena[column + rows.z].xy);
}

fn framed_state(grid: Grid, place: vec2<u32>, stack: Stack) -> vec4<u32> {
    let above = select(vec2(0u), stack.above, place.y != 0u);
    let below = select(vec2(0u), stack.below, place.y + 1u < grid.size.y && !grid.causal);
    let state = vec4(patch_framed(stack.own.x, above.x, below.x), patch_framed(stack.own.y, above.y, below.y), stack.own.zw);
    return select(vec4(0u), state, place.x < grid.size.x);
}

fn code_pass(block: Block, grid: Grid, number: u32, raw: bool) {
    let kind = number % 3u;
    let patches = grid.size.x * grid.size.y;
    let plane = 4u * (grid.states + patches) + ((number + 2u) / 3u) * patches;
    var place = vec2(0u);
    var left = vec2(0u);
    var state = vec4(0u);
    var ahead: Stack; // loaded a patch early, to hide its latency
    for (var i = 0u; i < patches; i++) {
        if place.x == 0u {
            left = vec2(0u);
            ahead = load_stack(grid, place + vec2(1u, 0u));
            state = framed_state(grid, place, load_stack(grid, place));
        }
        let next = framed_state(grid, place + vec2(1u, 0u), ahead);
        ahead = load_stack(grid, place + vec2(2u, 0u));
        let masks = state.xy | ((next.xy & vec2(63u)) << vec2(24u));
        here = Patch(masks.x, masks.y, state.z, state.w, left, patch_inside(vec2(block.width, block.height), place), block.orientation);
        if kind == PROPAGATION {
            propagate(raw);
        } else if kind == REFINEMENT {
            refine(raw);
        } else {
            clean_up();
        }
        if kind == CLEANUP || number + 1u == block.passes {
            arena[(plane + i) / 4u][(plane + i) % 4u] = here.bits;
            here.bits = 0u;
        }
        arena[grid.states + i] = vec4(here.significant & here.inside, here.negative & here.inside, here.marked, here.bits);
        left = (vec2(here.significant, here.negative) >> vec2(18u)) & vec2(63u);
        state = next;
        place = select(place + vec2(1u, 0u), vec2(0u, place.y + 1u), place.x + 1u == grid.size.x);
    }
}

fn suspend(header: u32, segment: u32) {
    arena[header] = vec4(coder.a, coder.c, coder.count, coder.byte);
    arena[header + 1u] = vec4(coder.ahead, coder.next, coder.end, segment);
    for (var context = 0u; context < CONTEXTS; context++) {
        arena[header + 2u + context / 4u][context % 4u] = contexts[context * WARP + own_lane];
    }
}

// Returns the address of the next segment's length.
fn resume(header: u32) -> u32 {
    let first = arena[header];
    let second = arena[header + 1u];
    coder = Coder(first.x, first.y, first.z, first.w, second.x, second.y, second.z);
    for (var context = 0u; context < CONTEXTS; context++) {
        contexts[context * WARP + own_lane] = arena[header + 2u + context / 4u][context % 4u];
    }
    return second.w;
}

fn segmentation_symbol() -> u32 {
    var value = 0u;
    for (var i = 0u; i < 4u; i++) {
        value = 2u * value + decide(UNIFORM_CONTEXT);
    }
    return value;
}

// Encoders cut a block's bytes for its samples, and may leave too few for the last symbols.
fn ran_dry(block: Block, number: u32) -> bool {
    let terminates = (block.style & TERMINATE_ALL) != 0u || ((block.style & BYPASS) != 0u && block.passes > 10u);
    return coder.next >= coder.end && !(terminates && number + 1u < block.passes);
}

fn code_passes(task: Task, block: Block) -> u32 {
    let header = (task.arena + block.scratch) / 4u;
    let grid = Grid(header + CLASSIC_HEADER, (vec2(block.width, block.height) + 3u) / 4u, (block.style & CAUSAL) != 0u);
    var segment = task.descriptor + block.segments;
    if params.first_pass == 0u {
        coder.end = 4u * task.descriptor + block.payload;
        reset_contexts();
        for (var i = 0u; i < grid.size.x * grid.size.y; i++) {
            arena[grid.states + i] = vec4(0u);
        }
    } else {
        segment = resume(header);
    }

    for (var number = params.first_pass; number < min(block.passes, params.end_pass); number++) {
        let kind = number % 3u;
        let bypassing = (block.style & BYPASS) != 0u && number >= 10u;
        let raw = bypassing && kind != CLEANUP;
        if number == 0u || (block.style & TERMINATE_ALL) != 0u || (bypassing && kind != REFINEMENT) {
            open_segment(coder.end, prepared[segment], raw);
            segment++;
        }
        code_pass(block, grid, number, raw);
        if kind == CLEANUP && (block.style & SEGMENTATION_SYMBOLS) != 0u {
            if segmentation_symbol() != 10u && !ran_dry(block, number) {
                return BAD_SEGMENTATION_SYMBOL;
            }
        }
        if (block.style & RESET) != 0u {
            reset_contexts();
        }
    }
    if params.end_pass < block.passes {
        suspend(header, segment);
    }
    return PASSES_DECODED + min(block.passes, params.end_pass);
}

@compute @workgroup_size(WARP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    for (var i = lane; i < 512u; i += WARP) {
        neighbourhoods[i] = lookup[LOOKUP_NEIGHBOURHOODS + i];
    }
    for (var i = lane; i < 94u; i += WARP) {
        mq_states[i] = lookup[LOOKUP_MQ + i];
    }
    workgroupBarrier();
    own_lane = lane;
    let number = workgroup_number(id) * WARP + lane;
    if number >= params.count {
        return;
    }
    let task = tasks[params.first + number];
    let block = load_block(task.descriptor);
    let before = select(PASSES_DECODED + params.first_pass, NEVER_RAN, params.first_pass == 0u);
    if params.first_pass < block.passes && atomicLoad(&results[task.result]) == before {
        advance_status(task, before, code_passes(task, block));
    }
}
