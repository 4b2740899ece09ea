package options_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/subband-dev/subband/internal/query/options"
)

func TestAPlusInAQueryIsASpace(t *testing.T) {
	for query, pasted := range map[string]string{
		"mask=b1+100":                           "mask=b1%2B100",
		"reduce=1&expression=(b2-b1)/(b2+b1)":   "expression=(b2-b1)/(b2%2Bb1)",
		"expression=b1%20+%20b2":                "expression=b1%20%2B%20b2",
		"expression=b1+b2&mask=b1+b2>9":         "expression=b1%2Bb2&mask=b1%2Bb2>9",
		"expression=b1+b2&mask=b1>1+and+b2>1":   "expression=b1%2Bb2",
		"nodata=-3.4e+38":                       "nodata=-3.4e%2B38",
		"valid=0&valid=1e+3&expression=b1%2Bb2": "valid=0&valid=1e%2B3",
	} {
		_, err := options.FromQuery(query, anywhere)
		wantRefusal(t, query, err, "+ is a space")
		if err != nil && !strings.HasSuffix(err.Error(), "write "+pasted) {
			t.Errorf("%s gives %v, want it to end in %s", query, err, pasted)
		}
		if _, err := options.FromQuery(pasted, anywhere); err != nil {
			t.Errorf("%s cannot be pasted: %v", pasted, err)
		}
	}
	for _, query := range []string{"mask=b1%20100", "mask=b1+%2B+", "mask=b1+>+1&valid=9,1"} {
		if _, err := options.FromQuery(query, anywhere); err == nil || strings.Contains(err.Error(), "+ is a space") {
			t.Errorf("%s gives %v, want an error that is not about pluses", query, err)
		}
	}
}

func TestTheFormulasInTheDocsWorkAsTyped(t *testing.T) {
	pair := regexp.MustCompile("[`?&]((?:expression|mask)=[^`'\"&\n]+)")
	found := 0
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*.md", "examples/*.sh"} {
		paths, _ := filepath.Glob("../../../" + pattern) // The patterns are valid.
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range pair.FindAllStringSubmatch(string(text), -1) {
				found++
				if _, err := options.FromQuery(match[1], anywhere); err != nil || strings.Contains(match[1], " ") {
					t.Errorf("%s: %s does not work in a URL: %v", path, match[1], err)
				}
			}
		}
	}
	if found == 0 {
		t.Error("the docs have no formula in a query")
	}
}
