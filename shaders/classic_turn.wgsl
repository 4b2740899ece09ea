// One decision of any coding pass. Threads are in different passes and patches, and a warp runs every
// branch that one of them takes. So a turn has no branches: tables say what a decision means.
//
// A thread's `step` is the kind of its next decision, named by the lowest context of that kind.

// By folded neighbourhood, fields of five bits: the zero-coding context for each orientation, the sign's
// and the first refinement's. A field is the context, plus 16 if the decision is inverted.
var<workgroup> neighbourhoods: array<u32, 512>;

// By step, for a decision of 0 and of 1. The rows are counted from the sample's.
//
//              31             8          4 3                   0
//   | the sign or new bit, if 1 | next step | the rows now done |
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

// Significance and signs around a sample.
fn windows(sample: u32) -> vec2<u32> {
    return select(leftwards(), rightwards(), sample > 0xFFFFu) >> vec2(firstLeadingBit(sample) & 15u);
}

fn take_turn() {
    let first = here.todo & (0u - here.todo);
    let idle = (here.todo == 0u) | !can_decide();
    let around = windows(first);
    let signing = step == SIGN_CONTEXT;
    let neighbours = select(around.x & NEIGHBOURS, (around.x & NEAREST) + 2u * (around.y & NEAREST), signing);
    let field = neighbourhoods[(neighbours * FOLD) >> 23u] >> select(rules.sample_field, rules.sign_field, signing);
    let special = ((here.special & ~here.coded & first) != 0u) & ((around.x & rules.special_unless) == 0u);
    let taken = select(step, rules.special_step, special);
    let possible = outcomes[taken];

    let one = decide(max(field & 15u, max(taken, rules.lowest_context)), idle) != ((field & 16u) != 0u);

    let sample = select(first, 0u, idle);
    let outcome = select(possible.x, possible.y, one);
    let now_significant = select(0u, sample, signing);
    step = select((outcome >> 4u) & 31u, step, idle);
    here.coded |= sample;
    here.significant += 2u * now_significant;
    here.negative += (outcome >> 30u) * sample;
    here.todo = (here.todo - (outcome & 15u) * sample) | ((LATER_NEIGHBOURS * now_significant) & here.may_join);
}
