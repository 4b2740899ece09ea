package web

import (
	"context"
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/subband-dev/subband/internal/fixture"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this directory")

const hostileName = `"><img src=x onerror="document.title='taken'"><script>document.title='taken'</script>.jp2`

func busySnapshot(polls int64) Snapshot {
	start := time.Now().Add(-3 * time.Minute)
	return Snapshot{
		Totals: Totals{Items: 900 * polls, Failed: 2, Samples: 8e8 * polls * polls, GPUSamples: 7e8 * polls * polls, CodedBytes: 3e8 * polls},
		Queue:  Queue{QueuedJobs: 1, RunningJobs: 1, PendingItems: 12345},
		Devices: []Device{
			{Name: "An adapter", Kind: "gpu", Health: "ok", Memory: Memory{Budget: 8 << 30, Used: 3 << 30}, Cache: Cache{
				Hits: 3000, Misses: 1000, Entries: 940, Evictions: 60, HostBytes: 90 << 20, HostBudget: 1 << 30, DeviceBytes: 2 << 30, DeviceBudget: 4 << 30}},
			{Name: "16 cores", Kind: "cpu", Health: "idle", Cache: Cache{HostBudget: 1 << 30}},
		},
		Jobs: []Job{
			{ID: "c", Kind: "stats", State: "running", Name: hostileName, Total: 20000, Done: 7655, Failed: 2, Created: time.Now()},
			{ID: "0b9c6f0e-5a53", Kind: "decode", State: "succeeded", Total: 1, Done: 1, Created: start, Finished: start.Add(12 * time.Millisecond)},
		},
	}
}

func TestPageInABrowser(t *testing.T) {
	var busy, broken, unreachable atomic.Bool
	var polls atomic.Int64
	dashboard := Handler(func(context.Context) (Snapshot, error) {
		switch {
		case broken.Load():
			return Snapshot{}, errors.New("the database is away")
		case busy.Load():
			return busySnapshot(polls.Add(1)), nil
		}
		return Snapshot{Devices: busySnapshot(0).Devices[1:]}, nil
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if unreachable.Load() {
			panic(http.ErrAbortHandler)
		}
		dashboard.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	tab := openTab(t)
	console := chromedp.Console(tab.ctx)

	tab.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate(server.URL))
	tab.await(`text("#status") == "Live" && text("#jobs").includes("No jobs yet")`)
	tab.await(`text("#throughput .figure") == "0 samples/s"`)
	tab.save("empty")

	busy.Store(true)
	tab.await(`text("#queue").includes("12,345") && text("#devices").includes("75.0%")`)
	tab.await(`/^[1-9].* [MG]samples\/s$/.test(text("#throughput .figure")) && (window.first = text("#throughput .figure"))`)
	tab.await(`text("#throughput .figure") != window.first`)
	tab.await(`text("#jobs tbody a") == args[0] && document.title == "Subband" && !document.querySelector("main img, main script")`, hostileName)
	tab.save("busy")

	tab.preferDark()
	tab.do(chromedp.EmulateViewport(360, 740))
	tab.await(`innerWidth == 360 && document.documentElement.scrollWidth <= innerWidth`)
	tab.await(`getComputedStyle(document.body).backgroundColor == "rgb(17, 21, 27)"`)
	tab.save("phone")

	// Script errors, missing assets and breaches of the content policy all reach the console.
	tab.await(`console.log("end") || true`)
	for message, err := range console {
		if err != nil || message.Text != "end" {
			t.Errorf("console: %s (%v)", message.Text, err)
		}
		break
	}

	broken.Store(true)
	tab.await(`text("#status").startsWith("The server answers 503") && text("#queue").includes("12,345")`)
	unreachable.Store(true)
	tab.await(`text("#status").startsWith("Disconnected")`)
	tab.save("disconnected")
	broken.Store(false)
	unreachable.Store(false)
	tab.await(`text("#status") == "Live"`)
}

type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T) tab {
	path, err := findChromium()
	fixture.Need(t, "Chromium (on PATH, or named by SUBBAND_CHROMIUM)", err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	return tab{t, ctx}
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

func (b tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// await waits until a condition holds in the page. It may use args, and text(selector).
func (b tab) await(condition string, args ...any) {
	b.t.Helper()
	predicate := `(...args) => { const text = s => document.querySelector(s)?.innerText.trim() ?? ""; return !!(` + condition + `) }`
	if _, err := chromedp.Run(b.ctx, chromedp.PollFunction[bool](predicate,
		chromedp.WithPollingArgs(args...), chromedp.WithPollingInterval(50*time.Millisecond))); err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("%s: %v\n%s", condition, err, page)
	}
}

func (b tab) preferDark() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	b.check(err)
}

func (b tab) save(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	b.check(err)
	b.check(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
}
