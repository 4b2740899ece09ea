package web

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%:,./=-]+$`)

// shellWord quotes text for a POSIX shell.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var plainValue = regexp.MustCompile(`^[\w,.-]+$`)

// curl is the command that makes a request of this server. A value that needs escapes is left
// for curl to encode, so that people can read and edit it.
func (v visit) curl(path string, query url.Values, arguments ...string) string {
	var inURL, encoded []string
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if text := query.Get(name); plainValue.MatchString(text) {
			inURL = append(inURL, name+"="+text)
		} else {
			encoded = append(encoded, "--data-urlencode", name+"="+text)
		}
	}
	address := v.Origin(v.request) + v.Prefix + path
	if inURL != nil {
		address += "?" + strings.Join(inURL, "&")
	}
	if encoded != nil || slices.Contains(arguments, "--data-urlencode") {
		arguments = append(arguments, "--get")
	}
	words := []string{"curl"}
	if v.Protected {
		words = append(words, `-H "Authorization: Bearer $SUBBAND_TOKEN"`)
	}
	for _, word := range slices.Concat(arguments, encoded, []string{address}) {
		words = append(words, shellWord(word))
	}
	return strings.Join(words, " ")
}
