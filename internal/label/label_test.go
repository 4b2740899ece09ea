package label

import (
	"strings"
	"testing"
)

func TestCleanJSON(t *testing.T) {
	for text, want := range map[string]string{
		`"a\u0000b"`:           `"a\ufffdb"`,
		`"\uD83D \ude00"`:      `"\ufffd \ufffd"`,
		`"\ud83d\ud83d\ude00"`: `"\ufffd\ud83d\ude00"`,
		`"\\u0000 \\\u0000"`:   `"\\u0000 \\\ufffd"`,
		`"\u00e9\ud7ff"`:       `"\u00e9\ud7ff"`,
		"\"caf\xe9\"":          "\"caf\uFFFD\"",
	} {
		if got := string(CleanJSON([]byte(text))); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestNameIsCutAfterItIsCleaned(t *testing.T) {
	if got, want := Name(strings.Repeat("\x00", Longest)), strings.Repeat("\uFFFD", Longest/3); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestFold(t *testing.T) {
	for text, want := range map[string]string{"B04.JP2": "b04.jp2", "Église": "eglise", "E\u0301glise": "eglise", "Straße": "strasse",
		"ŁÓDŹ": "lodz", "İzmir": "izmir", "ΟΔΟΣ": "οδοσ", "Ёлка": "елка", "ﬁeld ２": "field 2"} {
		if got := Fold(text); got != want {
			t.Errorf("%s folds to %s, want %s", text, got, want)
		}
	}
}
