package cli

import (
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress counts the paths that are done, in a bar that only a terminal shows.
type progress struct{ bar *progressbar.ProgressBar }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func newProgress(stderr io.Writer, total int) *progress {
	return &progress{progressbar.NewOptions(total, progressbar.OptionSetWriter(stderr), progressbar.OptionSetVisibility(isTerminal(stderr)),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish())}
}

// show draws the bar. Like clear, it may fail without harm to the work.
func (p *progress) show(done int) {
	// An archive's path comes up again until its last entry, so only the command's end completes the bar.
	_ = p.bar.Set(min(done, p.bar.GetMax()-1))
	_ = p.bar.RenderBlank()
}

// clear makes room for other output.
func (p *progress) clear() { _ = p.bar.Clear() }
