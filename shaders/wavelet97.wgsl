// The irreversible 9/7 lifting (T.800 F.3.8.2). The four steps make a, b, c and d in turn.

const REACH = 4;

const ALPHA = -1.586134342059924;
const BETA = -0.052980118572961;
const GAMMA = 0.882911075530934;
const DELTA = 0.443506852043971;
const K = 1.230174104914001;
const INVERSE_K = 0.812893066115961;

// A sample's digits must not depend on its place in a strip. So no product feeds a plain addition, which
// leaves a compiler no choice of what to fuse, and an opaque zero keeps it from reordering the steps.
fn lifted(value: Row, weight: f32, before: Row, after: Row) -> Row {
    return bitcast<Row>(bitcast<vec4<u32>>(fma(Row(-weight), before + after, value)) ^ vec4(opaque_zero()));
}

// Subband columns for positions -2 to 4 and -3 to 3 of a strip, then for 6, 5 and 7.
struct Columns {
    low: vec4<u32>,
    high: vec4<u32>,
    last_low: u32,
    last_high: vec2<u32>,
}

fn strip_columns(level: Level, x: i32) -> Columns {
    return Columns(
        vec4(column_at(level, x - 2), column_at(level, x), column_at(level, x + 2), column_at(level, x + 4)),
        vec4(column_at(level, x - 3), column_at(level, x - 1), column_at(level, x + 1), column_at(level, x + 3)),
        column_at(level, x + 6),
        vec2(column_at(level, x + 5), column_at(level, x + 7)),
    );
}

fn lone_high(high: Row, alone: bool) -> Row {
    return high;
}

fn lift_across(starts: vec2<u32>, present: vec2<u32>, columns: Columns) -> Row {
    let high = gather(starts.y, columns.high, present.y);
    let last_high = gather(starts.y, columns.last_high.xyyy, present.y);
    let next_high = vec4(high.yzw, last_high.x);
    let a = lifted(K * gather(starts.x, columns.low, present.x), DELTA * INVERSE_K, high, next_high);
    let last_a = lifted(K * gather(starts.x, vec4(columns.last_low), present.x), DELTA * INVERSE_K, last_high.xxxx, last_high.yyyy);
    let b = lifted(INVERSE_K * next_high, GAMMA, a, vec4(a.yzw, last_a.x));
    let c = lifted(a.yzww, BETA, b.xyzz, b.yzww);
    let d = lifted(b.yzzz, ALPHA, c.xyyy, c.yzzz);
    return Row(c.x, d.x, c.y, d.y);
}

struct Lifting {
    high: Row,
    a: Row,
    b: Row,
    c: Row,
}

fn lift_down(state: ptr<function, Lifting>, low: Row, high: Row) -> Pair {
    let last = *state;
    let a = lifted(K * low, DELTA * INVERSE_K, last.high, high);
    let b = lifted(INVERSE_K * last.high, GAMMA, last.a, a);
    let c = lifted(last.a, BETA, last.b, b);
    *state = Lifting(high, a, b, c);
    return Pair(last.c, lifted(last.b, ALPHA, last.c, c));
}
