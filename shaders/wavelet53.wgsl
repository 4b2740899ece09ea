// The reversible 5/3 lifting (T.800 F.3.8.1).

const REACH = 2;

// Subband columns for positions 0, 2, 4 and -1, 1, 3, 5 of a strip.
struct Columns {
    low: vec4<u32>,
    high: vec4<u32>,
}

fn strip_columns(level: Level, x: i32) -> Columns {
    return Columns(
        vec3(column_at(level, x), column_at(level, x + 2), column_at(level, x + 4)).xyzz,
        vec4(column_at(level, x - 1), column_at(level, x + 1), column_at(level, x + 3), column_at(level, x + 5)),
    );
}

// Lifting halves a lone high-pass sample downwards. This makes it round towards zero, as other decoders do.
fn lone_high(high: Row, alone: bool) -> Row {
    return select(high, high - (high >> vec4(31u)), alone);
}

fn lift_across(starts: vec2<u32>, present: vec2<u32>, columns: Columns) -> Row {
    let high = lone_high(gather(starts.y, columns.high, present.y), present.x == 0u);
    let even = gather(starts.x, columns.low, present.x).xyz - ((high.xyz + high.yzw + 2) >> vec3(2u));
    let odd = high.yz + ((even.xy + even.yz) >> vec2(1u));
    return Row(even.x, odd.x, even.y, odd.y);
}

struct Lifting {
    high: Row,
    even: Row,
}

fn lift_down(state: ptr<function, Lifting>, low: Row, high: Row) -> Pair {
    let last = *state;
    let even = low - ((last.high + high + 2) >> vec4(2u));
    *state = Lifting(high, even);
    return Pair(last.even, last.high + ((last.even + even) >> vec4(1u)));
}
