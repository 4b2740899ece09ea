// Moves a pass through a block's patches, and finds the samples that it codes in each (T.800 D.3).

@group(0) @binding(4) var<storage, read_write> arena: array<vec2<u32>>;

const CLEANUP = 0u;
const PROPAGATION = 1u;
const REFINEMENT = 2u;

// The patch being coded. A framed mask lies one bit higher, between the rows above and below the patch.
struct Patch {
    significant: u32, // framed
    negative: u32, // framed; in a refinement pass, the new bits
    left: vec2<u32>, // of those two, the column before the patch in the low byte
    right: vec2<u32>, // and the column after it in the high byte
    inside: u32,
    coded: u32,
    refined: u32,
    todo: u32,
    may_join: u32, // the samples that a newly significant neighbour adds to `todo`
    special: u32, // the samples that were refined before, or that may start a run
}

// A patch's state and the first words of those above and below it, as they are loaded.
struct Stack {
    own: vec2<u32>,
    above: u32,
    below: u32,
}

struct Walk {
    size: vec2<i32>, // in samples
    states: u32, // in vec2s
    across: u32,
    patches: u32,
    see_below: u32, // the patches before this one are the neighbours of those above them
    refinements: u32, // in words: where this pass's go

    index: u32, // of the patch being coded
    remaining: vec2<i32>, // samples from its corner to the block's far edges
    next: vec4<u32>, // the patch after it: framed significance and signs, and the state's two words
    ahead: Stack, // the one after that, loaded early to hide its latency
    uncoded: u32, // not zero if this bit-plane may have samples left for its cleanup pass
}

var<private> here: Patch;
var<private> walk: Walk;

fn open_walk(block: Block, states: u32) {
    let grid = grid_size(block);
    walk.size = vec2<i32>(vec2(block.width, block.height));
    walk.states = states;
    walk.across = grid.x;
    walk.patches = grid.x * grid.y;
    walk.see_below = select(walk.patches, 0u, (block.style & CAUSAL) != 0u);
    walk.uncoded = PATCH;
}

fn clear_states() {
    for (var i = 0u; i < walk.patches; i++) {
        arena[walk.states + i] = vec2(0u);
    }
}

// What `remaining.x` is just beyond a stripe's last patch.
fn stripe_end() -> i32 {
    return walk.size.x - 4 * i32(walk.across);
}

// A pass starts three patches early, in a stripe above the block, while `next` and `ahead` fill.
fn start_walk(number: u32) {
    walk.index = 0u - 3u;
    walk.remaining = vec2(stripe_end() + 12, walk.size.y + 4);
    walk.refinements = 2u * walk.states + (2u + number / 3u) * walk.patches;
    here.inside = 0u;
    if number % 3u == PROPAGATION {
        walk.uncoded = 0u;
    } else if number % 3u == CLEANUP && walk.uncoded == 0u {
        walk.index = walk.patches - 1u;
    }
}

fn at_last_patch() -> bool {
    return walk.index + 1u == walk.patches;
}

fn store_patch(kind: u32) {
    if here.inside == 0u {
        return;
    }
    if kind == REFINEMENT {
        let at = walk.refinements + walk.index;
        arena[at / 2u][at % 2u] = paired(here.coded, here.negative >> 1u);
    } else {
        arena[walk.states + walk.index] = vec2(paired(here.significant >> 1u, here.negative >> 1u), paired(here.coded, here.refined));
        walk.uncoded |= here.inside & ~here.coded & ~(here.significant >> 1u);
    }
}

// Beyond the block's last patch it loads other scratch, which nothing uses.
fn load_stack(index: u32) -> Stack {
    let at = walk.states + index;
    var stack = Stack(arena[at], 0u, 0u);
    if index >= walk.across {
        stack.above = arena[at - walk.across].x;
    }
    if index + walk.across < walk.see_below {
        stack.below = arena[at + walk.across].x;
    }
    return stack;
}

fn framed(stack: Stack) -> vec2<u32> {
    let own = vec2(stack.own.x << 1u, stack.own.x >> 3u) & vec2(PATCH << 1u);
    let above = vec2(stack.above >> 3u, stack.above >> 7u) & vec2(TOP_ROW);
    let below = vec2(stack.below << 5u, stack.below << 1u) & vec2(TOP_ROW << 5u);
    return own | above | below;
}

fn samples_inside() -> u32 {
    let rows = (TOP_ROW << u32(min(walk.remaining.y, 4))) - TOP_ROW;
    let missing_columns = clamp(32 - 8 * walk.remaining.x, 0, 31);
    return select(0u, rows >> u32(missing_columns), walk.index < walk.patches);
}

// The samples with a significant one among their eight neighbours.
fn near_significant() -> u32 {
    let beside = (here.significant << 8u) | here.left.x | (here.significant >> 8u) | here.right.x;
    let columns = beside | here.significant;
    return columns | (beside >> 1u) | (columns >> 2u);
}

fn enter_next_patch(kind: u32) {
    let entered = walk.next;
    walk.next = vec4(framed(walk.ahead), walk.ahead.own);
    walk.index++;
    walk.ahead = load_stack(walk.index + 2u);

    here.left = vec2(here.significant, here.negative) >> vec2(24u);
    walk.remaining.x -= 4;
    if walk.remaining.x == stripe_end() {
        walk.remaining = vec2(walk.size.x, walk.remaining.y - 4);
        here.left = vec2(0u);
    }
    here.right = select(vec2(0u), walk.next.xy << vec2(24u), walk.remaining.x > 4);
    here.significant = entered.x;
    here.negative = select(entered.y, 0u, kind == REFINEMENT);
    here.inside = samples_inside();

    let insignificant = here.inside & ~entered.z;
    let significant_earlier = here.inside & entered.z & ~entered.w;
    here.may_join = select(0u, insignificant, kind == PROPAGATION);
    here.coded = select(0u, entered.w, kind == CLEANUP);
    here.refined = select(entered.w >> 4u, significant_earlier, kind == PROPAGATION);
    here.special = select((here.inside >> 3u) & TOP_ROW, here.refined, kind == REFINEMENT);
    let wanted = select(~entered.w, near_significant(), kind == PROPAGATION);
    here.todo = select(insignificant & wanted, significant_earlier, kind == REFINEMENT);
}
