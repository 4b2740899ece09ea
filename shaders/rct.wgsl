// Values on the reversible path, and their colour transform (T.800 G.2.2).

alias Row = vec4<i32>;

struct Colour {
    red: Row,
    green: Row,
    blue: Row,
}

fn inverse_colour(y: Row, cb: Row, cr: Row) -> Colour {
    let green = y - ((cb + cr) >> vec4(2u));
    return Colour(cr + green, green, cb + green);
}

fn rounded(values: Row) -> vec4<i32> {
    return values;
}
