// Values on the irreversible path, and their colour transform (T.800 G.3.2).

alias Row = vec4<f32>;

struct Colour {
    red: Row,
    green: Row,
    blue: Row,
}

fn inverse_colour(y: Row, cb: Row, cr: Row) -> Colour {
    return Colour(fma(Row(1.402), cr, y), fma(Row(-0.71414), cr, fma(Row(-0.34413), cb, y)), fma(Row(1.772), cb, y));
}

// Converting a float beyond the range of i32 is undefined.
fn rounded(values: Row) -> vec4<i32> {
    return vec4<i32>(round(clamp(values, Row(-1073741824.0), Row(1073741824.0))));
}
