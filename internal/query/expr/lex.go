package expr

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/subband-dev/subband/internal/fault"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	numberToken
	nameToken
	symbolToken // and, or and not among them
	strayToken
)

type token struct {
	kind tokenKind
	text string
	at   int // in bytes
}

var (
	numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	namePattern   = regexp.MustCompile(`^[\pL_][\pL\d_]*`)
	symbolPattern = regexp.MustCompile(`^(\*\*|//|<=|>=|==|!=|&&|\|\||[-+*/<>&|~!()\[\],;])`)
)

// tokenAt reads the first token from byte at on.
func tokenAt(text string, at int) token {
	rest := strings.TrimLeftFunc(text[at:], unicode.IsSpace)
	at = len(text) - len(rest)
	if rest == "" {
		return token{endToken, "", at}
	}
	if word := numberPattern.FindString(rest); word != "" {
		return token{numberToken, word, at}
	}
	if word := symbolPattern.FindString(rest); word != "" {
		return token{symbolToken, word, at}
	}
	switch word := namePattern.FindString(rest); word {
	case "":
		_, size := utf8.DecodeRuneInString(rest)
		return token{strayToken, rest[:size], at}
	case "and", "or", "not":
		return token{symbolToken, word, at}
	default:
		return token{nameToken, word, at}
	}
}

// IsName reports whether an expression can call an image so.
func IsName(name string) bool {
	t := tokenAt(name, 0)
	_, isConstant := constants[name]
	return t.kind == nameToken && t.text == name && !isConstant
}

// origin is an option's text, for errors to point into.
type origin struct{ option, text string }

// errorAt counts characters from 1, and quotes the text round the place.
func (o origin) errorAt(at int, format string, args ...any) error {
	const context = 24
	before, after := []rune(o.text[:at]), []rune(o.text[at:])
	return fault.New(fault.InvalidRequest, "%s, at position %d (after %q, before %q): %s", o.option, len(before)+1,
		string(before[max(len(before)-context, 0):]), string(after[:min(len(after), context)]), fmt.Sprintf(format, args...))
}
