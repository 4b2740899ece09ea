package web_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/subband-dev/subband/internal/testkit/fixture"
)

var screenshots = flag.String("screenshots", "", "save each page in this directory, in both themes and at both widths")

// patience is only for a test that is failing.
const patience = time.Minute

type tab struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	console []string
}

func openTab(t *testing.T) *tab {
	path, err := findChromium()
	fixture.Need(t, "Chromium (on PATH, or named by SUBBAND_CHROMIUM)", err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	b := &tab{t: t, ctx: ctx}
	b.dress(desktop, "light")
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleError || message.IsException() {
				b.mu.Lock()
				b.console = append(b.console, message.Text+" "+message.URL)
				b.mu.Unlock()
			}
		}
	}()
	return b
}

func findChromium() (path string, err error) {
	for _, name := range []string{
		os.Getenv("SUBBAND_CHROMIUM"), "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
		"/Applications/Chromium.app/Contents/MacOS/Chromium", "chromium-browser", "chromium",
	} {
		if path, err = exec.LookPath(name); err == nil {
			break
		}
	}
	return path, err
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// evaluate gives an expression args, $(selector), text(selector), and fact(name) for a figure in a list of them.
func evaluate[T any](b *tab, expression string, args ...any) (T, error) {
	list, err := json.Marshal(args)
	must(b.t, err)
	return chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(`(async args => {
		const $ = s => document.querySelector(s), text = s => $(s)?.innerText.trim() ?? "";
		const fact = name => [...document.querySelectorAll("dt")].findLast(e => e.innerText == name)?.nextElementSibling.innerText;
		return %s })(%s)`, expression, list), chromedp.EvalAwaitPromise))
}

func read[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	value, err := evaluate[T](b, expression, args...)
	must(b.t, err)
	return value
}

// await waits until a condition holds, on this page or one that it leads to.
func (b *tab) await(condition string, args ...any) {
	b.t.Helper()
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		holds, err := evaluate[bool](b, "!!("+condition+")", args...)
		if holds {
			return
		}
		if time.Since(start) > patience {
			b.t.Fatalf("%s %v: %v\nconsole: %q\n%s", condition, args, err, b.messages(), read[string](b, "document.body.innerText"))
		}
	}
}

func (b *tab) visit(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

const drawn = `await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))`

// centre scrolls to an element, and returns where it is.
func (b *tab) centre(selector string) (x, y float64) {
	b.t.Helper()
	b.await(`document.readyState == "complete" && $(args[0])?.checkVisibility() && !$(args[0]).disabled`, selector)
	b.await(drawn) // Chromium drops the clicks that come before a page's first frame.
	at := read[[2]float64](b, `($(args[0]).scrollIntoView({block: "nearest"}), [$(args[0]).getBoundingClientRect()].flatMap(r => [r.x + r.width / 2, r.y + r.height / 2]))`, selector)
	return at[0], at[1]
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.centre(selector)))
}

// enter types over what a field holds.
func (b *tab) enter(selector, keys string) {
	b.t.Helper()
	b.await(`$(args[0]) && ($(args[0]).focus(), $(args[0]).select(), true)`, selector)
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) acceptDialogs() {
	dialogs := chromedp.Events(b.ctx, page.JavascriptDialogOpening)
	go func() {
		for range dialogs {
			_, _ = chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // The next wait tells.
		}
	}()
}

func (b *tab) messages() (list []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return append(list, b.console...)
}

// checkConsole fails on the errors that the console has got since the last check, but for those with an expected text.
// Script errors, missing assets and breaches of the content policy all go there.
func (b *tab) checkConsole(expected ...string) {
	b.t.Helper()
	const mark = "the test has read this far"
	b.await(`console.error(args[0]) || true`, mark)
	for !strings.Contains(strings.Join(b.messages(), "\n"), mark) {
		time.Sleep(10 * time.Millisecond)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range b.console {
		if !slices.ContainsFunc(append(expected, mark), func(text string) bool { return strings.Contains(message, text) }) {
			b.t.Errorf("console: %s", message)
		}
	}
	b.console = nil
}

const desktop, phone = 1280, 320

func (b *tab) dress(width int64, theme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 800))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	must(b.t, err)
	b.await(`innerWidth == args[0] && `+drawn, width)
}

// inspect holds the page to axe-core and to the screen's width, dark on a phone and then light on a desktop.
func (b *tab) inspect(name string) {
	b.t.Helper()
	b.save(name)
	if !read[bool](b, `"axe" in window`) {
		axe, err := os.ReadFile("testdata/axe.min.js")
		must(b.t, err)
		_, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool](string(axe)+"\n;true"))
		must(b.t, err)
		// axe cannot judge contrast over a gradient, such as a table's shadow.
		b.await(`document.styleSheets[0].insertRule(".scroll { background: none !important }") == 0`)
	}
	for _, look := range []struct {
		width int64
		theme string
	}{{phone, "dark"}, {desktop, "light"}} {
		b.dress(look.width, look.theme)
		if read[bool](b, `document.documentElement.scrollWidth > innerWidth`) {
			b.t.Errorf("%s is wider than %d pixels", name, look.width)
		}
		for _, finding := range read[[]string](b, `(await axe.run({preload: false, resultTypes: ["violations"]})).violations
			.map(v => [v.impact, v.id, v.nodes[0].html, v.nodes[0].failureSummary].join(": "))`) {
			b.t.Errorf("%s, %s: %s", name, look.theme, finding)
		}
	}
}

func (b *tab) save(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	for _, width := range []int64{phone, desktop} {
		for _, theme := range []string{"dark", "light"} {
			b.dress(width, theme)
			if read[bool](b, `!!$("#viewer")`) {
				time.Sleep(2 * time.Second) // for its tiles
			}
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, theme)), picture, 0o644))
		}
	}
}
