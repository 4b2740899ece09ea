// Package label makes users' text fit to keep, and to search.
package label

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// Longest is the most bytes in a name.
const Longest = 1024

const replacement = string(utf8.RuneError)

// Clean replaces NUL and invalid UTF-8, which Postgres does not take, with U+FFFD.
func Clean(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", replacement), replacement)
}

// Name is Clean for a name, which it cuts to Longest between two characters.
func Name(text string) string {
	text = Clean(text)
	return strings.ToValidUTF8(text[:min(len(text), Longest)], "")
}

// escapes matches an escaped backslash and a whole surrogate pair too, so that neither is taken apart.
var escapes = regexp.MustCompile(`(?i)\\\\|\\ud[89ab][[:xdigit:]]{2}\\ud[c-f][[:xdigit:]]{2}|\\ud[89a-f][[:xdigit:]]{2}|\\u0000`)

// CleanJSON is Clean for JSON, where escapes can also spell NUL and half a surrogate pair.
// Postgres stores those, and then fails every query that looks inside the value.
func CleanJSON(text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte(replacement))
	}
	if !bytes.Contains(text, []byte(`\u`)) {
		return text
	}
	return escapes.ReplaceAllFunc(text, func(escape []byte) []byte {
		if len(escape) == len(`\u0000`) {
			return []byte(`\ufffd`)
		}
		return escape
	})
}

// plainLetters has the Latin letters that Unicode does not decompose.
var plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe")

// Fold gives the form in which names are searched: without case, accents or ligatures.
// It is stored, so a change here needs a migration.
func Fold(text string) string {
	if strings.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) < 0 {
		return strings.ToLower(text)
	}
	// None of these transformers fails.
	folded, _, _ := transform.String(transform.Chain(norm.NFKD, cases.Fold(), runes.Remove(runes.In(unicode.Mn))), text)
	return plainLetters.Replace(folded)
}
