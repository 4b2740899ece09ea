package intake

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/subband-dev/subband/internal/storage/source"
)

func TestLinkedMembersShareOneFileUntilTheLastIsReleased(t *testing.T) {
	scratch := (&Roots{TempFolder: t.TempDir()}).NewScratch()
	link := func(text string) Linked {
		var packed bytes.Buffer
		w, _ := flate.NewWriter(&packed, flate.BestSpeed)
		if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
			t.Fatal("deflating failed")
		}
		member := &Member{Packed: int64(packed.Len()), Size: int64(len(text)), Deflated: true}
		return linkMember(t.Context(), Linked{Source: source.FromBytes(packed.Bytes())}, member, scratch)
	}
	wantText := func(l Linked, want string) {
		t.Helper()
		if got, err := l.View(source.Range{Length: l.Size()}, nil); string(got) != want {
			t.Errorf("read %q, %v; want %q", got, err, want)
		}
	}
	first, second := link("first"), link("second")
	wantText(first, "first")
	file := scratch.file
	if wantText(second, "second"); scratch.file != file {
		t.Error("the second member has a file of its own")
	}
	first.Release()
	first.Release()
	wantText(second, "second")
	second.Release()
	if _, err := file.Stat(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("after the last release the file gives %v", err)
	}
	third := link("third")
	defer third.Release()
	wantText(third, "third")
}
