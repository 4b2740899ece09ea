package pack

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Constants declares unsigned WGSL constants.
func Constants(values map[string]uint32) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&text, "const %s = %du;\n", name, values[name])
	}
	return text.String()
}

// Struct declares T in WGSL. If its fields are all 32-bit scalars, the two lie alike in memory.
func Struct[T any]() string {
	t := reflect.TypeFor[T]()
	var members []string
	for _, field := range fields(t) {
		members = append(members, snakeCase(field.Name)+": "+typeName(field.Type))
	}
	return fmt.Sprintf("struct %s { %s }\n", typeName(t), strings.Join(members, ", "))
}

// declare gives T's struct, and a function that reads one from a word address in `prepared`.
// The shader compiler drops the loads of fields that a kernel does not use.
func declare[T any]() string {
	t := reflect.TypeFor[T]()
	name := typeName(t)
	return Struct[T]() + fmt.Sprintf("fn load_%s(at: u32) -> %s { return %s; }\n", snakeCase(name), name, load(t, 0))
}

func fields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Name == "_" })
}

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct:
		name := strings.TrimSuffix(t.Name(), "Descriptor")
		return strings.ToUpper(name[:1]) + name[1:]
	case reflect.Array:
		return fmt.Sprintf("vec%d<%s>", t.Len(), typeName(t.Elem()))
	case reflect.Int32:
		return "i32"
	case reflect.Float32:
		return "f32"
	default:
		return "u32"
	}
}

// load is the expression for a value of type t that lies offset bytes into a descriptor.
func load(t reflect.Type, offset uintptr) string {
	word := fmt.Sprintf("prepared[at + %du]", offset/4)
	var parts []string
	switch t.Kind() {
	case reflect.Struct:
		for _, field := range fields(t) {
			parts = append(parts, load(field.Type, offset+field.Offset))
		}
	case reflect.Array:
		for i := range uintptr(t.Len()) {
			parts = append(parts, load(t.Elem(), offset+i*t.Elem().Size()))
		}
	case reflect.Uint8, reflect.Uint16:
		return fmt.Sprintf("((%s >> %du) & %du)", word, 8*(offset%4), 1<<t.Bits()-1)
	default:
		return fmt.Sprintf("bitcast<%s>(%s)", typeName(t), word)
	}
	return typeName(t) + "(" + strings.Join(parts, ", ") + ")"
}

var innerCapital = regexp.MustCompile(`\B[A-Z]`)

func snakeCase(name string) string {
	return strings.ToLower(innerCapital.ReplaceAllString(name, "_$0"))
}
