// Moves a pass through a block's patches, and finds the samples that it codes in each (T.800 D.3).

@group(0) @binding(4) var<storage, read_write> arena: array<u32>;

const CLEANUP = 0u;
const PROPAGATION = 1u;
const REFINEMENT = 2u;

// The patch being coded. A framed mask lies one bit higher, between the rows above and below the patch.
struct Patch {
    significant: u32, // framed
    negative: u32, // framed; in a refinement pass, the new bits
    beside: vec2<u32>, // of those two: the column before the patch in the high byte, the one after in the low
    inside: u32,
    coded: u32,
    refined: u32,
    todo: u32,
    may_join: u32, // the samples that a newly significant neighbour adds to `todo`
    special: u32, // the samples that were refined before, or that may start a run
}

// What the next move needs, as it is loaded: the marks of the next patch, and the states of the one
// after it and of those above and below that.
struct Ahead {
    marks: u32,
    own: u32,
    above: u32,
    below: u32,
}

struct Walk {
    size: vec2<i32>, // in samples
    states: u32,
    across: u32,
    patches: u32,
    see_below: u32, // the patches before this one are the neighbours of those above them
    output: u32, // the states, or a refinement pass's layer

    index: u32, // of the patch being coded
    remaining: vec2<i32>, // samples from its corner to the block's far edges
    next: vec2<u32>, // the patch after it: framed significance and signs
    ahead: Ahead,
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

// The word before the states stays empty, and stands for the patches outside the block.
fn clear_states() {
    for (var i = 0u; i <= FIRST_REFINEMENT_LAYER * walk.patches; i++) {
        arena[walk.states - 1u + i] = 0u;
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
    walk.output = walk.states + select(0u, FIRST_REFINEMENT_LAYER + number / 3u, number % 3u == REFINEMENT) * walk.patches;
    if number % 3u == PROPAGATION {
        walk.uncoded = 0u;
    } else if number % 3u == CLEANUP && walk.uncoded == 0u {
        walk.index = walk.patches;
    }
}

fn walk_is_over() -> bool {
    return walk.index == walk.patches;
}

fn store_patch(kind: u32) {
    let at = walk.output + walk.index;
    if here.inside != 0u {
        arena[at] = paired(select(here.significant >> 1u, here.coded, kind == REFINEMENT), here.negative >> 1u);
        if kind != REFINEMENT {
            arena[at + MARKS_LAYER * walk.patches] = paired(here.coded, here.refined);
        }
    }
    walk.uncoded |= here.may_join & ~here.coded;
}

// Beyond the block's first and last patches it loads other scratch, which nothing uses.
fn load_ahead() -> Ahead {
    let index = walk.index + 2u;
    let at = walk.states + index;
    let above = select(walk.states - 1u, at - walk.across, index >= walk.across);
    let below = select(walk.states - 1u, at + walk.across, index + walk.across < walk.see_below);
    return Ahead(arena[at - 1u + MARKS_LAYER * walk.patches], arena[at], arena[above], arena[below]);
}

fn framed(ahead: Ahead) -> vec2<u32> {
    let own = vec2(ahead.own << 1u, ahead.own >> 3u) & vec2(PATCH << 1u);
    let above = vec2(ahead.above >> 3u, ahead.above >> 7u) & vec2(TOP_ROW);
    let below = vec2(ahead.below << 5u, ahead.below << 1u) & vec2(TOP_ROW << 5u);
    return own | above | below;
}

fn samples_inside() -> u32 {
    let rows = (TOP_ROW << u32(min(walk.remaining.y, 4))) - TOP_ROW;
    let missing_columns = clamp(32 - 8 * walk.remaining.x, 0, 31);
    return select(0u, rows >> u32(missing_columns), walk.index < walk.patches);
}

// Significance and signs of the column to the left of each sample.
fn leftwards() -> vec2<u32> {
    return (vec2(here.significant, here.negative) << vec2(8u)) | (here.beside >> vec2(24u));
}

fn rightwards() -> vec2<u32> {
    return (vec2(here.significant, here.negative) >> vec2(8u)) | (here.beside << vec2(24u));
}

// The samples with a significant one among their eight neighbours.
fn near_significant() -> u32 {
    let sideways = leftwards().x | rightwards().x;
    let columns = sideways | here.significant;
    return columns | (sideways >> 1u) | (columns >> 2u);
}

fn enter_next_patch(kind: u32) {
    let entered = walk.next;
    let marks = walk.ahead.marks;
    walk.next = framed(walk.ahead);
    walk.index++;
    let new_stripe = walk.remaining.x - 4 == stripe_end();
    walk.remaining = select(walk.remaining - vec2(4, 0), vec2(walk.size.x, walk.remaining.y - 4), new_stripe);

    let left = vec2(here.significant, here.negative) & vec2(select(0xFF000000u, 0u, new_stripe));
    here.beside = left | (walk.next & vec2(select(0u, 0xFFu, walk.remaining.x > 4)));
    here.significant = entered.x;
    here.negative = select(entered.y, 0u, kind == REFINEMENT);
    here.inside = samples_inside();

    let insignificant = here.inside & ~(entered.x >> 1u);
    let significant_earlier = here.inside & (entered.x >> 1u) & ~marks;
    here.may_join = select(0u, insignificant, kind == PROPAGATION);
    here.coded = select(0u, marks, kind == CLEANUP);
    here.refined = select(marks >> 4u, significant_earlier, kind == PROPAGATION);
    here.special = select((here.inside >> 3u) & TOP_ROW, here.refined, kind == REFINEMENT);
    let wanted = select(~marks, near_significant(), kind == PROPAGATION);
    here.todo = select(insignificant & wanted, significant_earlier, kind == REFINEMENT);
}
