// Values on the reversible path, and their colour transform (T.800 G.2.2).

alias Row = vec4<i32>;

fn inverse_colour(y: Row, cb: Row, cr: Row) -> array<Row, 3> {
    let green = y - ((cb + cr) >> vec4(2u));
    return array(cr + green, green, cb + green);
}

fn rounded(values: Row) -> vec4<i32> {
    return values;
}
