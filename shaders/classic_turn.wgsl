// One decision of any coding pass. Threads are in different passes and patches, and a warp runs every
// branch that one of them takes. So a turn has no branches: tables say what a decision means.
//
// A thread's `step` is the kind of its next decision, named by the lowest context of that kind.

// By folded neighbourhood, fields of five bits: the zero-coding context for each orientation, the sign's
// and the first refinement's. A field is 2 x context, plus 1 if the decision is inverted.
var<workgroup> neighbourhoods: array<u32, 512>;

// By step, for a decision of 0 and of 1: 16 x the next step, plus the rows of the column that are now
// done, counted from the sample's.
var<workgroup> outcomes: array<vec2<u32>, 32>;

// What sets a pass's turns apart.
struct Rules {
    sample_field: u32,
    sign_field: u32,
    lowest_context: u32,
    special_step: u32,
    special_unless: u32, // neighbours that rule the special step out
}

var<private> rules: Rules;
var<private> step: u32;

// In a window of three columns, from a sample's upper left neighbour.
const NEIGHBOURS = 0x070507u;
const NEAREST = 0x020502u;
const WHOLE_COLUMNS = 0x3F3F3Fu;

// The neighbours that come after a sample in the scan, as multiples of its bit.
const LATER_NEIGHBOURS = 0x382u;

fn set_rules(kind: u32, orientation: u32, raw: bool) {
    rules = Rules(5u * orientation, SIGN_FIELD, 0u, select(ZERO_CONTEXT, RUN_CONTEXT, kind == CLEANUP), WHOLE_COLUMNS);
    step = ZERO_CONTEXT;
    if kind == REFINEMENT {
        rules = Rules(REFINEMENT_FIELD, SIGN_FIELD, 0u, REFINED_CONTEXT, 0u);
        step = REFINEMENT_CONTEXT;
    }
    if raw {
        rules.sign_field = rules.sample_field; // a raw sign is never inverted
        rules.lowest_context = RAW_CONTEXT;
    }
}

// Significance and signs around the sample at bit `at`.
fn windows(at: u32) -> vec2<u32> {
    let own = vec2(here.significant, here.negative);
    return select((own << vec2(8u)) | here.left, (own >> vec2(8u)) | here.right, at >= 16u) >> vec2(at & 15u);
}

fn take_turn() {
    let sample = here.todo & (0u - here.todo);
    let around = windows(firstLeadingBit(sample));
    let signing = step == SIGN_CONTEXT;
    let neighbours = select(around.x & NEIGHBOURS, (around.x & NEAREST) | ((around.y & NEAREST) << 1u), signing);
    let field = neighbourhoods[(neighbours * FOLD) >> 23u] >> select(rules.sample_field, rules.sign_field, signing);
    let special = ((here.special & ~here.coded & sample) != 0u) & ((around.x & rules.special_unless) == 0u);
    let taken = select(step, rules.special_step, special);
    let possible = outcomes[taken];

    let one = ((decide(max((field >> 1u) & 15u, max(taken, rules.lowest_context))) ^ field) & 1u) != 0u;

    let outcome = select(possible.x, possible.y, one);
    let now_significant = select(0u, sample, signing);
    let gives_bit = taken - SIGN_CONTEXT <= REFINED_CONTEXT - SIGN_CONTEXT;
    step = outcome >> 4u;
    here.coded |= sample;
    here.significant += 2u * now_significant;
    here.negative += select(0u, 2u * sample, one & gives_bit);
    here.todo = (here.todo - (outcome & 15u) * sample) | ((LATER_NEIGHBOURS * now_significant) & here.may_join);
}

fn try_turn() {
    if (here.todo != 0u) & can_decide() {
        take_turn();
    }
}
